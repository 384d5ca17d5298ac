"""A target that keeps to its prediction gets fewer passes, but no change goes unnoticed for long."""

from dataclasses import replace

import labelled
import numpy as np
import pytest
from orbit import SIDE, Orbit, box_at

from sftrack_ros import State, Tracker
from sftrack_ros.core.rect import Rect
from sftrack_ros.events.array import make_events
from sftrack_ros.tracking.parameters import Parameters

USUAL = Parameters()


@pytest.fixture(scope="module")
def orbit():
    return Orbit()


def following(orbit, until_ms, parameters=USUAL):
    tracker = Tracker(SIDE, SIDE, auto_select=False, parameters=parameters)
    tracker.update(orbit.events(0, 20))
    tracker.set_target(box_at(20))
    return tracker, tracker.update(orbit.events(20, until_ms))


def just_after_a_pass(orbit, ms):
    tracker, _ = following(orbit, ms)
    target = tracker._targets[0]
    passes = target.filter.passes
    while target.filter.passes == passes or not target.view.is_calm:
        passes, ms = target.filter.passes, ms + 1
        tracker.answer(orbit.events(ms - 1, ms))
        tracker.refine()
    return tracker, target, ms


def ms_until_the_next_pass(tracker, target, ms, events_a_ms):
    rng, passes = np.random.default_rng(0), target.filter.passes
    for waited_ms in range(1, 100):
        times = np.sort(rng.integers(1000, size=events_a_ms)) + 1000 * (ms + waited_ms - 1)
        tracker.answer(make_events(times, *rng.integers([[SIDE], [SIDE], [2]], size=(3, events_a_ms))))
        tracker.refine()
        if target.filter.passes > passes:
            return waited_ms


def test_a_smooth_path_needs_under_half_the_passes_for_as_good_a_box(orbit):
    passes, overlaps = [], []
    for parameters in USUAL, replace(USUAL, calm_error=(0, 0)):
        tracker, tracks = following(orbit, 1000, parameters)
        passes.append(tracker._targets[0].filter.passes)
        overlaps.append(np.mean([Rect.of(each.box).overlap(Rect.of(box_at(each.t / 1000))) for each in tracks]))
        assert tracks[-1].state == State.TRACKING
    assert passes[0] < passes[1] / 2 and overlaps[0] > overlaps[1] - 0.03


@pytest.mark.parametrize("ms", [200, 330, 460])
def test_a_cut_to_other_events_is_looked_at_within_a_few_packets(orbit, ms):
    assert ms_until_the_next_pass(*just_after_a_pass(orbit, ms), events_a_ms=3000) <= 8


@pytest.mark.parametrize("ms", [200, 330, 460])
def test_a_target_that_falls_quiet_is_looked_at_as_soon_as_one_that_goes_on(orbit, ms):
    assert ms_until_the_next_pass(*just_after_a_pass(orbit, ms), events_a_ms=2) <= USUAL.calm_us / 1000 + 2


def test_a_target_that_slides_behind_a_wall_is_seldom_left_standing_there():
    false_shares = [clip.evaluated().false_share for clip in labelled.scenes(["occlusion"], range(8))]
    assert np.median(false_shares) < 7 and np.sum(np.greater(false_shares, 20)) <= 1
