"""Labelled recordings and scenes as tests and benchmarks score them."""

from typing import NamedTuple

import numpy as np

from sftrack_ros import Tracker, open_recording
from sftrack_ros.evaluation.datasets import recording_beside
from sftrack_ros.evaluation.files import read_targets
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.events.array import make_events
from sftrack_ros.simulation.scenes import make_scene


class Labelled(NamedTuple):
    name: str
    events: np.ndarray
    size: tuple[int, int]
    labels: np.ndarray

    def evaluated(self, mode="hybrid", **options):
        return evaluate(Tracker(*self.size, mode, **options), [self.events], self.labels)


def recordings(folder):
    """One for each target that has twenty labels or more."""
    for path in sorted(folder.glob("*.csv")):
        recording = open_recording(recording_beside(path))
        events = np.concatenate(list(recording))
        for labels in read_targets(path).values():
            if len(labels) >= 20:
                yield Labelled(path.stem, events, (recording.width, recording.height), labels)


def scenes(names, seeds):
    for name in names:
        for seed in seeds:
            footage = make_scene(name, seed)
            yield Labelled(name, footage.events, (footage.width, footage.height), footage.labels)


def thinned(clip):
    """To a fifth of its events."""
    kept = np.random.default_rng(0).random(len(clip.events)) < 0.2
    kept[[0, -1]] = True  # the labels' clock starts at the first
    return clip._replace(events=clip.events[kept])


def noisy(clip):
    """With 5 more events a second for each pixel."""
    rng, (first, last), (width, height) = np.random.default_rng(0), clip.events["t"][[0, -1]], clip.size
    t, x, y, p = rng.integers(
        [first, 0, 0, 0], [last, width, height, 2], (5 * width * height * (last - first) // 10**6, 4)
    ).T
    events = np.concatenate([clip.events, make_events(t, x, y, p)])
    return clip._replace(events=events[np.argsort(events["t"], kind="stable")])


def loose(clip):
    """With a first box that is 40% too large, and a tenth of its size off centre."""
    labels = clip.labels.copy()
    first = labels[np.argmax(labels[:, 3] > 0)]
    first[1:3] -= 0.1 * first[3:]
    first[3:] *= 1.4
    return clip._replace(labels=labels)


def held_and_false(evaluation):
    """For targets too small for overlap: the percentages of labels with a current box within 5 px, and beyond 10."""
    distances = evaluation.comparisons[evaluation.scored, 1]
    return 100 * np.mean(distances <= 5), 100 * np.mean((distances > 10) & np.isfinite(distances))
