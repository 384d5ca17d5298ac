"""HOTA, IDF1 and MOTA, for labels of several targets.

The tests hold them to TrackEval's, which cannot be installed beside Jazzy's NumPy or a headless OpenCV.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.guidance import first_boxes, given_track
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.metrics import Curve, Floats, overlap
from sftrack_ros.evaluation.timed import Targets, hold_each, is_present

RULE = "several targets: the labels at each time against the targets' last boxes; IDF1 and MOTA at an overlap of 0.5"
THRESHOLDS = np.arange(1, 20) / 20
MATCH, EPSILON = 0.5, 1e-12


class Frame(NamedTuple):
    """The numbers of the labelled and the tracked targets at one time, and each pair's overlap."""

    labelled: NDArray[np.intp]
    tracked: NDArray[np.intp]
    overlaps: Floats


class Matches(NamedTuple):
    """The pairs of a frame that MOTA counts as right, by their numbers, and how many of them changed partners."""

    labelled: NDArray[np.intp]
    tracked: NDArray[np.intp]
    switches: int


@dataclass(frozen=True)
class IdentityScore:
    figures: ClassVar[dict[str, str]] = {"hota": "HOTA", "idf1": "IDF1", "mota": "MOTA"}

    hota_curve: Floats
    idf1: float
    mota: float

    @classmethod
    def of(cls, targets: Targets, tracks: Iterable[Track]) -> "IdentityScore":
        """A track's `t` is in µs since the recording's first event."""
        return IdentityEvaluation.of(targets, tracks).score

    @classmethod
    def mean(cls, scores: Sequence["IdentityScore"]) -> "IdentityScore":
        hota, idf1, mota = (np.mean(each, axis=0) for each in zip(*(vars(s).values() for s in scores), strict=True))
        return cls(hota, float(idf1), float(mota))

    @property
    def hota(self) -> float:
        return float(self.hota_curve.mean())

    def curves(self) -> list[Curve]:
        return [Curve("HOTA", "overlap of at least", "%", THRESHOLDS, self.hota_curve)]


@dataclass(frozen=True)
class IdentityEvaluation:
    """One run of a tracker beside the labels of several targets. Each time in the labels is a frame."""

    targets: Targets
    times: Floats
    labels: list[Floats]  # for each frame, rows of the target's number, x, y, w, h
    held: list[list[Track]]  # for each frame
    latencies: Latencies

    @classmethod
    def of(cls, targets: Targets, tracks: Iterable[Track], latencies: Latencies | None = None) -> "IdentityEvaluation":
        rows = np.vstack([np.column_stack([np.full(len(each), n), each]) for n, each in enumerate(targets.values())])
        rows = rows[rows[:, 1].argsort(kind="stable")]
        times, starts = np.unique(rows[:, 1], return_index=True)
        labels = [each[is_present(each)] for each in np.split(np.delete(rows, 1, axis=1), starts[1:])]
        if not any(map(len, labels)):
            raise InputError("the labels have no box")
        latencies = Latencies() if latencies is None else latencies
        return cls(targets, times, labels, list(hold_each(times, tracks)), latencies)

    @cached_property
    def tracked_ids(self) -> list[int]:
        return list(dict.fromkeys(track.id for current in self.held for track in current))

    @cached_property
    def frames(self) -> list[Frame]:
        numbers = {target: number for number, target in enumerate(self.tracked_ids)}
        frames = []
        for labels, current in zip(self.labels, self.held, strict=True):
            overlaps = overlap(labels[:, None, 1:], np.reshape([track.box for track in current], (-1, 4)))
            tracked = np.array([numbers[track.id] for track in current], np.intp)
            frames.append(Frame(labels[:, 0].astype(np.intp), tracked, overlaps))
        return frames

    @cached_property
    def matches(self) -> list[Matches]:
        return list(_matches(self.frames, len(self.targets)))

    @cached_property
    def errors(self) -> NDArray[np.intp]:
        """For each frame, the numbers of misses, false boxes and switches of id."""
        return np.array(
            [
                (len(frame.labelled) - len(labelled), len(frame.tracked) - len(labelled), switches)
                for frame, (labelled, _, switches) in zip(self.frames, self.matches, strict=True)
            ]
        )

    @cached_property
    def score(self) -> IdentityScore:
        frames, shape = self.frames, (len(self.targets), len(self.tracked_ids))
        labelled, tracked = (
            np.bincount(np.concatenate([frame[side] for frame in frames]), minlength=shape[side]) for side in (0, 1)
        )
        sightings, total = labelled[:, None] + tracked, int(labelled.sum() + tracked.sum())
        together = np.zeros(shape)
        for frame in frames:
            together[frame.labelled[:, None], frame.tracked] += frame.overlaps >= MATCH - EPSILON
        idf1 = 2 * together[_best_pairs(together)].sum() / total
        mota = 1 - self.errors.sum() / labelled.sum()
        return IdentityScore(100 * _hota(frames, sightings, total), 100 * float(idf1), 100 * float(mota))

    @cached_property
    def never_moving(self) -> IdentityScore:
        """The score of boxes that stay on each target's first label."""
        firsts = (given_track(cue.t_us, n, cue.boxes[0]) for n, cue in enumerate(first_boxes(self.targets)))
        return replace(self, held=list(hold_each(self.times, firsts))).score

    def details(self) -> dict[str, Any]:
        counts = sum(map(len, self.labels)), len(self.targets), len(self.tracked_ids), *self.errors.sum(axis=0).tolist()
        names = "labels", "labelled_ids", "tracked_ids", "misses", "false_boxes", "id_switches"
        return dict(zip(names, counts, strict=True)) | self.latencies.details()


