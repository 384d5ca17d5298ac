import gc
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from sftrack_ros import InputError, State, Tracker
from sftrack_ros.core.rect import Rect
from sftrack_ros.events.array import make_events
from sftrack_ros.features.history import RING
from sftrack_ros.features.window import Window
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.tracking.tracker import MOST_LIVE_EVENTS


def noise(rng, count, width=346, height=260, span_us=100_000):
    times = np.sort(rng.integers(span_us, size=count))
    return make_events(
        times, rng.integers(width, size=count), rng.integers(height, size=count), rng.random(count) < 0.5
    )


@pytest.mark.parametrize(("name", "mode"), [("leaving", "hybrid"), ("occlusion", "fast"), ("flicker", "slow")])
def test_tracks_do_not_depend_on_how_the_stream_is_cut(scene, name, mode):
    footage = scene(name)
    events = footage.events[(footage.events["t"] < 150_000) | (footage.events["t"] > 190_000)]  # packets were lost
    cuts = np.sort(np.random.default_rng(1).integers(len(events), size=700))
    whole, pieces = (Tracker(footage.width, footage.height, mode) for _ in range(2))
    tracks = whole.update(events)
    assert len(tracks) > 100
    assert [track for piece in np.split(events, cuts) for track in pieces.update(piece)] == tracks


@pytest.mark.parametrize("seed", range(12))
def test_any_stream_gives_finite_bounded_boxes(seed):
    rng = np.random.default_rng(seed)
    width, height = (int(rng.choice([1, 7, 128, 640, 4096])) for _ in range(2))
    tracker, now, tracks = Tracker(width, height, ["fast", "slow", "hybrid"][seed % 3]), 0, []
    for turn in range(30):
        if turn % 10 == 0:
            tracker.set_target((0, 0, rng.uniform(1, 2 * width), rng.uniform(1, 2 * height)))
        spread = rng.choice([1, 3, 40, 2 * width, 65536], 2)
        events = noise(rng, rng.choice([0, 1, 50, 3000]), *spread, span_us=rng.choice([1, 1000, 20_000]))
        now += rng.choice([0, 1000, -5000, -(10**7), 10**12])
        events["t"] += now
        tracks += tracker.update(events) if rng.random() < 0.5 else [tracker.answer(events)]
        tracker.refine()
    values = np.array([(*track.box, *track.velocity, track.score) for track in tracks])
    limit = 4 * max(width, height, 4)
    assert np.isfinite(values).all() and (np.abs(values[:, :4]) <= limit).all() and (values[:, 2:4] > 0).all()
    assert ((values[:, 6] >= 0) & (values[:, 6] <= 1)).all()


@pytest.mark.parametrize("hertz", [0.1, 2, 20])
def test_noise_alone_is_never_tracking_and_does_not_walk_the_box_away(hertz):
    moving = []
    for seed in range(8):
        tracker, box = Tracker(128, 96), (40, 30, 6 + 5 * seed, 30)
        tracker.set_target(box)
        tracks = tracker.update(noise(np.random.default_rng(seed), int(hertz * 128 * 96 * 2), 128, 96, 2_000_000))
        moving.append(any(track.state == State.TRACKING for track in tracks))
        assert all(Rect.of(box).overlap(Rect.of(track.box)) > 0.5 for track in tracks if track.state.has_target)
    assert not any(moving)


def test_a_box_that_has_not_been_seen_is_lost_until_something_moves_in_it(scene):
    footage = scene("growth")
    for box, last in (footage.boxes[30], State.TRACKING), ((1, 1, 20, 20), State.LOST):
        tracker = Tracker(346, 260, auto_select=False)
        tracker.update(footage.events[: footage.ends[30]])
        tracker.set_target(box, seen=False)
        assert tracker.track.state == State.LOST
        tracker.update(footage.events[footage.ends[30] : footage.ends[130]])
        assert tracker.track.state == last


def test_a_box_mostly_off_the_sensor_is_never_current():
    tracker = Tracker(346, 260)
    tracker.set_target((340, 100, 40, 40))
    tracks = [tracker.track, *tracker.update(noise(np.random.default_rng(0), 20_000))]
    assert {track.state for track in tracks} == {State.LOST}


