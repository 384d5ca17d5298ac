"""Shedding and corrupt bytes, without DDS between, so that the backlog is exactly what the test makes it."""

import time

import numpy as np
import pytest
import samples
from orbit import FIRST_BOX, SIDE, Orbit

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.events.array import make_events
from sftrack_ros.events.messages import Message, parse_array, parse_packet
from sftrack_ros.live import wire
from sftrack_ros.live.arrivals import Arrival
from sftrack_ros.live.choices import Choices
from sftrack_ros.live.pipeline import MAX_BACKLOG_BYTES, MAX_TURNS_BEHIND, Pipeline
from sftrack_ros.live.shared_events import CAPACITY, SIZE, SharedEvents
from sftrack_ros.tracking.tracker import Tracker

FRESH_NS, OLD_NS = -60 * 10**9, 10**9  # how long a packet has waited; fresh ones stay so on a busy machine


class Bench:
    def __init__(self):
        self.orbit, self.answers, self.ms = Orbit(), [], 0
        settings = {"initial_box": FIRST_BOX, "auto_select": False}
        tracker = Tracker(SIDE, SIDE)
        self.pipeline = Pipeline(tracker, Choices(tracker, settings), self, lambda events: None)

    def publish_track(self, track, stamp_ns, frame_id):
        assert wire.pack_track(stamp_ns, frame_id, track)

    def publish_rest(self, answer):
        self.answers.append(answer)

    def __getattr__(self, count):
        return dict(self.pipeline.totals())[count]

    def backlog(self, count, waited_ns, padding=b""):
        """Returns how many answers those packets got."""
        arrivals, answered = [], len(self.answers)
        for _ in range(count):
            self.ms += 1
            payload, self.newest_us = self.orbit.evt3(self.ms - 1, self.ms)
            message = Message(self.ms * 10**6, "", SIDE, SIDE, self.ms, 0, "evt3", payload + padding)
            arrivals.append(Arrival(message, time.time_ns() - waited_ns))
        self.pipeline.process(arrivals, lambda message: message)
        self.pipeline.tracker.refine()
        assert self.answers[-1].track.t == self.newest_us
        return len(self.answers) - answered


@pytest.fixture
def bench():
    return Bench()


def test_a_short_backlog_is_answered_in_full_unless_it_persists(bench):
    answers = [bench.backlog(5, FRESH_NS) for _ in range(MAX_TURNS_BEHIND + 2)]
    assert answers == [5] * MAX_TURNS_BEHIND + [1, 1]
    assert (bench.backlog(1, FRESH_NS), bench.backlog(5, FRESH_NS)) == (1, 5)


def test_old_packets_share_one_answer_and_keep_their_events(bench):
    assert bench.backlog(50, OLD_NS) == 1
    assert bench.shed_packets == 49
    assert bench.events == len(bench.orbit.events(0, 50))