def _hota(frames: list[Frame], sightings: NDArray, total: int) -> Floats:
    """At each threshold: the root of the matches' mean association, times their share of all that there is."""
    shared = np.zeros(sightings.shape)
    for labelled, tracked, overlaps in frames:
        rivals = overlaps.sum(axis=0) + overlaps.sum(axis=1, keepdims=True) - overlaps
        shared[labelled[:, None], tracked] += overlaps / np.maximum(rivals, EPSILON)
    alignment = shared / np.maximum(sightings - shared, EPSILON)
    matches = np.zeros((*sightings.shape, len(THRESHOLDS)))
    for labelled, tracked, overlaps in frames:
        rows, columns = _best_pairs(alignment[labelled[:, None], tracked] * overlaps)
        matches[labelled[rows], tracked[columns]] += overlaps[rows, columns, None] >= THRESHOLDS - EPSILON
    association = matches**2 / np.maximum(sightings[..., None] - matches, 1)
    return np.asarray(np.sqrt(association.sum(axis=(0, 1)) / (total - matches.sum(axis=(0, 1)))))


def _matches(frames: list[Frame], targets: int) -> Iterator[Matches]:
    """A pair that matched in the frame before is kept if it can be."""
    latest, before = np.full(targets, -1), np.full(targets, -1)
    for labelled, tracked, overlaps in frames:
        gains = (overlaps + 1000 * (before[labelled, None] == tracked)) * (overlaps >= MATCH - EPSILON)
        rows, columns = _best_pairs(gains)
        is_match = gains[rows, columns] > 0
        labelled, tracked = labelled[rows[is_match]], tracked[columns[is_match]]
        yield Matches(labelled, tracked, int(np.count_nonzero((latest[labelled] >= 0) & (latest[labelled] != tracked))))
        if overlaps.size:
            before[:] = -1
            latest[labelled] = before[labelled] = tracked


def _best_pairs(gains: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    from scipy.optimize import linear_sum_assignment  # slow to import, and one target needs none

    rows, columns = linear_sum_assignment(gains, maximize=True)
    return rows, columns
