"""A target that notes what it saw beside the truth, for the model to learn from."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.inputs import NEW_POINTS, POINT_FEATURES, Arrays, accumulation_inputs
from sftrack_ros.simulation.stage import HIDDEN_BELOW, Footage
from sftrack_ros.tracking.filter import Estimate
from sftrack_ros.tracking.target import Target
from sftrack_ros.tracking.view import Crop
from sftrack_ros.tracking.window_view import WindowView
from sftrack_ros.training.truth import Moment, Truth

ON_TARGET, FOUND = 0.25, 0.35  # overlaps from which a box counts as the target's, and a network's as worth following
GONE = 0.5  # boxes, that the error counts as once the target is no longer there
IMAGE_SCALE = 127  # crops are kept as bytes


@dataclass
class Notes:
    """Of one run."""

    footage: Footage
    truth: Truth
    rng: Generator
    points: int  # in the learner's graph
    size_spread: float  # if not 0, the box's size is held to the true one, give or take this share
    size_error: NDArray = field(default_factory=lambda: np.zeros(2))
    samples: list[Arrays] = field(default_factory=list)  # for the networks and the accumulator
    passes: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))  # for the presence model
    astray: int = 0  # passes since it was last on the target


class RecordingTarget(Target):
    view: WindowView
    notes: Notes
    _open: tuple[Arrays, Crop, int] | None = None  # the last pass's sample, its crop, and the window's count then

    def feed(self, end: int, now_us: int) -> None:
        super().feed(end, now_us)
        if self._open is None or self._open[1] is not self.crop:
            return
        sample, crop, count = self._open
        if sample["shift_weight"] and self.notes.rng.random() < 0.5:
            return
        box, predicted = self.filter.box, self.filter.predicted(now_us, self.view.activity)
        inputs = accumulation_inputs(self.view.window.since(count), crop.around, box, predicted)
        then, now = self.notes.truth.at(self.filter.time_us), self.notes.truth.at(now_us)
        shift = np.subtract(now.box, then.box)[:2] - np.subtract(predicted, box)[:2]
        sample["new_points"], sample["new_adjacency"] = inputs["new_points"][0], inputs["new_adjacency"][0] > 0
        sample["shift"] = (shift / crop.around[2:]).astype(np.float32)
        sample["shift_weight"] = np.array(inputs["new_points"].any() and now.visible > 0.5, np.float32)
        growth = np.abs(then.box.at_least(SMALLEST_VIEW).change_to(now.box.at_least(SMALLEST_VIEW))[2:]).mean()
        sample["change"] = np.array(min(growth, GONE) if now.visible > 0.5 else GONE, np.float32)

    def _take_pass(self, network: str, outputs: Arrays | None, around: Rect) -> Estimate | None:
        notes, presence = self.notes, self.view.filter.presence  # the pass may replace it with a new one
        seen = super()._take_pass(network, outputs, around)
        assert seen and self.crop
        true = notes.truth.at(self.now_us)
        overlap, seen_overlap = (_overlap(box, true) for box in (self.filter.box, seen.box))
        notes.astray = 0 if overlap >= ON_TARGET else notes.astray + 1
        notes.passes["evidence"].append(presence.inputs["evidence"][0, 0])
        found = seen_overlap >= FOUND and true.shown > 0.3
        notes.passes["verdicts"].append(
            (overlap >= ON_TARGET, true.moving, found, True)
        )  # the last tells it from padding

        # Mistakes teach most.
        in_crop = _presence_in(self.crop.around, true)
        mistake = abs(in_crop - 0.5 - 0.5 * math.tanh(seen.logit / 2)) + in_crop * max(0.7 - overlap, 0)
        self._open = None
        if notes.rng.random() < 0.3 + 0.4 * max(mistake, self.view.is_calm):
            sample = self._note_sample(self.crop, true)
            self._open = (sample, self.crop, self.view.window.count) if overlap > 0.4 and in_crop > 0.5 else None
        if notes.rng.random() < 0.17:
            self._note_sample(self.view.crop_elsewhere(self._probe(true), self.at), true)
        if notes.size_spread and overlap >= ON_TARGET:
            self._guide_size(true.box)
        return seen

    def _guide_size(self, true: Rect) -> None:
        """With a slow, even-handed error. From its own errors alone, a network whose boxes run large learns to shrink
        them whatever it sees, and the next round teaches it the opposite.
        """
        notes = self.notes
        scale, aspect = notes.rng.normal(0, 0.25 * notes.size_spread, 2)
        notes.size_error = 0.96 * notes.size_error + [scale + 0.7 * aspect, scale - 0.7 * aspect]
        self.filter.put(Rect(*self.filter.box[:2], *true.changed([0, 0, *notes.size_error.tolist()])[2:]))

    def _note_sample(self, crop: Crop, true: Moment) -> Arrays:
        inputs = crop.inputs
        if inputs["points"].shape[1] != self.notes.points:  # another model makes the run
            inputs = self.view.crop_elsewhere(crop.around, self.at, self.notes.points).inputs
        sample = {
            "template": as_bytes(self.view.template["image"][0]),
            "image": as_bytes(inputs["image"][0]),
            "points": inputs["points"][0],
            **{name: inputs[name][0] > 0 for name in ("adjacency", "grid")},
            "box": np.array(crop.around.change_to(true.box), np.float32).clip(-3, 3),
            "present": np.array(_presence_in(crop.around, true), np.float32),
            "new_points": np.zeros((NEW_POINTS, POINT_FEATURES), np.float32),
            "new_adjacency": np.zeros((NEW_POINTS, NEW_POINTS), bool),
            "shift": np.zeros(2, np.float32),
            "shift_weight": np.zeros((), np.float32),
            "change": np.zeros((), np.float32),  # since the pass, that no shift can mend
        }
        self.notes.samples.append(sample)
        return sample

    def _probe(self, true: Moment) -> Rect:
        """A place that a search might try: near the target, on another actor, or wherever something happens."""
        rng, others, box = self.notes.rng, self.notes.footage.others, true.box.at_least(SMALLEST_VIEW)
        kind, samples = rng.random(), self._history.before(self.at)[0]
        if kind < 0.35 and others:
            other = others[rng.integers(len(others))][self.notes.truth.frame_at(self.now_us)]
            box = Rect(*(other[:2] + other[2:] / 2), *(other[2:].clip(2) if rng.random() < 0.5 else box[2:]))
        elif kind < 0.5 and len(samples):
            sample = samples[-1 - rng.integers(min(len(samples), 300))]
            box = Rect(float(sample["x"]), float(sample["y"]), *box[2:])
        shift, growth = (0.15, 0.12) if kind < 0.7 else (0.4, 0.25)
        return box.changed([*rng.normal(0, shift, 2), *(rng.normal(0, growth) + rng.normal(0, growth / 2, 2))])


def _overlap(box: Rect, true: Moment) -> float:
    return box.at_least(SMALLEST_VIEW).overlap(true.box.at_least(SMALLEST_VIEW)) * (true.visible >= HIDDEN_BELOW)


def _presence_in(view: Rect, true: Moment) -> float:
    inside = max(map(abs, view.change_to(true.box)[:2])) < 1.15
    return inside * true.shown * min(max((true.visible - 0.2) / 0.3, 0), 1)


def as_bytes(image: NDArray) -> NDArray:
    return np.rint(image * IMAGE_SCALE).astype(np.int8)