def test_a_flood_is_skipped_unread_and_not_called_lost(bench):
    bench.backlog(1, FRESH_NS)
    assert bench.backlog(30, OLD_NS, padding=b"\x00\xe0" * (MAX_BACKLOG_BYTES // 5)) == 1
    assert bench.events + bench.shed_events == len(bench.orbit.events(0, 1)) + len(bench.orbit.events(29, 31))
    assert (bench.shed_packets, bench.lost_packets) == (29, 0)


def test_a_target_of_unknown_speed_is_not_left_standing_when_packets_are_skipped(bench):
    bench.backlog(1, FRESH_NS)
    bench.backlog(120, OLD_NS, padding=b"\x00\xe0" * (MAX_BACKLOG_BYTES // 5))
    assert bench.answers[-1].track.state == State.LOST


@pytest.mark.parametrize("seed", range(3))
def test_each_packet_is_answered_or_counted_as_shed(bench, seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        padding = b"\x00\xe0" * int(rng.choice([0, 100_000]))
        bench.backlog(int(rng.geometric(0.3)), int(rng.choice([FRESH_NS, OLD_NS])), padding)
    assert len(bench.answers) + bench.shed_packets == bench.packets == bench.ms


def test_another_publisher_restarts_the_stream_even_if_its_numbers_go_on(bench):
    bench.backlog(20, FRESH_NS)
    bench.ms += 3
    bench.backlog(1, FRESH_NS)
    packets = [Message(ms * 10**6, "", SIDE, SIDE, ms, 0, "evt3", bench.orbit.evt3(ms - 1, ms)[0]) for ms in (25, 26)]
    bench.pipeline.process(
        [Arrival(packets[0], time.time_ns()), Arrival(packets[1], time.time_ns(), True)], lambda each: each
    )
    assert (bench.restarts, bench.lost_packets, len(bench.answers) + bench.shed_packets) == (1, 3, 23)
    assert bench.answers[-1].track.id == bench.answers[0].track.id + 1


def test_the_overlay_reads_the_newest_events_however_they_were_added():
    rng, total, read = np.random.default_rng(0), 0, 0
    memory = bytearray(SIZE)
    writer, reader = SharedEvents(memory), SharedEvents(memory)
    for count in rng.choice([0, 1, 999, CAPACITY - 1, CAPACITY, 2 * CAPACITY + 3], 30).tolist():
        writer.add(make_events(np.arange(total, total + count), 1, 2, 1))
        times, read, total = reader.between(read, writer.added)["t"], writer.added, total + count
        assert np.array_equal(times, np.arange(total - min(count, CAPACITY), total))


@pytest.mark.parametrize("encoding", ["evt3", "libcaer", "libcaer_cmp", "mono", "array"])
def test_any_bytes_give_sound_answers_and_rising_stamps(bench, encoding):
    rng, parse = np.random.default_rng(0), parse_array if encoding == "array" else parse_packet
    messages = samples.messages_of(bench.orbit.events(0, 600), encoding, 2000, size=(SIDE, SIDE))
    while messages:
        backlog = [bytearray(messages.pop(0)) for _ in range(min(rng.geometric(0.5), len(messages)))]
        for data in backlog:
            for at in rng.integers(rng.choice([70, len(data)]), size=rng.choice([0, 0, 1, 3, 300])):
                data[at] = rng.integers(256)
        bench.pipeline.process([Arrival(bytes(data), time.time_ns()) for data in backlog], parse)
        bench.pipeline.tracker.refine()
    assert len(bench.answers) > 100
    assert (np.diff([answer.stamp_ns for answer in bench.answers]) > 0).all()
    for track, tracks, stamp_ns, frame_id, size in bench.answers:
        assert np.isfinite([*track.box, *track.velocity]).all() and max(track.box[2:]) <= 2 * max(*size, SIDE)
        assert wire.pack_targets(stamp_ns, frame_id, track.t, tracks)


def test_several_targets_share_the_time_while_packets_wait_and_are_still_followed(monkeypatch):
    orbit, tracker, calls = Orbit(2 * SIDE, 2 * SIDE, discs=4), Tracker(2 * SIDE, 2 * SIDE, max_targets=4), []
    run, tracker.auto_select = tracker._model.run, False
    monkeypatch.setattr(
        tracker._model, "run", lambda name, batch: calls.extend([name] * len(batch)) or run(name, batch)
    )
    for ms in range(0, 400, 4):
        if ms == 20:
            ids = [tracker.add_target(box) for box in orbit.boxes_at(ms)]
        tracker.answer(orbit.events(ms, ms + 4))
        tracker.refine(stop=lambda: True)
    assert calls.count("accumulate") < 120  # one for each answer, not four
    assert [track.id for track in tracker.tracks if track.state.has_target] == ids
    for track, box in zip(tracker.tracks, orbit.boxes_at(400), strict=True):
        assert Rect.of(track.box).overlap(Rect.of(box)) > 0.4
