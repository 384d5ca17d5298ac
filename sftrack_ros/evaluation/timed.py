"""The rule for timed labels: each is compared with the last box at or before its time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.track import Box, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.metrics import Floats, Score, compare, false_share

Targets = Mapping[int, Floats]  # by id, rows of t, x, y, w, h

RULE = "timed labels: each against the last box at or before it"
LIVE_RULE = "live replay: each timed label against the box that a subscriber had by then, delay included"
_NO_TRACK = Track(-(2**63), 0, (0.0, 0.0, 0.0, 0.0), (0.0, 0.0), 0.0, State.IDLE)
SPAN_SLACK = 0.1  # a resting target makes no events, so labels may outlast a recording by this share of it


def is_present(labels: Floats) -> NDArray[np.bool_]:
    return (labels[:, 3] > 0) & (labels[:, 4] > 0)


def first_label(labels: Floats) -> tuple[float, Box]:
    """The time and box from which a tracker starts: the first label that has the target."""
    present = labels[is_present(labels)]
    if len(present) < 2:
        raise InputError("the labels need the target in two rows at least: one to start from, and one to score")
    t, x, y, w, h = present[0].tolist()
    return t, (x, y, w, h)


def check_span(labels: Floats, duration: float) -> None:
    """Refuse labels that are not on the clock of a recording that lasts `duration` seconds."""
    first, last, slack = labels[:, 0].min(), labels[:, 0].max(), SPAN_SLACK * duration
    if first < -slack or last > duration + slack or first_label(labels)[0] > duration:
        raise InputError(
            f"the labels run from {first:g} to {last:g} s, but the recording from 0 to {duration:g} s; "
            "label times are seconds since its first event"
        )


def hold(times: Floats, tracks: Iterable[Track]) -> list[Track]:
    """For each of the rising `times` in seconds, the last track at or before it. Tracks may come in any order."""
    times_us = [round(t * 1e6) for t in times.tolist()]
    newest = [_NO_TRACK] * (len(times_us) + 1)
    for track in tracks:
        slot = bisect_left(times_us, track.t)
        if track.t >= newest[slot].t:
            newest[slot] = track
    for slot in range(1, len(times_us)):
        if newest[slot] is _NO_TRACK:
            newest[slot] = newest[slot - 1]
    return newest[:-1]


def hold_each(times: Floats, tracks: Iterable[Track]) -> Iterator[list[Track]]:
    """Like `hold` for every id: at each time, the targets that are `tracking` or `still`."""
    times_us = [round(t * 1e6) for t in times.tolist()]
    changes: list[dict[int, Track]] = [{} for _ in range(len(times_us) + 1)]
    for track in tracks:
        slot = changes[bisect_left(times_us, track.t)]
        if track.t >= slot.get(track.id, _NO_TRACK).t:
            slot[track.id] = track
    current: dict[int, Track] = {}
    for slot in changes[:-1]:
        current = {target: track for target, track in (current | slot).items() if track.state.has_target}
        yield list(current.values())


@dataclass(frozen=True)
class Evaluation:
    """One run of a tracker beside the labels."""

    labels: Floats
    held: list[Track]  # one for each label
    latencies: Latencies

    @classmethod
    def of(cls, labels: Floats, tracks: Iterable[Track], latencies: Latencies | None = None) -> "Evaluation":
        """A track's `t` is the moment from which it counts, in µs since the recording's first event."""
        first_label(labels)
        return cls(labels, hold(labels[:, 0], tracks), Latencies() if latencies is None else latencies)

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        """Which labels count: those that have the target, but for the first."""
        return is_present(self.labels) & self.later

    @cached_property
    def later(self) -> NDArray[np.bool_]:
        """The labels after the one that starts the tracker, absent ones included."""
        return np.arange(len(self.labels)) > is_present(self.labels).argmax()

    @cached_property
    def boxes(self) -> Floats:
        return np.array([track.box for track in self.held], float)

    @cached_property
    def has_target(self) -> NDArray[np.bool_]:
        return np.array([track.state.has_target for track in self.held])

    @cached_property
    def comparisons(self) -> Floats:
        """The rows of `compare` for every label. A box that is not offered as the target's is a miss."""
        rows = compare(self.boxes, self.labels[:, 1:])
        rows[~self.has_target] = 0, np.inf, np.inf
        return rows

    @property
    def false_share(self) -> float:
        """The percentage of the later labels at which the box is `tracking` or `still`, but not on the target."""
        return false_share(self.boxes[self.later], self.labels[self.later, 1:], self.has_target[self.later])

    @cached_property
    def score(self) -> Score:
        return Score.of(self.comparisons[self.scored], int(self.scored.sum()), self.false_share)

    @cached_property
    def never_moving(self) -> Score:
        """The score of a box that stays on the first label."""
        box, truth = np.array([first_label(self.labels)[1]]), self.labels[self.scored, 1:]
        return Score.of(compare(box, truth), len(truth), false_share(box, self.labels[self.later, 1:]))

    def details(self) -> dict[str, Any]:
        """What is known beyond the score. Shares are percentages of labels."""
        absent = ~is_present(self.labels) & self.later
        details: dict[str, Any] = {"labels": int(self.scored.sum())}
        for name, chosen in ("lost_when_present", self.scored), ("lost_when_absent", absent):
            if chosen.any():
                details[name] = round(100 * float(np.mean(~self.has_target[chosen])), 2)
        return details | self.latencies.details()