def test_several_targets_are_each_followed_as_if_alone(scene):
    footage = scene("leaving")
    boxes, (before, after) = (
        [footage.boxes[40], footage.others[0][40]],
        np.split(footage.events, footage.ends[[40, 150]])[:2],
    )

    def last_tracks(boxes):
        tracker = Tracker(346, 260, auto_select=False, max_targets=len(boxes))
        tracker.update(before)
        assert [tracker.add_target(box) for box in boxes] == [1, 2][: len(boxes)]
        for packet in np.array_split(after, 200):
            tracker.answer(packet)
            tracker.refine()
        return tracker, [track.box for track in tracker.tracks]

    tracker, together = last_tracks(boxes)
    np.testing.assert_allclose(together, [last_tracks([box])[1][0] for box in boxes], atol=1.5)
    np.testing.assert_allclose(together, [footage.boxes[150], footage.others[0][150]], atol=5)
    with pytest.raises(InputError, match="max_targets is 2"):
        tracker.add_target(boxes[0])
    tracker.remove_target(1)
    assert tracker.track.id == 2
    with pytest.raises(InputError, match="no target 1"):
        tracker.remove_target(1)


@pytest.mark.parametrize("feed", [Tracker.update, Tracker.answer])
@pytest.mark.parametrize(("times", "cause"), [([1.0, np.nan], "NaN"), ([0.001, 0.002], "whole microseconds")])
def test_times_that_are_not_whole_microseconds_are_refused(feed, times, cause):
    with pytest.raises(InputError, match=cause):
        feed(Tracker(64, 64), np.rec.fromarrays([times, [1, 2], [1, 2], [0, 1]], names="t,x,y,p"))


@pytest.mark.parametrize("radius", [20, 32, 45])
def test_thinning_keeps_both_edges_of_a_target_that_fire_in_turn(radius):
    t = np.arange(0, 400_000, 8)
    angle = np.arcsin(np.random.default_rng(0).uniform(-1, 1, len(t))) + np.pi * (np.arange(len(t)) % 2)
    events = make_events(t, 60 + t / 5000 + radius * np.cos(angle), 120 + radius * np.sin(angle), np.cos(angle) < 0)
    tracker = Tracker(346, 260, auto_select=False)
    tracker.update(events[t < 50_000])
    tracker.set_target((70 - radius, 120 - radius, 2 * radius, 2 * radius))
    box = tracker.update(events[t >= 50_000])[-1].box
    assert box == pytest.approx((140 - radius, 120 - radius, 2 * radius, 2 * radius), abs=0.2 * radius)


def test_a_flood_is_thinned_and_counted():
    tracker, events = Tracker(346, 260), noise(np.random.default_rng(0), 5 * MOST_LIVE_EVENTS)
    assert tracker.answer(events).t == events["t"][-1]
    assert tracker.shed_events >= 4 * MOST_LIVE_EVENTS


@pytest.mark.parametrize("feed", [Tracker.update, Tracker.answer])
def test_a_packet_in_which_time_begins_again_twice_is_read_to_its_end(feed):
    tracker = Tracker(346, 260)
    feed(tracker, make_events([9_000_000, 5_000_000, 1_000_000, 1_000_007], [1, 20, 40, 60], 5, 1))
    assert tracker.track.t == 1_000_007


