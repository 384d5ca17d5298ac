import os
import subprocess
import sys

import numpy as np
import pytest

from sftrack_ros import InputError, State, Tracker
from sftrack_ros.events.array import make_events
from sftrack_ros.features.history import CHUNK, DEPTH, History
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


def test_a_box_given_before_any_motion_is_held_through_noise():
    tracker = Tracker(346, 260)
    tracker.set_target((100, 80, 40, 30))
    tracks = tracker.update(noise(np.random.default_rng(0), 200_000, span_us=2_000_000))
    assert {(track.box, track.state) for track in tracks} == {((100, 80, 40, 30), State.STILL)}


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


def test_a_hot_pixel_is_dropped_and_its_neighbours_are_not():
    history, x = History(64, 64), np.where(np.arange(1000) % 100, 9, 10)
    history.add(make_events(np.arange(1000), x, 9, 1))
    kept = history.before(history.count)[0]["x"]
    assert (kept == 10).sum() == 10 and (kept == 9).sum() < 30


def test_the_history_keeps_the_newest_events_across_its_wrap():
    history, events = History(346, 260), noise(np.random.default_rng(0), 40 * CHUNK)
    for chunk in np.split(events, 40):
        history.add(chunk)
    samples, times = history.before(history.count)
    assert np.array_equal(samples["x"], events["x"][-DEPTH:]) and np.array_equal(times, events["t"][-DEPTH:])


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


def test_hybrid_corrects_the_fast_tracker_however_long_the_packets(scene):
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
    assert boxes[0] != boxes[1] and boxes[0] == pytest.approx(boxes[1], abs=8)


def test_a_box_older_than_the_history_is_refused():
    tracker = Tracker(346, 260, auto_select=False)
    tracker.update(noise(np.random.default_rng(0), 2 * DEPTH))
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
modules = [module for name, module in sys.modules.items() if name.startswith("sftrack_ros.tracking.")]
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
