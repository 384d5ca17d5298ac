"""Runs of the real tracker on scenes and recordings, written as the files that training reads. It needs no torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from safetensors.numpy import save

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Box, Mode
from sftrack_ros.errors import InputError
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.simulation.actor import OPACITY
from sftrack_ros.simulation.random_scenes import random_scene
from sftrack_ros.simulation.stage import Footage, film
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.tracker import Tracker
from sftrack_ros.training.recorder import Notes, RecordingTarget
from sftrack_ros.training.recordings import Prepared
from sftrack_ros.training.truth import Truth

MOST_PASSES, MOST_ASTRAY, MOST_SAMPLES = 384, 80, 32  # in a run
MODES: dict[Mode, float] = {"fast": 0.3, "hybrid": 0.55, "slow": 0.15}
MOST_TRIES = 100  # at a run in which the target shows


class Runner(Tracker):
    """`points` is the size of the learner's graph, which the samples must have."""

    def __init__(self, model: Path, points: int) -> None:
        super().__init__(1, 1, model=model, device="cpu", auto_select=False)
        self._target_type, self._points = RecordingTarget, points

    def run(self, footage: Footage, rng: Generator, loosely: bool = True) -> Notes | None:
        """Follow the target as a user might have it followed. None if it never shows."""
        slack = np.zeros(4)
        # A box that is drawn a little loosely should stay as drawn. The template of a small one cannot show how.
        if loosely and rng.random() < 0.5 and footage.boxes[30:60, 2:].min(initial=np.inf) > SMALLEST_VIEW:
            slack = rng.normal(0, [0.025, 0.025, 0.06, 0.06]) + np.array([0, 0, 1, 1]) * rng.uniform(0, 0.2)
        truth, events = Truth(footage, slack.tolist()), footage.events
        starts = np.flatnonzero((footage.visible > 0.75)[2:60]) + 2
        if not len(starts) or not (truth.moving & (truth.shown > 0.6)).mean() > 0.08 or not len(events):
            return None
        start = int(rng.choice(starts))
        start_us, span_us = int(footage.times_us[start]), int(footage.times_us[-1] - footage.times_us[start])
        self._parameters = _parameters(rng, span_us)
        self.mode = list(MODES)[rng.choice(3, p=list(MODES.values()))]
        self.restart(footage.width, footage.height, keep_target=False)
        first = footage.ends[start - rng.integers(3)] if rng.random() < 0.2 else 0  # it has only just appeared
        self.update(events[first : footage.ends[start]])
        self.set_target(_first_box(rng, truth.at(start_us).box, loosely), seen=rng.random() > 0.04)
        target = self._roster.targets[0]
        assert isinstance(target, RecordingTarget)
        notes = target.notes = Notes(footage, truth, rng, self._points, rng.uniform(0.03, 0.2) * (rng.random() < 0.7))

        live, events = rng.random() < 0.35, events[footage.ends[start] :]
        count = int(np.exp(rng.uniform(3.2, 6))) if live else 30
        packets = np.split(events, events["t"].searchsorted(start_us + np.linspace(0, span_us, count)[1:-1]))
        broken_at = rng.integers(len(packets) // 8, len(packets) * 2 // 3) if rng.random() < 0.25 else len(packets)
        del packets[broken_at : broken_at + rng.integers(1, len(packets) // 5)]  # some are lost
        for i, packet in enumerate(packets):
            if i == broken_at and rng.random() < 0.5:
                self.restart(footage.width, footage.height, keep_target=True)
            if len(notes.passes["verdicts"]) >= MOST_PASSES or notes.astray > MOST_ASTRAY:
                break
            if live:
                self.answer(packet)
                self.refine(hurried=rng.random() < 0.1)
            else:
                self.update(packet)
        return notes if notes.samples else None

    def run_on(self, recording: Prepared | None, rng: Generator) -> Notes:
        """On a random part of the recording, or else on a random scene."""
        for _ in range(MOST_TRIES):
            if recording:
                notes = self.run(recording.excerpt(rng), rng, loosely=False)
            else:
                scene = random_scene(rng)
                # Nothing but the first box says how far a patch of the backdrop reaches.
                notes = self.run(film(scene, rng), rng, loosely=bool(scene.target.poses[:, OPACITY].any()))
            if notes:
                return notes
        raise InputError(f"{recording and recording.name}: no target moves and makes events in its labelled boxes")


def write_runs(path: Path, model: Path, points: int, sources: Sequence[Prepared | None], seed: Sequence[int]) -> None:
    """One run for each source, as `path`.samples, shuffled, and `path`.passes, with each run padded to one length."""
    rng, runner = np.random.default_rng(seed), Runner(model, points)
    runs = [runner.run_on(source, rng) for source in sources]
    samples = [run.samples[i] for run in runs for i in rng.permutation(len(run.samples))[:MOST_SAMPLES]]
    samples = [samples[i] for i in rng.permutation(len(samples))]
    passes = {}
    for name, first in runs[0].passes.items():
        passes[name] = np.zeros((len(runs), MOST_PASSES, len(first[0])), np.float32)
        for row, run in zip(passes[name], runs, strict=True):
            row[: len(run.passes[name])] = run.passes[name][:MOST_PASSES]
    stacked = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    for kind, arrays in ("samples", stacked), ("passes", passes):
        with replacing(path.with_suffix(f".{kind}")) as draft:
            draft.write_bytes(save(arrays))


def _parameters(rng: Generator, span_us: int) -> Parameters:
    """Passes come at many rates, as on a busy machine and an idle one. A long run has fewer steps."""
    usual = Parameters(most_look_alikes=0)  # the networks must learn to refuse them unaided
    usual = replace(usual, step_us=min(max(span_us // 600, usual.step_us), 20_000))
    kind, travels = rng.random(), (usual.pass_travel[0], rng.uniform(0.2, 0.45))
    if kind < 0.55:  # calm for long, which teaches accumulation long ways, and some whatever happens
        errors = usual.calm_error if kind < 0.25 else (1.0, 1.0)
        return replace(usual, calm_error=errors, pass_travel=travels, calm_us=200_000, timeout_us=200_000)
    if kind < 0.7:
        return replace(usual, pass_travel=(0.25, 0.35), pass_activity=(0.6, 2.0))
    return usual


def _first_box(rng: Generator, true: Rect, loosely: bool) -> Box:
    """Some are far too loose or too tight, and off centre. Those are for the tracker to mend."""
    shift, scale = 0.01, rng.normal(0, 0.015, 2)
    if loosely and rng.random() < 0.12:
        shift, scale = 0.08, rng.choice([-0.6, 1, 1, 1, 1, 1]) * rng.uniform(0.28, 0.45) + rng.normal(0, 0.04, 2)
    box = true.changed([*rng.normal(0, shift, 2), *scale])
    if true.area < 100:  # to the nearest few pixels
        box = Rect(*np.add(box, [*rng.normal(0, 0.8, 2), *rng.exponential(2, 2)]).tolist())
    return box.at_least(1.5).box
