"""Floors well under the measured figures: they catch a broken tracker, not a point of SR."""

from dataclasses import replace

import labelled
import numpy as np
import pytest
from orbit import LAP_MS, SIDE, Orbit, box_at

from sftrack_ros import State, Tracker
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.events.array import make_events
from sftrack_ros.simulation.scenes import make_scene
from sftrack_ros.simulation.stage import HIDDEN_BELOW


def scored(footage, mode="fast"):
    return evaluate(Tracker(footage.width, footage.height, mode), [footage.events], footage.labels)


def targeted(footage):
    """A tracker at the first label, and the events after it."""
    start, *box = footage.labels[0]
    before, after = np.split(footage.events, [footage.events["t"].searchsorted(footage.events["t"][0] + start * 1e6)])
    tracker = Tracker(footage.width, footage.height, auto_select=False)
    tracker.update(before)
    tracker.set_target(box)
    return tracker, after


def final_overlap(track, footage):
    return overlap(np.array([track.box]), footage.boxes[-1:])[0]


def return_delays_ms(evaluation, visible):
    """For each absence, from when half of the target shows again until a box overlaps it by half."""
    times, found = evaluation.labels[:, 0], evaluation.comparisons[:, 0] > 0.5
    telling = np.flatnonzero((visible < HIDDEN_BELOW) | (visible > 0.5))
    for back in telling[1:][np.diff((visible[telling] > 0.5).astype(int)) > 0]:
        yield 1e3 * (times[back + found[back:].argmax()] - times[back]) if found[back:].any() else np.inf


@pytest.mark.parametrize("mode", ["fast", "hybrid", "slow"])
def test_real_recordings(shared, mode):
    scores = [clip.evaluated(mode).score.sr for clip in labelled.recordings(shared / "clips")]
    assert len(scores) == 5 and np.mean(scores) > 74 and min(scores) > 50


@pytest.mark.parametrize("name", ["demo", "growth", "shrinking", "flicker", "tiny_ball", "large_object"])
def test_simulated_scenes(scene, name):
    assert scored(scene(name)).score.sr > 68


def test_a_resting_target_is_held_and_followed_when_it_moves(scene):
    evaluation = scored(scene("rest"))
    times, overlaps = evaluation.labels[:, 0], evaluation.comparisons[:, 0]
    resting = (times > 2.8) & (times < 11.8)
    states = [evaluation.held[i].state for i in np.flatnonzero(resting)]
    assert states.count(State.STILL) > 0.9 * len(states) and State.LOST not in states
    assert overlaps[resting].min() > 0.7 and overlaps[-1] > 0.7


def test_a_target_that_is_away_is_mostly_lost_and_found_again():
    lost, found = [], []
    for footage in (make_scene(name, seed) for name in ("occlusion", "leaving") for seed in range(5)):
        evaluation = scored(footage, "hybrid")
        lost.append(evaluation.details()["lost_when_absent"])
        found.append(max(return_delays_ms(evaluation, footage.visible[footage.label_frames])) <= 100)
        assert {track.id for track in evaluation.held} == {1}
    assert np.mean(lost) > 70 and np.mean(found) >= 0.5


@pytest.mark.parametrize("name", ["passer", "newcomer", "creeping", "bouncing"])
def test_traps_give_few_false_boxes(name):
    evaluations = [clip.evaluated() for clip in labelled.scenes([name], range(5))]
    sr, false = np.mean([(each.score.sr, each.false_share) for each in evaluations], 0)
    assert sr > 50 and false < 8


def test_real_drones_are_held(shared):
    clips = list(labelled.recordings(shared / "drones"))[::3]
    held, false = np.mean([labelled.held_and_false(clip.evaluated()) for clip in clips], 0)
    assert held > 70 and false < 12


@pytest.mark.parametrize(
    ("name", "seed", "packet_us", "loss"),
    [
        ("growth", 0, 1000, 0.04),
        ("growth", 0, 10_000, 0.08),
        ("tiny_ball", 0, 33_000, 0.1),  # it crosses many boxes in a packet
        ("dim_light", 102, 4000, 0.15),  # it slips away at a sharp turn, and must not pass for still
    ],
)
def test_live_answers_are_nearly_as_good_as_offline_ones(scene, name, seed, packet_us, loss):
    footage = scene(name, seed)
    tracker, events = targeted(footage)
    tracks, cuts = [tracker.track], np.arange(tracker.track.t + packet_us, events["t"][-1], packet_us)
    for packet in np.split(events, events["t"].searchsorted(cuts)):
        tracks.append(tracker.answer(packet))
        tracker.refine()
    truth = footage.boxes[footage.times_us.searchsorted([track.t for track in tracks])]
    offline = scored(footage).comparisons[:, 0].mean()
    assert overlap(np.array([track.box for track in tracks]), truth).mean() > offline - loss


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("name", "gap_ms"), [("shape_change", 250), ("camera_motion", 80), ("tiny_ball", 20)])
def test_after_lost_packets_no_old_box_is_vouched_for_and_the_target_is_found(scene, name, gap_ms, live):
    footage = scene(name)
    tracker, events = targeted(footage)
    tracker.update(events[events["t"] < 100_000])
    resumed_us = 100_000 + 1000 * gap_ms
    tracks = []
    for start_us in range(resumed_us, min(resumed_us + 200_000, events["t"][-1]), 2000):
        packet = events[slice(*events["t"].searchsorted([start_us, start_us + 2000]))]
        tracker.answer(packet) if live else tracker.update(packet)
        tracks.append(tracker.track)
        tracker.refine()
    truth = footage.boxes[footage.times_us.searchsorted([track.t for track in tracks])]
    overlaps = overlap(np.array([track.box for track in tracks]), truth)
    assert overlaps[[track.state.has_target for track in tracks]].min() > 0.2
    assert tracks[-1].state == State.TRACKING and overlaps[-1] > 0.5


