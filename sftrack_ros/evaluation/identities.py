"""HOTA, IDF1 and MOTA, for labels of several targets.

The tests hold them to TrackEval's, which cannot be installed beside Jazzy's NumPy or a headless OpenCV.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.metrics import Curve, Floats, overlap
from sftrack_ros.evaluation.timed import hold_each, is_present

Targets = Mapping[int, Floats]  # by id, rows of t, x, y, w, h

RULE = "several targets: the labels at each time against the targets' last boxes; IDF1 and MOTA at an overlap of 0.5"
THRESHOLDS = np.arange(1, 20) / 20
MATCH, EPSILON = 0.5, 1e-12


class Frame(NamedTuple):
    """The numbers of the labelled and the tracked targets at one time, and each pair's overlap."""

    labelled: NDArray[np.intp]
    tracked: NDArray[np.intp]
    overlaps: Floats


@dataclass(frozen=True)
class IdentityScore:
    figures: ClassVar[dict[str, str]] = {"hota": "HOTA", "idf1": "IDF1", "mota": "MOTA"}

    hota_curve: Floats
    idf1: float
    mota: float

    @classmethod
    def of(cls, targets: Targets, tracks: Iterable[Track]) -> "IdentityScore":
        """A track's `t` is in µs since the recording's first event."""
        frames, shape = _frames(targets, tracks)
        labelled, tracked = (
            np.bincount(np.concatenate([frame[side] for frame in frames]), minlength=shape[side]) for side in (0, 1)
        )
        if not labelled.any():
            raise InputError("the labels have no box")
        sightings, total = labelled[:, None] + tracked, int(labelled.sum() + tracked.sum())
        together = np.zeros(shape)
        for frame in frames:
            together[np.ix_(*frame[:2])] += frame.overlaps >= MATCH - EPSILON
        idf1 = 2 * together[linear_sum_assignment(together, maximize=True)].sum() / total
        mota = (_net_matches(frames, shape[0]) - tracked.sum()) / labelled.sum()
        return cls(100 * _hota(frames, sightings, total), 100 * float(idf1), 100 * float(mota))

    @classmethod
    def mean(cls, scores: Sequence["IdentityScore"]) -> "IdentityScore":
        hota, idf1, mota = (np.mean(each, axis=0) for each in zip(*(vars(s).values() for s in scores), strict=True))
        return cls(hota, float(idf1), float(mota))

    @property
    def hota(self) -> float:
        return float(self.hota_curve.mean())

    def curves(self) -> list[Curve]:
        return [Curve("HOTA", "overlap of at least", "%", THRESHOLDS, self.hota_curve)]


def _frames(targets: Targets, tracks: Iterable[Track]) -> tuple[list[Frame], tuple[int, int]]:
    rows = np.vstack([np.column_stack([each, np.full(len(each), n)]) for n, each in enumerate(targets.values())])
    rows = rows[rows[:, 0].argsort(kind="stable")]
    times, starts = np.unique(rows[:, 0], return_index=True)
    numbers: dict[int, int] = {}
    frames = []
    for labels, current in zip(np.split(rows, starts[1:]), hold_each(times, tracks), strict=True):
        labels, boxes = labels[is_present(labels)], np.reshape([track.box for track in current], (-1, 4))
        overlaps = overlap(labels[:, 1:5].repeat(len(boxes), axis=0), np.tile(boxes, (len(labels), 1)))
        tracked = np.array([numbers.setdefault(track.id, len(numbers)) for track in current], np.intp)
        frames.append(Frame(labels[:, 5].astype(np.intp), tracked, overlaps.reshape(len(labels), len(boxes))))
    return frames, (len(targets), len(numbers))


def _hota(frames: list[Frame], sightings: NDArray, total: int) -> Floats:
    """At each threshold: the root of the matches' mean association, times their share of all that there is."""
    shared = np.zeros(sightings.shape)
    for labelled, tracked, overlaps in frames:
        rivals = overlaps.sum(axis=0) + overlaps.sum(axis=1, keepdims=True) - overlaps
        shared[np.ix_(labelled, tracked)] += overlaps / np.maximum(rivals, EPSILON)
    alignment = shared / np.maximum(sightings - shared, EPSILON)
    matches = np.zeros((*sightings.shape, len(THRESHOLDS)))
    for labelled, tracked, overlaps in frames:
        rows, columns = linear_sum_assignment(alignment[np.ix_(labelled, tracked)] * overlaps, maximize=True)
        matches[labelled[rows], tracked[columns]] += overlaps[rows, columns, None] >= THRESHOLDS - EPSILON
    association = matches**2 / np.maximum(sightings[..., None] - matches, 1)
    return np.asarray(np.sqrt(association.sum(axis=(0, 1)) / (total - matches.sum(axis=(0, 1)))))


def _net_matches(frames: list[Frame], targets: int) -> int:
    """Twice the matches, less the switches of id. A pair that matched in the frame before is kept if it can be."""
    latest, before, count = np.full(targets, -1), np.full(targets, -1), 0
    for labelled, tracked, overlaps in (frame for frame in frames if frame.overlaps.size):
        gains = (overlaps + 1000 * (before[labelled, None] == tracked)) * (overlaps >= MATCH - EPSILON)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        is_match = gains[rows, columns] > 0
        labelled, tracked = labelled[rows[is_match]], tracked[columns[is_match]]
        count += 2 * len(labelled) - int(np.count_nonzero((latest[labelled] >= 0) & (latest[labelled] != tracked)))
        before[:] = -1
        latest[labelled] = before[labelled] = tracked
    return count
