import numpy as np
import pytest

from sftrack_ros import Tracker
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.simulation.actor import OPACITY
from sftrack_ros.simulation.scenes import SCENES, make_scene
from sftrack_ros.simulation.stage import film


def first_overlap(footage, ms):
    """Of the first box that is picked within so long; 0 if none is."""
    tracker, events = Tracker(footage.width, footage.height), footage.events
    for packet in np.array_split(events[events["t"] < 1000 * ms], 20):
        for track in tracker.update(packet)[:1]:
            return overlap(np.array([track.box]), footage.boxes[[footage.times_us.searchsorted(track.t)]])[0]
    return 0


def test_under_a_still_camera_the_mover_is_nearly_always_picked_soon():
    footage = (make_scene(name, seed) for name in ("flicker", "dim_light", "shrinking") for seed in range(10, 15))
    assert np.mean([first_overlap(each, 300) > 0.5 for each in footage]) > 0.7


def test_under_a_moving_camera_it_mostly_is():
    assert np.mean([first_overlap(make_scene("camera_motion", seed), 600) > 0.4 for seed in range(10, 22)]) >= 0.5


@pytest.mark.parametrize("name", ["camera_motion", "flicker", "dim_light"])
def test_backdrop_lamps_hot_pixels_and_noise_are_never_picked(name):
    rng = np.random.default_rng(0)
    scene = SCENES[name](rng)
    scene.target.poses[:, OPACITY] = 0
    footage = film(scene, rng)
    assert len(footage.events) > 100_000
    assert Tracker(footage.width, footage.height).update(footage.events) == []


def test_a_cleared_tracker_stays_idle(scene):
    footage = scene("growth")
    tracker = Tracker(footage.width, footage.height)
    assert tracker.update(footage.events[:30_000])
    tracker.clear_target()
    assert tracker.update(footage.events[30_000:]) == []