def test_tracking_leaves_no_telemetry(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "CI", "XDG_"))}
    program = "from sftrack_ros import Tracker; Tracker(64, 64)"
    subprocess.run([sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_hybrid_uses_the_slow_network_however_long_the_packets(scene):
    footage, boxes = scene("growth"), []
    for mode in "fast", "hybrid":
        tracker = Tracker(footage.width, footage.height, mode, auto_select=False)
        first, *packets = np.split(footage.events, footage.ends[40::40])
        tracker.update(first)
        tracker.set_target(footage.boxes[40])
        for packet in packets:
            tracker.answer(packet)
            tracker.refine()
        boxes.append(tracker.track.box)
    assert boxes[0] != boxes[1] and Rect.of(boxes[0]).overlap(Rect.of(boxes[1])) > 0.8


def test_a_box_older_than_the_history_is_refused():
    tracker = Tracker(346, 260, auto_select=False)
    tracker.update(noise(np.random.default_rng(0), 2 * RING))
    with pytest.raises(InputError, match="older than the 50 ms"):
        tracker.set_target((10, 10, 20, 20), t=1000)


def test_other_layouts_of_events_give_the_same_tracks(scene):
    events = scene("growth").events[:20_000]
    other = np.rec.fromarrays([events["x"], events["y"], 2.0 * events["p"] - 1, events["t"]], names="x,y,p,t")
    tracks = Tracker(346, 260).update(events)
    assert tracks and Tracker(346, 260).update(other) == tracks


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((1, 2, 3), "four numbers"),
        ((True,) * 4, "four numbers"),
        ("1234", "four numbers"),
        ((1, 2, 0, 5), "at least 1"),
        ((np.nan, 2, 5, 5), "finite"),
        ((400, 2, 5, 5), "outside the 346x260"),
        ((0, 0, 5000, 5), "far larger"),
    ],
)
def test_an_impossible_box_is_refused_and_the_target_stays(box, cause):
    tracker = Tracker(346, 260)
    tracker.set_target((10, 10, 20, 20))
    with pytest.raises(InputError, match=cause):
        tracker.set_target(box)
    assert (tracker.track.id, tracker.track.box) == (1, (10, 10, 20, 20))


@pytest.mark.parametrize(
    ("arguments", "cause"), [((0, 10), "0x10"), ((10, 9999), "4096"), ((9, 9, "quick"), "'quick'")]
)
def test_an_impossible_tracker_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Tracker(*arguments)


def test_a_new_tracker_has_compiled_everything_and_has_not_imported_torch():
    program = """
import sys
from numba.core.registry import CPUDispatcher
from sftrack_ros import Tracker
from sftrack_ros.simulation.scenes import make_scene
tracker, events = Tracker(346, 260, "hybrid"), make_scene("leaving").events
modules = [module for name, module in sys.modules.items() if name.startswith(("sftrack_ros.track", "sftrack_ros.feat"))]
kernels = [item for module in modules for item in vars(module).values() if isinstance(item, CPUDispatcher)]
before = [len(kernel.signatures) for kernel in kernels]
tracker.update(events[:9000])
tracker.set_target((200, 150, 30, 30), int(events["t"][5000]))
for start in range(9000, len(events), 200):
    tracker.answer(events[start : start + 200])
    tracker.refine()
print([k.__name__ for k, count in zip(kernels, before) if len(k.signatures) != count], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[] False"


def test_a_dropped_target_frees_its_memory_at_once(scene):
    footage, tracker = scene("growth"), Tracker(346, 260)
    gc.collect()
    gc.disable()
    of_other_tests = [item for item in gc.get_objects() if type(item) is Window]
    try:
        tracker.update(footage.events[: footage.ends[100]])
        tracker.clear_target()
        tracker.update(footage.events[footage.ends[100] :])
        tracker.refine()
        assert not [item for item in gc.get_objects() if type(item) is Window and item not in of_other_tests]
    finally:
        gc.enable()


def calls_while_following(footage, monkeypatch, hurried=lambda packet: False):
    tracker, calls, run = Tracker(346, 260, auto_select=False), Counter(), OnnxModel.run
    first, *packets = np.split(footage.events, footage.ends[30:300])
    tracker.update(first)
    tracker.set_target(footage.boxes[30])
    with monkeypatch.context() as patch:
        patch.setattr(OnnxModel, "run", lambda *call: calls.update([call[1]]) or run(*call))
        for number, packet in enumerate(packets[:-1]):
            tracker.answer(packet)
            tracker.refine(hurried(number))
    assert Rect.of(tracker.track.box).overlap(Rect.of(footage.boxes[299])) > 0.6
    return calls


def test_hurrying_does_not_make_it_look_round_more_often(scene, monkeypatch):
    calm = calls_while_following(scene("shrinking"), monkeypatch)
    assert (
        0
        < calls_while_following(scene("shrinking"), monkeypatch, lambda packet: packet % 2)["propose"]
        <= calm["propose"] + 2
    )
