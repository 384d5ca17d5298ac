import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.recordings.writer import write_raw

PLAY = [sys.executable, "-m", "sftrack_ros", "play"]


def record(path, count, duration_us):
    random = np.random.default_rng(0)
    times = np.linspace(0, duration_us, count).astype(int)
    events = make_events(times, *(random.integers(0, limit, count) for limit in (1280, 720, 2)))
    write_raw(path, 1280, 720, [events])
    return events


@pytest.fixture
def play(ros):
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([*PLAY, *arguments], stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(process.communicate()[1])


def subscribe(probe, topic="/event_camera/events"):
    from event_camera_msgs.msg import EventPacket
    from rclpy.qos import QoSProfile, ReliabilityPolicy

    return probe.collect(EventPacket, topic, QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT))


def test_a_late_subscriber_gets_every_event_of_megabyte_packets(play, probe, tmp_path):
    events = record(tmp_path / "flood.raw", 2_000_000, 80_000)
    player = play(tmp_path / "flood.raw", "--packet-ms", "10", "--rate", "0.1", "--frame-id", "left")
    assert any("waiting for" in line for line in player.stderr)

    packets = subscribe(probe)
    probe.wait_until(lambda: player.poll() is not None)
    probe.wait_until(lambda: len(packets) == 9, 5)

    assert player.returncode == 0
    assert [packet.seq for packet in packets] == list(range(9))
    assert {(p.width, p.height, p.encoding, p.header.frame_id) for p in packets} == {(1280, 720, "evt3", "left")}
    assert min(len(packet.events) for packet in packets[1:]) > 900_000
    decoder = make_decoder("evt3", 1280, 720)
    assert np.array_equal(np.concatenate([decoder.decode(bytes(p.events), 0).copy() for p in packets]), events)
    stamps = [packet.header.stamp.sec + packet.header.stamp.nanosec / 1e9 for packet in packets]
    assert stamps[-1] - stamps[0] > 0.6  # 0.8 s of playing


def test_a_loop_begins_again_until_ctrl_c(play, probe, tmp_path):
    record(tmp_path / "short.raw", 100, 40_000)
    packets = subscribe(probe, "/other")
    player = play(tmp_path / "short.raw", "--loop", "--to", "other", "--packet-ms", "10")
    probe.wait_until(lambda: [packet.seq for packet in packets].count(4) == 2)

    player.send_signal(signal.SIGINT)
    assert player.wait(30) == 130
    assert "Traceback" not in player.stderr.read()
    assert max(packet.seq for packet in packets) == 4


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["missing.raw"], "missing.raw"),
        (["short.raw", "--rate", "nan"], "--rate cannot be nan"),
        (["short.raw", "--to", "no spaces"], "not a valid ROS topic"),
    ],
)
def test_bad_input_gets_one_line(ros, tmp_path, arguments, cause):
    record(tmp_path / "short.raw", 100, 40_000)
    result = subprocess.run([*PLAY, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_the_recordings_clock_waits_for_a_player_that_is_held_up(probe):
    from sftrack_ros.live.player_packets import Packet
    from sftrack_ros.ros.player import MAX_LAG_S, Player

    player = Player(probe.node, "events", 320, 240)
    for packet, _ in player.play(Packet(end_us, None, b"", False) for end_us in (0, 1000, 2000)):
        time.sleep(0.1)
        assert player.now_us() == packet.end_us + MAX_LAG_S * 1e6
