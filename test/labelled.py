"""Labelled recordings and scenes as tests and benchmarks score them."""

from typing import NamedTuple

import numpy as np

from sftrack_ros import Tracker, open_recording
from sftrack_ros.core.rect import Rect
from sftrack_ros.evaluation.datasets import recording_beside
from sftrack_ros.evaluation.files import read_targets
from sftrack_ros.evaluation.identities import IdentityScore
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.evaluation.timed import Evaluation
from sftrack_ros.events.array import make_events
from sftrack_ros.simulation.actor import OPACITY
from sftrack_ros.simulation.scenes import SCENES, make_scene
from sftrack_ros.simulation.stage import film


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


def unaided(events, size, max_targets, **options):
    """The tracks with no box given, with times since the first event."""
    tracks = Tracker(*size, max_targets=max_targets, **options).update(events)
    return [track._replace(t=track.t - int(events["t"][0])) for track in tracks]


def picked(clip, **options):
    """SR and the share of false boxes from 0.3 s on, of the one target that the tracker picks."""
    evaluation = Evaluation.of(clip.labels[clip.labels[:, 0] >= 0.3], unaided(clip.events, clip.size, 1, **options))
    return evaluation.score.sr, evaluation.false_share


def identities(footage, **options):
    return identities_of(footage.events, (footage.width, footage.height), footage.labels_of_all, **options)


def identities_of(events, size, targets, **options):
    """Likewise, of sixteen targets."""
    later = {id: labels[labels[:, 0] >= 0.3] for id, labels in targets.items()}
    return IdentityScore.of(later, unaided(events, size, 16, **options))


def without_its_target(name, seed):
    rng = np.random.default_rng(seed)
    scene = SCENES[name](rng)
    scene.target.poses[:, OPACITY] = 0
    return film(scene, rng).events


def motion_errors(footage, **options):
    """In percent: the velocity's RMS error, the true states in the 95% region, and the width's mean error.

    From a box of travel after the start.
    """
    tracker, boxes = Tracker(footage.width, footage.height, auto_select=False, **options), footage.boxes
    tracker.update(footage.events[: footage.ends[30]])
    tracker.set_target(boxes[30])
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    start_us = footage.times_us[30 + np.argmax(np.hypot(*(centres[30:] - centres[30]).T) > boxes[30, 2])]
    tracks = [track for track in tracker.update(footage.events[footage.ends[30] :]) if track.t > start_us]
    columns = np.c_[centres, np.gradient(centres, footage.times_us / 1e6, axis=0), boxes[:, 2]].T
    true = np.transpose([np.interp([track.t for track in tracks], footage.times_us, column) for column in columns])
    errors = [(*Rect.of(track.box)[:2], *track.velocity, track.box[2]) for track in tracks] - true
    distances = [
        error @ np.linalg.solve(track.covariance, error) for track, error in zip(tracks, errors[:, :4], strict=True)
    ]
    velocity = np.linalg.norm(errors[:, 2:4]) / np.linalg.norm(true[:, 2:4])
    return 100 * velocity, 100 * np.mean(np.less(distances, 9.488)), 100 * np.mean(errors[:, 4] / true[:, 4])