@pytest.mark.parametrize("before", ["resting", "just found again"])
def test_a_target_that_seemed_slow_is_not_vouched_for_where_it_was_before_a_gap(before):
    orbit, tracker, rng = Orbit(), Tracker(SIDE, SIDE, auto_select=False), np.random.default_rng(0)
    tracker.answer(orbit.events(0, 20))
    tracker.set_target(box_at(20))
    tracker.update(orbit.events(20, 100))
    noise = rng.integers([100_000, 0, 0, 0], [(LAP_MS + 100) * 1000, SIDE, SIDE, 2], (8000, 4))
    tracker.update(make_events(*noise[noise[:, 0].argsort()].T))  # it rests for a lap
    resumed_ms = LAP_MS + 356
    if before == "resting":
        assert tracker.track.state == State.STILL
    else:
        tracker._targets[0].filter.lose(tracker.track.t)
        resumed_ms = LAP_MS + 100
        while tracker.answer(orbit.events(resumed_ms, resumed_ms + 1)).state != State.TRACKING:
            tracker.refine()
            resumed_ms += 1
        resumed_ms += 100
    for ms in range(resumed_ms, resumed_ms + 100):
        track = tracker.answer(orbit.events(ms, ms + 1))
        assert not track.state.has_target or overlap(np.array([track.box]), np.array([box_at(ms)]))[0] > 0.2
        tracker.refine()


def test_the_silences_of_a_coarse_clock_are_no_gaps(scene):
    footage = scene("flicker")
    events = footage.events.copy()
    events["t"] += -events["t"] % 20_000
    tracker, events = targeted(replace(footage, events=events))
    tracks = tracker.update(events)
    assert (
        State.LOST not in {track.state for track in tracks} and final_overlap(tracker.answer(events[:0]), footage) > 0.6
    )


def test_a_target_that_stops_dead_in_a_silent_scene_is_still(scene):
    footage = scene("growth")
    tracker, events = targeted(footage)
    box = tracker.update(events[events["t"] < 300_000])[-1].box
    tracker.update(make_events(np.arange(1, 200) * 500_000, np.arange(1, 200), 3, 1))
    assert tracker.track.state == State.STILL and tracker.track.box == pytest.approx(box, abs=1.5)


def test_a_kept_target_is_found_after_a_restart(scene):
    footage = scene("flicker")
    tracker, events = targeted(footage)
    tracker.update(events[:20_000])
    tracker.restart(footage.width, footage.height, keep_target=True)
    assert tracker.track.state == State.LOST
    last = tracker.update(events[events["t"] > 400_000])[-1]
    assert (last.id, last.state) == (1, State.TRACKING) and final_overlap(last, footage) > 0.6


def test_a_box_from_the_past_is_brought_up_to_date(scene):
    footage = scene("shrinking")
    tracker = Tracker(footage.width, footage.height, auto_select=False)
    tracker.update(footage.events)
    tracker.set_target(footage.boxes[-100], footage.times_us[-100])
    assert final_overlap(tracker.track, footage) > 0.6


def test_velocity_is_the_targets(scene):
    footage = scene("tiny_ball")
    held, centres = scored(footage).held, footage.boxes[:, :2] + footage.boxes[:, 2:] / 2
    truth = np.gradient(centres, footage.times_us / 1e6, axis=0)[footage.label_frames]
    errors = np.linalg.norm([track.velocity for track in held] - truth, axis=1) / np.linalg.norm(truth, axis=1)
    assert np.median(errors) < 0.2


def test_a_lost_mover_is_seldom_found_in_the_moving_backdrop():
    overlaps = []
    for footage in (make_scene("flying_ball", seed) for seed in range(6)):
        tracker, events = targeted(footage)
        tracker.update(events[events["t"] < 400_000])
        tracker.restart(footage.width, footage.height, keep_target=True)
        current = [track for track in tracker.update(events[events["t"] > 700_000]) if track.state.has_target]
        truth = footage.boxes[footage.times_us.searchsorted([track.t for track in current])]
        overlaps += overlap(np.reshape([track.box for track in current], (-1, 4)), truth).tolist()
    assert len(overlaps) > 300 and np.mean(np.less(overlaps, 0.1)) < 0.35
