"""After each fault of the stream, the real node is on the target again within 200 ms of good events."""

import signal
import time
from itertools import pairwise

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from benchmarks.orbit import SIDE, box_at
from benchmarks.rig import WRAP_US, pack_packet
from sftrack_ros.events.array import EVENT, make_events
from sftrack_ros.tracking.track import State

HOUR_US = 3600 * 10**6


def lose_packets(camera):
    for _ in range(5):
        camera.packet()


def repeat_packets(camera):
    packets = [camera.packet() for _ in range(8)]
    camera.send(*packets, packets[-1], *packets[2:])


def reorder_packets(camera):
    packets = [camera.packet() for _ in range(6)]
    camera.send(*(packets[index] for index in (1, 0, 2, 5, 3, 4)))


def step_back(camera):
    camera.origin_us -= 7000


def leap_ahead(camera):
    camera.origin_us += 5_000_000 if camera.encoding == "evt3" else HOUR_US


def stray_from_the_future(camera):
    camera.origin_us += 5_000_000
    camera.send(camera.packet())
    camera.origin_us -= 5_000_000


def stray_from_the_past(camera):
    camera.origin_us -= 900_000
    camera.send(camera.packet())
    camera.origin_us += 900_000


def stray_seq(camera):
    camera.seq += 10**12
    camera.send(camera.packet())
    camera.seq -= 10**12


def stray_size(camera):
    for camera.size in ((640, 480), (0, 0), (2**32 - 1, 2**32 - 1), (SIDE, SIDE)):
        camera.send(camera.packet())


def random_payloads(camera):
    rng = np.random.default_rng(1)
    for length in (1, 7, 64, 1001, 4096, 50_000):
        camera.seq += 1
        camera.send(pack_packet(rng.bytes(length), camera.seq, camera.size, encoding=camera.encoding))


def cut_messages(camera):
    packet = camera.packet()
    camera.send(packet[:12], packet[:40], packet[:-100])


def add_events(camera, make):
    def alter(events):
        both = np.concatenate([events, make(events["t"][0])], dtype=EVENT)
        return both[np.argsort(both["t"], kind="stable")]

    camera.alter = alter


def hot_pixels(camera):
    x, y = np.tile(np.random.default_rng(2).integers(SIDE, size=(2, 12)), 40)
    add_events(camera, lambda t: make_events(t + np.arange(len(x)) * 8, x, y, 1))


def flicker(camera):
    y, x = np.indices((24, 24)).reshape(2, -1) + (SIDE - 24) // 2
    add_events(camera, lambda t: make_events(t + np.arange(len(x)) * 5, x, y, camera.ms // 4 % 2))


ANY_TYPE = [lose_packets, repeat_packets, reorder_packets, step_back, leap_ahead]
ANY_TYPE += [stray_from_the_future, stray_from_the_past, stray_size, cut_messages]
FAULTS = [(fault, "evt3") for fault in (*ANY_TYPE, stray_seq, random_payloads, hot_pixels, flicker)]
FAULTS += [(fault, "array") for fault in ANY_TYPE]
FAULTS += [(random_payloads, encoding) for encoding in ("libcaer", "libcaer_cmp", "mono")]


def assert_stamps_rise(replies):
    assert all(before.stamp_ns < after.stamp_ns for before, after in pairwise(replies))


@pytest.mark.parametrize(("fault", "encoding"), FAULTS, ids=lambda each: getattr(each, "__name__", each))
def test_the_target_is_kept(live, fault, encoding):
    camera = live.camera(encoding, origin_us=1_000_000)
    before = camera.play(120)
    fault(camera)
    assert camera.follows()
    assert camera.rig.replies[-1].id == before.id
    assert "restarted" not in live.log
    assert_stamps_rise(camera.rig.replies)


@pytest.mark.parametrize("lost", [0, 5])
def test_time_runs_on_over_the_wrap_of_evt3(live, lost):
    camera = live.camera(origin_us=WRAP_US - 50_000)
    before = camera.play(40)
    for _ in range(lost):
        camera.packet()
    assert camera.follows()
    assert camera.rig.replies[-1].t - before.t == pytest.approx((camera.ms - 40) * 1000, abs=1000)


def test_faults_are_counted_and_named(live):
    camera = live.camera()
    camera.play(20)
    lose_packets(camera)
    packet = camera.packet()
    camera.send(packet, packet)
    camera.send(pack_packet(b"\x00\x10" * 3, camera.seq + 1, camera.size))
    camera.send(pack_packet(b"", camera.seq + 2, camera.size, encoding="evt9"))
    camera.seq += 2
    assert camera.follows(40)
    report = live.diagnostics(lambda values: values["bad_packets"] == 1)
    assert report["lost_packets"] >= 5
    assert (report["dropped_packets"], report["unknown_words"]) == (1, 3)
    assert "unknown encoding 'evt9'; sftrack reads evt3, libcaer" in live.log


def loop_the_bag(camera):
    """Seq, time and the recorded stamps all fall back."""
    began_ns = time.time_ns() - 2 * 10**9
    camera.ms, camera.seq, camera.stamp = 0, 1000, lambda: began_ns + camera.ms * 10**6


def restart_the_driver(camera):
    camera.ms, camera.seq, camera.origin_us = 0, 0, 0


def reset_the_sensor_clock(camera):
    camera.ms, camera.origin_us = 0, 0


def change_the_sensor(camera):
    camera.origin_us += camera.ms * 1000
    camera.ms, camera.size = 0, (346, 260)


@pytest.mark.parametrize("encoding", ["evt3", "array"])
@pytest.mark.parametrize("restart", [loop_the_bag, restart_the_driver, reset_the_sensor_clock, change_the_sensor])
def test_a_restart_begins_again_from_the_initial_box(live, restart, encoding):
    camera = live.camera(encoding, origin_us=3_000_000)
    before = camera.play(240)
    restart(camera)
    assert camera.follows()
    assert camera.rig.replies[-1].id == before.id + 1
    assert live.log.count("restarted") == 1
    assert_stamps_rise(camera.rig.replies)


def test_a_requested_target_is_searched_for_after_a_restart(live):
    live.set(initial_box=[0, 0, 0, 0], auto_select=False)
    camera = live.camera()
    camera.play(60)
    chosen = live.set_target(box_at(camera.ms))
    assert camera.follows()
    restart_the_driver(camera)
    assert camera.follows()
    assert camera.rig.replies[-1].id == chosen.id


def test_the_encoding_may_change_in_mid_stream(live):
    camera = live.camera()
    for camera.encoding in ("evt3", "libcaer", "libcaer_cmp", "mono", "evt3"):
        assert camera.follows(80)


def test_a_backlog_is_shed_and_reported(live):
    camera = live.camera()
    camera.play(60)
    seen = len(camera.rig.replies)
    live.node.process.send_signal(signal.SIGSTOP)
    for _ in range(100):
        camera.rig.publisher.publish(camera.packet(1))
    live.node.process.send_signal(signal.SIGCONT)
    assert camera.follows()
    report = live.diagnostics(lambda values: values["packets"] + values["lost_packets"] > 165)
    assert len(camera.rig.replies) - seen + report["shed_packets"] + report["lost_packets"] >= 150


def test_packets_without_events_mean_rest_not_silence(live):
    camera = live.camera()
    moving = camera.play(100)
    camera.rig.wait_until(lambda: camera.send(camera.packet(0)) or camera.rig.replies[-1].state == State.STILL, 20)
    assert camera.rig.replies[-1].box == pytest.approx(moving.box, abs=2)
    assert camera.follows()
