"""With no box given. The floors lie well under the measured figures."""

import labelled
import numpy as np
import pytest
from orbit import SIDE, Orbit

from sftrack_ros import InputError, State, Tracker
from sftrack_ros.core.rect import Rect
from sftrack_ros.simulation.scenes import make_scene
from sftrack_ros.simulation.stage import HIDDEN_BELOW
from sftrack_ros.tracking.proposals import Proposals


@pytest.mark.parametrize("name", ["noisy_corner", "lamp", "dim_light"])
def test_the_mover_is_picked_and_not_what_makes_more_events(name):
    sr, false = np.mean([labelled.picked(clip) for clip in labelled.scenes([name], range(4))], 0)
    assert sr > 60 and false < 3


def test_under_a_moving_camera_it_mostly_is():
    sr, false = np.mean([labelled.picked(clip) for clip in labelled.scenes(["flying_ball"], range(6))], 0)
    assert sr > 35 and false < 15


@pytest.mark.parametrize(("name", "most"), [("camera_motion", 1), ("lamp", 0), ("noisy_corner", 0), ("dim_light", 0)])
def test_backdrop_lamps_hot_pixels_and_noise_are_not_picked(name, most):
    tracks = (Tracker(346, 260, max_targets=16).update(labelled.without_its_target(name, seed)) for seed in range(3))
    assert sum(map(bool, tracks)) <= most


@pytest.mark.parametrize("name", ["unlike", "alike"])
def test_several_movers_keep_their_ids(name):
    assert np.mean([labelled.identities(make_scene(name, seed)).idf1 for seed in range(3)]) > 70


@pytest.mark.parametrize("slices", [1, None])
def test_sixteen_are_found_even_if_refining_is_always_cut_short(scene, slices):
    footage, tracker = scene("circling"), Tracker(346, 260, max_targets=16)
    for packet in np.array_split(footage.events[: footage.ends[300]], 1200 if slices else 300):
        tracker.answer(packet)
        tracker.refine(stop=lambda: bool(slices))
    balls = [Rect.of(boxes[300]) for boxes in (footage.boxes, *footage.others)]
    found = {
        np.argmax(overlaps)
        for track in tracker.tracks
        if max(overlaps := [*map(Rect.of(track.box).overlap, balls)]) > 0.5
    }
    assert len(found) == len(tracker.tracks) >= 15


def test_a_picked_target_that_stays_lost_gives_way_and_a_given_one_does_not(scene):
    footage = scene("newcomer")
    events = footage.events.copy()
    events["t"] *= 8  # the newcomer comes a second after the target has left
    for given, last in (False, (2, State.TRACKING)), (True, (1, State.LOST)):
        tracker = Tracker(346, 260, auto_select=not given)
        if given:
            tracker.update(events[: footage.ends[30]])
            tracker.set_target(footage.boxes[30])
            tracker.auto_select = True
        tracks = tracker.update(events[footage.ends[30] * given :])
        assert footage.visible[-1] < HIDDEN_BELOW and (tracker.track.id, tracker.track.state) == last
        assert [track.state for track in tracks if track.id == 1][-1] == State.LOST


def test_sweeps_thin_out_while_nothing_is_new_and_a_newcomer_is_still_found(monkeypatch):
    events, swept_us, sweep = Orbit(2 * SIDE, SIDE, discs=2).events(0, 2400), [], Proposals.sweep
    tracker = Tracker(2 * SIDE, SIDE, max_targets=4)
    monkeypatch.setattr(Proposals, "sweep", lambda *call: swept_us.append(tracker._answered[1]) or sweep(*call))
    tracks = tracker.update(events[(events["x"] < SIDE) | (events["t"] > 2_000_000)])
    early, _, late = np.histogram(swept_us, [0, 500_000, 1_500_000, 2_000_000])[0]
    assert late < early / 2
    assert 2_000_000 < min(track.t for track in tracks if track.id == 2) < 2_150_000


def test_a_cleared_tracker_stays_idle(scene):
    footage = scene("growth")
    tracker = Tracker(footage.width, footage.height)
    assert tracker.update(footage.events[:30_000])[-1].state == State.TRACKING
    tracker.clear_target()
    assert [track.state for track in tracker.update(footage.events[30_000:])] == [State.LOST]
    assert tracker.track.state == State.IDLE


def test_a_click_finds_the_whole_object():
    overlaps = []
    for footage in (make_scene(name, seed) for name in ("flicker", "shrinking", "bouncing") for seed in range(3)):
        tracker, true = Tracker(346, 260, auto_select=False), Rect.of(footage.boxes[60])
        tracker.update(footage.events[: footage.ends[60]])
        assert tracker.pick(true.x + true.width / 8, true.y) == 1
        overlaps.append(true.overlap(Rect.of(tracker.track.box)))
    assert np.mean(overlaps) > 0.6


def test_a_click_on_nothing_is_lost_until_an_object_comes_there(scene):
    footage, tracker = scene("leaving"), Tracker(346, 260)
    tracker.update(footage.events[: footage.ends[340]])
    target = tracker.pick(*Rect.of(footage.boxes[500])[:2])
    assert {track.state for track in tracker.update(footage.events[footage.ends[340] : footage.ends[440]])} == {
        State.LOST
    }
    tracker.update(footage.events[footage.ends[440] :])
    assert tracker.track.id == target and Rect.of(tracker.track.box).overlap(Rect.of(footage.boxes[-1])) > 0.4


@pytest.mark.parametrize(
    ("point", "cause"), [((400, 5), "outside the 346x260"), ((np.nan, 5), "outside"), (("1", 5), "two numbers")]
)
def test_an_impossible_click_is_refused(point, cause):
    with pytest.raises(InputError, match=cause):
        Tracker(346, 260).pick(*point)


@pytest.mark.parametrize("name", ["noisy_corner", "lamp", "dim_light"])
def test_a_click_on_noise_is_never_current(name):
    events, tracker = labelled.without_its_target(name, 0), Tracker(346, 260)
    tracker.update(events[: len(events) // 10])
    tracker.pick(340, 130)
    assert not any(track.state.has_target for track in [tracker.track, *tracker.update(events[len(events) // 10 :])])
