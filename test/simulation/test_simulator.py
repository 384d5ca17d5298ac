from dataclasses import replace

import numpy as np
import pytest

from sftrack_ros import InputError, open_recording
from sftrack_ros.cli.simulate import simulate
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.simulation.actor import Actor
from sftrack_ros.simulation.camera import Camera, Sensor
from sftrack_ros.simulation.noise import Patch
from sftrack_ros.simulation.random_scenes import random_scene
from sftrack_ros.simulation.scenes import SCENES, make_scene
from sftrack_ros.simulation.stage import film


def test_a_pixel_fires_once_for_each_threshold_it_crosses():
    dark = np.zeros((4, 6), np.float32)
    camera = Camera(Sensor(0.2, 0.2, threshold_spread=0, burst=20, noise=0), dark, np.random.default_rng(0))
    assert len(camera.see(dark, 0, 1000)) == 0
    bright = dark.copy()
    bright[1, 5] = 2.1
    up, down = camera.see(bright, 1000, 2000), camera.see(dark, 2000, 3000)
    assert len(up) in (9, 10, 11) and abs(len(down) - len(up)) <= 1
    assert set(zip(up["x"], up["y"], up["p"], strict=True)) == {(5, 1, 1)} and not down["p"].any()
    assert up["t"].min() >= 1000 and up["t"].max() < 2000 <= down["t"].min()


@pytest.mark.parametrize("seed", range(24))
def test_random_scenes_are_seeded_ordered_and_on_the_sensor(seed):
    first, second = (film(random_scene(rng := np.random.default_rng(seed)), rng) for _ in range(2))
    assert np.array_equal(first.events, second.events)
    assert (np.diff(first.events["t"]) >= 0).all()
    assert first.events["x"].max() < first.width and first.events["y"].max() < first.height
    assert (first.boxes[:, 2:] > 0).all() and (first.visible >= -1e-3).all() and (first.visible <= 1).all()


def test_labels_hold_the_targets_events():
    footage = make_scene("growth")
    events, (x, y, width, height) = footage.events[footage.ends[499] : footage.ends[500]], footage.boxes[500]
    inside = (np.abs(events["x"] - x - width / 2) < width / 2 + 3) & (
        np.abs(events["y"] - y - height / 2) < height / 2 + 3
    )
    assert inside.mean() > 0.8


@pytest.mark.parametrize("name", ["occlusion", "leaving"])
def test_a_target_that_is_away_is_labelled_absent(name):
    present = make_scene(name).labels[:, 3] > 0
    assert present[0] and present[-1] and 0.1 < np.mean(~present) < 0.5


def test_simulate_writes_a_recording_and_its_labels(tmp_path):
    simulate(tmp_path, "growth", seed=3)
    footage = make_scene("growth", 3)
    assert np.array_equal(np.concatenate(list(open_recording(tmp_path / "growth.raw")))["x"], footage.events["x"])
    assert np.allclose(read_labels(tmp_path / "growth.csv"), footage.labels, atol=0.01)


def test_an_unknown_scene_is_named():
    with pytest.raises(InputError, match="unknown scene 'moon'.*demo"):
        make_scene("moon")


def test_a_stretched_frame_has_as_much_more_noise_and_a_patch_adds_its_own():
    rng = np.random.default_rng(0)
    scene = SCENES["rest"](rng)
    scene.target = Actor(scene.target.sprite, scene.target.poses[:1].repeat(20, 0))
    scene = replace(scene, sensor=Sensor(noise=0.01), stretch=[1] * 10 + [5] * 10, noisy=[Patch(100, 100, 5, 0.5)])
    footage = film(scene, rng)
    assert footage.times_us[-1] == 60 * scene.frame_us
    each_frame = 0.01 * 346 * 260 + 0.5 * 2 * np.pi * 25
    assert footage.ends[[9, 19]] == pytest.approx([10 * each_frame, 60 * each_frame], rel=0.04)


def test_after_a_cut_the_target_is_absent_and_events_go_on():
    footage = make_scene("cut")
    assert footage.visible[:300].min() > 0.9 and not footage.visible[300:].any()
    assert np.diff(footage.ends[320:]).min() > 100
