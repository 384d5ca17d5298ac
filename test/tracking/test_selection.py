from dataclasses import replace

import numpy as np
import pytest

from sftrack_ros import Tracker
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.simulation.actor import Actor
from sftrack_ros.simulation.scenes import SCENES
from sftrack_ros.simulation.stage import film

STILL_CAMERA = [(name, 2, 300, 0.6) for name in ("flicker", "dim_light", "shrinking", "large_object", "rest")]
MOVING_CAMERA = [("camera_motion", 2, 300, 0.6), *(("camera_motion", seed, 600, 0.4) for seed in (0, 1, 3))]


@pytest.mark.parametrize(("name", "seed", "ms", "least_overlap"), STILL_CAMERA + MOVING_CAMERA)
def test_the_mover_is_picked_soon(scene, name, seed, ms, least_overlap):
    footage = scene(name, seed)
    first = Tracker(footage.width, footage.height).update(footage.events[footage.events["t"] < 1000 * ms])[0]
    truth = footage.boxes[[footage.times_us.searchsorted(first.t)]]
    assert overlap(np.array([first.box]), truth)[0] > least_overlap


@pytest.mark.parametrize("name", ["camera_motion", "flicker", "dim_light"])
def test_backdrop_lamps_hot_pixels_and_noise_are_never_picked(name):
    rng = np.random.default_rng(0)
    scene = SCENES[name](rng)
    footage = film(replace(scene, target=Actor(scene.target.sprite, scene.target.poses, opacity=0)), rng)
    assert len(footage.events) > 100_000
    assert Tracker(footage.width, footage.height).update(footage.events) == []


def test_a_cleared_tracker_stays_idle(scene):
    footage = scene("growth")
    tracker = Tracker(footage.width, footage.height)
    assert tracker.update(footage.events[:30_000])
    tracker.clear_target()
    assert tracker.update(footage.events[30_000:]) == []
