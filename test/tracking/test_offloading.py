"""Packets are answered while a network runs."""

from collections import deque

import numpy as np
import pytest
from orbit import SIDE, Orbit, box_at

from sftrack_ros import State, Tracker
from sftrack_ros.core.rect import Rect


@pytest.fixture(scope="module")
def orbit():
    return Orbit(2 * SIDE, SIDE, discs=2)


def started(orbit, until_ms=200, **options):
    tracker = Tracker(2 * SIDE, SIDE, **{"auto_select": False} | options)
    tracker.answer(orbit.events(0, 20))
    tracker.set_target(orbit.boxes_at(20)[0])
    for ms in range(20, until_ms):
        tracker.answer(orbit.events(ms, ms + 1))
        tracker.refine()
    return tracker


def until_a_pass_is_due(tracker, orbit, ms=200):
    while not tracker._targets[0].urgency:
        tracker.answer(orbit.events(ms, ms + 1))
        ms += 1
    return ms


def test_a_pass_gives_the_same_whether_the_next_packets_come_during_it_or_after(orbit):
    during, after = started(orbit), started(orbit)
    ms, _ = until_a_pass_is_due(during, orbit), until_a_pass_is_due(after, orbit)
    packets = deque([orbit.events(ms, ms + 1), orbit.events(ms + 1, ms + 2)])

    after.refine(stop=lambda: True)
    for packet in packets:
        after.answer(packet)

    def offload(job):
        while packets:
            assert during.answer(packets[0]).t == packets.popleft()["t"][-1]
        return job()

    during.refine(stop=lambda: True, offload=offload)
    assert not packets and during.track == after.track
    assert during._targets[0].view.activity == after._targets[0].view.activity
    assert np.array_equal(*(each._targets[0].view.window.since() for each in (during, after)))


def test_a_template_is_cut_as_of_its_pass_however_late(orbit):
    prompt, late = started(orbit, 20), started(orbit, 20)
    for tracker in prompt, late:
        until_a_pass_is_due(tracker, orbit, 20)
        tracker.refine(stop=lambda: True)
    late._targets[0].view.feed(late._history.count - 500, late._history.count)
    assert np.array_equal(*(each._targets[0].view._image() for each in (prompt, late)))


def test_an_answer_waits_for_the_pass_only_if_the_target_would_get_away(orbit):
    tracker, allowed = started(orbit), []
    now_us = 1000 * until_a_pass_is_due(tracker, orbit)

    def offload(job):
        allowed.append([tracker.can_answer(now_us + ahead_us) for ahead_us in (1000, 30_000)])
        return job()

    tracker.refine(stop=lambda: True, offload=offload)
    assert allowed[0] == [True, False] and tracker.can_answer(now_us + 10**6)


@pytest.mark.parametrize("cause", ["restart", "gap"])
def test_a_pass_from_before_a_break_does_not_bring_the_target_back(orbit, cause):
    tracker = started(orbit)
    ms = until_a_pass_is_due(tracker, orbit)
    packets = [orbit.events(ms + 150, ms + 152)]

    def offload(job):
        while packets:
            if cause == "restart":
                tracker.restart(2 * SIDE, SIDE, keep_target=True)
            tracker.answer(packets.pop())
        return job()

    tracker.refine(stop=lambda: True, offload=offload)
    assert not packets and tracker.track.state == State.LOST


def test_an_error_meanwhile_leaves_the_tracker_whole(orbit):
    tracker = started(orbit)
    ms = until_a_pass_is_due(tracker, orbit)
    with pytest.raises(ZeroDivisionError):
        tracker.refine(offload=lambda job: 1 / 0)
    assert Rect.of(tracker.answer(orbit.events(ms, ms + 100)).box).overlap(Rect.of(box_at(ms + 100))) > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_targets_are_followed_and_found_however_packets_and_networks_interleave(orbit, seed):
    rng, tracker = np.random.default_rng(seed), started(orbit, 21, max_targets=2, auto_select=True)
    packets, overlaps = deque(orbit.events(ms, ms + 1) for ms in range(21, 700)), []

    def answer():
        track = tracker.answer(packets.popleft())
        overlaps.append(Rect.of(track.box).overlap(Rect.of(box_at(track.t / 1000))))

    def offload(job):
        for _ in range(rng.integers(4)):
            if packets and tracker.can_answer(packets[0]["t"][-1]):
                answer()
        return job()

    while packets:
        answer()
        tracker.refine(stop=lambda: rng.random() < 0.5, offload=offload)
    assert min(overlaps) > 0.5
    for track, box in zip(tracker.tracks, orbit.boxes_at(700), strict=True):
        assert track.state == State.TRACKING and Rect.of(track.box).overlap(Rect.of(box)) > 0.5
