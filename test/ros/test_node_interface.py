"""What a planner sees of the real node."""

import math
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from diagnostic_msgs.msg import DiagnosticStatus
from event_camera_msgs.msg import EventPacket
from faults import change_the_sensor
from geometry_msgs.msg import Vector3Stamped
from live_node import LiveNode, answer_on, nanoseconds
from orbit import FIRST_BOX, SIDE, box_at
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from sftrack.msg import Track
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from sftrack_ros.core.settings import NO_BOX, SETTINGS
from sftrack_ros.core.track import State
from sftrack_ros.drawing.colours import target_colour


@pytest.mark.parametrize("encoding", ["evt3", "libcaer", "libcaer_cmp", "mono", "array"])
def test_each_packet_is_answered_with_the_time_of_its_events(live, encoding):
    camera = live.camera(encoding, origin_us=0 if encoding == "evt3" else time.time_ns() // 1000)
    if encoding == "array":
        camera.stamp = lambda: time.time_ns() // 10**9  # as dv-ros2 sends it
    began_ns = time.time_ns()
    for _ in range(40):
        reply = camera.play(4)
        assert began_ns - 5_000_000 < reply.stamp_ns < time.time_ns()
    assert reply.overlap(camera.ms) > 0.5


def test_detections_and_velocity_agree_with_the_track(live):
    tracks, detections = live.collect(Track, "track"), live.collect(Detection2DArray, "detections")
    camera = live.camera()
    camera.play(100)
    answer_on(live, camera, tracks)
    reply, found = answer_on(live, camera, detections)
    track = live.probe.wait_until(lambda: next((each for each in tracks if nanoseconds(each) == reply.stamp_ns), None))
    (detection,) = found.detections
    assert (found.header.frame_id, detection.id) == ("cam", str(track.id))
    assert detection.bbox.center.position.x == pytest.approx(track.x + track.width / 2, abs=1e-3)
    velocity = np.subtract(box_at(camera.ms), box_at(camera.ms - 1))[:2] * 1000
    assert math.dist((track.vx, track.vy), velocity) < 0.5 * math.hypot(*velocity)


def test_a_silent_camera_is_stale_until_it_speaks(live):
    detections = live.collect(Detection2DArray, "detections")
    camera = live.camera()
    last, _ = answer_on(live, camera, detections)
    live.set(stale_after=SETTINGS["stale_after"].default)
    camera.rig.wait_until(lambda: camera.rig.replies[-1].state == State.STALE, 60)
    live.probe.wait_until(lambda: not detections[-1].detections)
    stale = camera.rig.replies[-1]
    assert (stale.id, stale.box, stale.t) == (last.id, last.box, last.t)
    assert 0 < stale.stamp_ns - last.stamp_ns < 1000
    report = live.diagnostics()
    assert (report["state"], report["level"]) == ("stale", DiagnosticStatus.WARN)
    live.set(stale_after=60)
    assert camera.follows()


def test_diagnostics_give_rate_latency_and_state(live):
    camera = live.camera()
    camera.play(40)
    report = live.diagnostics(lambda values: camera.play(8) and values["event_rate"] > 0)
    assert report["state"] == "tracking"
    assert 0 < float(report["latency_p50_ms"]) <= float(report["latency_p99_ms"])


def test_the_log_names_the_topic_it_waits_on_and_those_that_exist(live):
    live.probe.node.create_publisher(EventPacket, "/elsewhere/events", 1)
    live.probe.wait_until(lambda: "waiting for events" in live.log)
    assert "/shared/events, which nobody publishes; other event topics: /elsewhere/events" in live.log


def test_it_picks_a_moving_object_by_itself(live):
    live.set(initial_box=NO_BOX)
    assert live.camera().follows(300)


def test_set_and_clear_act_on_the_next_packet(live):
    camera = live.camera()
    first = camera.play(60)
    assert live.call(Trigger, "clear_target").success
    assert camera.play(4).state == camera.play(400).state == State.IDLE
    chosen = live.set_target(box_at(camera.ms))
    reply = camera.play(4)
    assert chosen.success and reply.id == chosen.id != first.id
    assert reply.overlap(camera.ms) > 0.5
    live.call(Trigger, "clear_target")
    live.set(auto_select=True)
    assert camera.follows(300)


def test_a_box_drawn_on_an_old_picture_catches_up(live):
    live.set(initial_box=NO_BOX, auto_select=False)
    camera = live.camera()
    old, old_box = camera.play(100), box_at(100)
    camera.play(2500)
    assert live.set_target(old_box, old.stamp_ns).success
    assert camera.follows(20)
    assert "stamp" in live.set_target(old_box, old.stamp_ns - 3600 * 10**9).reason


def test_a_target_may_be_set_before_the_first_packet(live):
    live.set(initial_box=[1, 1, 20, 20])
    chosen = live.set_target(FIRST_BOX)
    camera = live.camera()
    assert camera.follows()
    assert camera.rig.replies[-1].id == chosen.id


def test_a_box_that_may_lie_off_the_sensor_is_refused_before_the_first_packet(live):
    refusal = live.set_target((900, 10, 20, 20))
    assert not refusal.success and "first packet" in refusal.reason
    assert live.camera().follows()


def test_the_log_tells_when_a_target_is_picked(live):
    camera = live.camera()
    camera.play(60)
    chosen = live.set_target(box_at(camera.ms))
    camera.play(60)
    assert live.log.count(f"target {chosen.id} picked at ") == 1


def test_an_impossible_box_is_refused_and_the_target_stays(live):
    camera = live.camera()
    before = camera.play(40)
    for box in [(10, 10, 0, 5), (math.nan, 0, 5, 5), (5000, 10, 20, 20), (-50, -50, 20, 20)]:
        refusal = live.set_target(box)
        assert not refusal.success and "box" in refusal.reason
    assert camera.play(40).id == before.id


def test_no_other_object_passes_for_an_initial_box_off_the_sensor(live):
    live.set(initial_box=[900, 10, 20, 20])
    assert live.camera().play(400).state == State.IDLE
    assert "cannot follow the first target" in live.log


def test_mode_changes_keep_the_target(live):
    camera = live.camera()
    before = camera.play(40)
    for mode in ("slow", "hybrid", "fast"):
        assert live.set(mode=mode).successful
        assert camera.follows(60)
        assert camera.rig.replies[-1].id == before.id


def test_parameters_are_described_and_a_bad_change_is_refused_whole(live):
    described = live.call(DescribeParameters, "describe_parameters", names=list(SETTINGS))
    assert [each.description for each in described.descriptors] == [each.description for each in SETTINGS.values()]
    assert "fast, slow, hybrid" in live.set(overlay_rate=2.0, mode="quick").reason
    assert "range" in live.set(overlay_rate=1000.0).reason
    assert "four numbers" in live.set(initial_box=[1.0, 2.0]).reason
    assert "unconfigured" in live.set(device="cpu").reason
    assert not live.set(initial_box=None).successful
    mode, rate = live.call(GetParameters, "get_parameters", names=["mode", "overlay_rate"]).values
    assert (mode.string_value, rate.double_value) == (SETTINGS["mode"].default, SETTINGS["overlay_rate"].default)


@pytest.mark.parametrize("latched", [False, True])
def test_the_bearing_is_undistorted(live, latched):
    bearings = live.collect(Vector3Stamped, "bearing")
    camera = live.camera()
    info = CameraInfo(width=SIDE, height=SIDE, distortion_model="plumb_bob", d=[-0.2, 0.0, 0.0, 0.0, 0.0])
    info.k = [100.0, 0.0, 60.0, 0.0, 100.0, 70.0, 0.0, 0.0, 1.0]
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL) if latched else qos_profile_sensor_data
    publisher = live.probe.node.create_publisher(CameraInfo, "/shared/camera_info", qos)
    publisher.publish(info)
    if not latched:
        live.probe.node.create_timer(0.02, lambda: publisher.publish(info))
    reply, bearing = answer_on(live, camera, bearings)
    ray = np.array([bearing.vector.x, bearing.vector.y, bearing.vector.z])
    point = ray[:2] / ray[2]
    assert np.linalg.norm(ray) == pytest.approx(1)
    centre = np.add(reply.box[:2], np.divide(reply.box[2:], 2))
    assert point * (1 - 0.2 * point @ point) * 100 + (60, 70) == pytest.approx(centre, abs=1e-3)


