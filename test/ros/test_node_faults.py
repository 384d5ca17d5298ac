"""After each fault of the stream, the real node is on the target again within 200 ms of good events."""

import signal
from itertools import pairwise

import pytest

pytest.importorskip("sftrack.msg")

from faults import ARRAY_FAULTS, FAULTS, RESTARTS, Camera, lose_packets, random_payloads, restart_the_driver
from live_node import LiveNode
from orbit import LAP_MS, box_at
from rig import TRACKER, Rig, pack_packet

from sftrack_ros.core.track import State
from sftrack_ros.events.codecs.evt3_words import WRAP_US

CASES = [(fault, "evt3") for fault in FAULTS] + [(fault, "array") for fault in ARRAY_FAULTS]
CASES += [(random_payloads, encoding) for encoding in ("libcaer", "libcaer_cmp", "mono")]


def assert_stamps_rise(replies):
    assert all(before.stamp_ns < after.stamp_ns for before, after in pairwise(replies))


@pytest.mark.parametrize(("fault", "encoding"), CASES, ids=lambda each: getattr(each, "__name__", each))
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
    assert "unknown encoding 'evt9'; sftrack reads evt3, " in live.log


@pytest.mark.parametrize("encoding", ["evt3", "array"])
@pytest.mark.parametrize("restart", RESTARTS)
def test_a_restart_begins_again_from_the_initial_box(live, restart, encoding):
    camera = live.camera(encoding, origin_us=3_000_000)
    before = camera.play(240)
    restart(camera)
    assert camera.follows()
    assert camera.rig.replies[-1].id == before.id + 1
    assert live.log.count("restarted") == 1
    assert_stamps_rise(camera.rig.replies)


@pytest.mark.parametrize("restart", ["stream", "node"])
def test_after_a_restart_the_initial_box_is_not_current_until_it_is_seen(live, restart):
    camera = live.camera(origin_us=3_000_000)
    before = camera.play(240)
    if restart == "node":
        assert live.change_state("deactivate") and live.change_state("activate")
        camera = live.camera()
    else:
        restart_the_driver(camera)
    camera.ms = LAP_MS // 2  # across the orbit from the initial box
    camera.play(40)
    assert {reply.state for reply in camera.rig.replies if reply.id > before.id} == {State.LOST}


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


def test_each_packet_of_a_burst_is_answered_or_reported(live):
    camera = live.camera()
    camera.play(60)
    seen = len(camera.rig.replies)
    for packet in [camera.packet(1) for _ in range(100)]:
        camera.rig.publisher.publish(packet)
    assert camera.follows()
    report = live.diagnostics(lambda values: values["packets"] + values["lost_packets"] > 165)
    assert len(camera.rig.replies) - seen + report["shed_packets"] + report["lost_packets"] >= 150


@pytest.mark.parametrize("encoding", ["evt3", "array"])
def test_of_two_publishers_one_is_followed_until_it_has_gone(live, encoding):
    """The second differs in nothing but its events: frame, size, numbers and times all run alike."""
    camera = live.camera(encoding)
    before = camera.play(40)
    with Rig(live.probe.node, live.namespace, camera.rig.publisher.msg_type) as rig:
        other = Camera(rig, encoding, origin_us=-128_000)
        other.ms, other.seq = camera.ms + 128, camera.seq

        def both_play():
            for _ in range(10):
                other.send(other.packet())
                camera.send(camera.packet())
            return "several publishers (now /probe, /probe)" in live.log

        rig.wait_until(both_play, 60)
        report = live.diagnostics(lambda values: both_play() and values["ignored_packets"] > 10)
        assert camera.follows(20) and camera.rig.replies[-1].id == before.id
        assert (report["dropped_packets"], report["restarts"]) == (0, 0)

        rig.wait_until(lambda: other.send(other.packet()) or "restarted" in live.log, 60)
        assert other.play(20).t == other.newest_us


def test_packets_that_came_while_the_node_was_held_up_share_an_answer(ros, tmp_path):
    hold = f"""
import os, signal, time
def hold(*_):
    print("held", flush=True)
    while not os.path.exists({str(tmp_path / "go")!r}):
        time.sleep(0.1)
    time.sleep(0.1)
signal.signal(signal.SIGUSR1, hold)
"""
    with LiveNode(tmp_path / "node.log", "/held", program=["-c", hold + TRACKER]) as live:
        camera = live.camera()
        camera.play(40)
        seen = len(camera.rig.replies)
        live.node.process.send_signal(signal.SIGUSR1)
        camera.rig.wait_until(lambda: "held\n" in live.log, 20)
        camera.send(*(camera.packet() for _ in range(25)))
        (tmp_path / "go").touch()
        camera.rig.wait_until(lambda: camera.rig.replies[-1].t == camera.newest_us, 20)
        assert len(camera.rig.replies) - seen == 1


def test_packets_without_events_mean_rest_not_silence(live):
    camera = live.camera()
    moving = camera.play(100)
    camera.rig.wait_until(lambda: camera.send(camera.packet(0)) or camera.rig.replies[-1].state == State.STILL, 20)
    assert camera.rig.replies[-1].box == pytest.approx(moving.box, abs=2)
    assert camera.follows()