def test_the_bearing_returns_with_the_sensor_that_was_calibrated(live):
    bearings, camera = live.collect(Vector3Stamped, "bearing"), live.camera()
    info = CameraInfo(width=SIDE, height=SIDE, k=[100.0, 0.0, 60.0, 0.0, 100.0, 70.0, 0.0, 0.0, 1.0])
    publisher = live.probe.node.create_publisher(CameraInfo, "/shared/camera_info", 1)
    live.probe.node.create_timer(0.02, lambda: publisher.publish(info))
    answer_on(live, camera, bearings)
    change_the_sensor(camera)
    assert camera.follows() and "no bearing" in live.log
    change_the_sensor(camera)
    _, bearing = answer_on(live, camera, bearings)
    assert bearing.vector.z > 0


def test_the_overlay_is_drawn_for_a_subscriber_at_a_capped_rate(live):
    camera = live.camera()
    camera.size = (1280, 720)
    camera.play(20)
    assert not live.painters()
    live.set(overlay_rate=5)
    images = live.collect(Image, "overlay", qos=10)
    live.probe.wait_until(lambda: camera.play(20) and images)
    began, seen = time.monotonic(), len(images)
    live.probe.wait_until(lambda: camera.play(20) and len(images) >= seen + 4)
    assert time.monotonic() - began > 0.3
    image = images[-1]
    assert (image.width, image.height, image.step, image.encoding) == (1280, 720, 3840, "bgr8")
    reply = next(each for each in camera.rig.replies if each.stamp_ns == nanoseconds(image))
    x, y, width, height = map(round, reply.box)
    pixels = np.frombuffer(image.data, np.uint8).reshape(720, 1280, 3).astype(int)
    assert np.abs(pixels[y + height - 2 : y + height + 2, x + width // 2] - target_colour(reply.id)).max(1).min() < 40
    assert len(np.unique(pixels[y + 5 : y + height - 5, x + 5 : x + width - 5].reshape(-1, 3), axis=0)) > 4
    live.probe.node.destroy_subscription(list(live.probe.node.subscriptions)[-1])
    live.probe.wait_until(lambda: not live.painters())
    live.collect(Image, "overlay")
    live.probe.wait_until(live.painters)
    assert live.change_state("deactivate") and not live.painters()
    assert live.change_state("activate")


def test_the_overlay_keeps_a_share_of_the_processor_and_tracking_outlives_it(live):
    camera, images = live.camera(), live.collect(Image, "overlay")
    live.probe.wait_until(lambda: camera.play(20) and images)
    (painter,) = live.painters()
    assert os.sched_getscheduler(painter) != os.SCHED_IDLE
    os.kill(painter, signal.SIGKILL)
    live.probe.wait_until(lambda: camera.play(20) and "draws the overlay has ended" in live.log)
    assert camera.follows()


def test_a_calibration_file_gives_the_bearing(ros, tmp_path):
    camera = "{camera_model: pinhole, intrinsics: [100, 100, 60, 70], distortion_model: none, distortion_coeffs: []"
    (tmp_path / "camchain.yaml").write_text(f"cam0: {camera}, resolution: [{SIDE}, {SIDE}]}}")
    with LiveNode(tmp_path / "node.log", "/calibrated", camera_info_url=f"file://{tmp_path}/camchain.yaml") as live:
        reply, bearing = answer_on(live, live.camera(), live.collect(Vector3Stamped, "bearing"))
    assert 100 * bearing.vector.x / bearing.vector.z + 60 == pytest.approx(reply.box[0] + reply.box[2] / 2, abs=1e-3)


def test_a_second_tracker_on_sim_time_follows_a_looping_bag(live, tmp_path):
    remapping = ("-r", "events:=/second/events_raw", "-r", "__node:=other", "-r", "~/track:=/second/sftrack/track")
    with LiveNode(tmp_path / "second.log", "/second", *remapping, use_sim_time=True) as second:
        first_camera = live.camera()
        camera = second.camera(topic="events_raw")
        clock = second.probe.node.create_publisher(Clock, "/clock", 1)
        second.probe.wait_until(clock.get_subscription_count)

        def bag_time():
            clock.publish(Clock(clock=Time(nanoseconds=500 * 10**9 + camera.ms * 10**6).to_msg()))
            return 500 * 10**9 + camera.ms * 10**6

        camera.stamp = bag_time
        for _ in range(2):
            camera.ms, camera.seq = 0, 2000
            second.probe.wait_until(lambda: bag_time() and second.probe.spin_for(0.1) is None)
            assert camera.follows(300) and first_camera.follows(40)
            assert camera.rig.replies[-1].stamp_ns == pytest.approx(500.3e9, abs=1e6)
        assert second.log.count("restarted") == 1


def test_the_subscriber_in_the_docs_prints_the_target(live):
    page = (Path(__file__).parents[2] / "docs/node.md").read_text()
    code = page.partition("```python\n")[2].partition("```")[0]
    camera = live.camera()
    command = [sys.executable, "-c", code, "--ros-args", "-r", "__ns:=/shared"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as planner:
        try:
            live.probe.wait_until(lambda: camera.play(20) and select.select([planner.stdout], [], [], 0)[0])
            line = planner.stdout.readline()
        finally:
            planner.terminate()
    centres = ((each.id, each.box[0] + each.box[2] / 2, each.box[1] + each.box[3] / 2) for each in camera.rig.replies)
    assert line in {"target {} at {:.1f}, {:.1f}\n".format(*centre) for centre in centres}
