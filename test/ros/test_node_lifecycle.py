"""Starting, stopping and the transitions between."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("sftrack.msg")

from event_camera_msgs.msg import EventPacket
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from live_node import LiveNode
from nav_msgs.msg import Odometry
from orbit import FIRST_BOX
from rclpy.qos import qos_profile_sensor_data
from rig import TRACKER, memory_mb
from sensor_msgs.msg import Image
from sftrack.msg import Targets
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from sftrack_ros.core.track import State


def holdings(process):
    return [len(list(Path(f"/proc/{process.pid}", kind).iterdir())) for kind in ("fd", "task")]


def test_a_managed_node_goes_round_without_a_leak(ros, tmp_path):
    with LiveNode(tmp_path / "node.log", "/managed", autostart=False) as live:
        process = live.node.process
        assert live.call(GetState, "get_state").current_state.label == "unconfigured"
        assert "not active" in live.set_target(FIRST_BOX).reason
        too_early = Transition(id=Transition.TRANSITION_ACTIVATE)
        assert not live.call(ChangeState, "change_state", transition=too_early).success
        assert live.set(model="/no/such/model").successful
        assert not live.change_state("configure") and "/no/such/model" in live.log
        assert live.set(model="").successful

        rounds = []
        for _ in range(7):
            assert live.change_state("configure") and live.change_state("activate")
            camera = live.camera()
            assert camera.follows(40)
            assert live.change_state("deactivate")
            camera.rig.wait_until(lambda rig=camera.rig: rig.replies[-1].state == State.STALE)
            assert live.change_state("cleanup")
            rounds.append((holdings(process), memory_mb(process)))
        assert rounds[-1][0] == rounds[2][0]
        assert rounds[-1][1] - rounds[2][1] < 8
        live.probe.wait_until(lambda: not live.probe.node.count_publishers(f"{live.name}/track"))
        assert live.change_state("shutdown")
        assert live.node.stop(signal.SIGINT) == 0 and "Traceback" not in live.log


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_tracking_node_cleanly(ros, tmp_path, how):
    with LiveNode(tmp_path / "node.log", "/signalled") as live:
        assert live.camera().follows(40)
        live.node.process.send_signal(how)
        assert live.node.stop(how) == 0
        assert "Traceback" not in live.log


def test_a_signal_ends_a_starting_node_cleanly(start_node, probe):
    node = start_node()
    probe.wait_until(lambda: "librcl" in Path(f"/proc/{node.process.pid}/maps").read_text())
    assert node.stop(signal.SIGINT) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"mode": "quick"}, "mode cannot be 'quick'; it takes: fast, slow, hybrid"),
        ({"queue_depth": 0}, "1 to 10000"),
        ({"model": "/no/such/model"}, "/no/such/model"),
        ({"camera_info_url": "/no/such.yaml"}, "/no/such.yaml"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line(start_node, parameters, cause):
    node = start_node(**parameters)
    assert node.process.wait(120) == 2
    (line,) = node.log.splitlines()
    assert cause in line


def test_a_topic_of_another_type_and_a_qos_mismatch_are_named(ros, tmp_path):
    with LiveNode(tmp_path / "node.log", "/mismatched", reliability="reliable") as live:
        publisher = live.probe.node.create_publisher(String, "/mismatched/events", qos_profile_sensor_data)
        assert live.change_state("deactivate") and live.change_state("activate")  # by now it has discovered us
        live.probe.wait_until(lambda: "which is std_msgs/msg/String" in live.log)
        live.probe.node.destroy_publisher(publisher)
        live.probe.node.create_publisher(EventPacket, "/mismatched/events", qos_profile_sensor_data)
        assert live.change_state("deactivate") and live.change_state("activate")
        live.probe.wait_until(lambda: "needs reliability:=best_effort" in live.log)


def test_a_home_folder_that_cannot_be_written_stops_neither_node_nor_overlay(ros, tmp_path, monkeypatch):
    (tmp_path / "home").touch()  # a file in the folder's place stops even root
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("ROS_HOME", "ROS_LOG_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    with LiveNode(tmp_path / "node.log", "/homeless") as live:
        camera, images = live.camera(), live.collect(Image, "overlay")
        live.probe.wait_until(lambda: camera.play(20) and images)
        assert camera.follows() and "ready" in live.log


TOPICS = {
    "overlay": Image,
    "targets": Targets,
    "detections": Detection2DArray,
    "odometry": Odometry,
    "markers": MarkerArray,
}
FAILING = """
import pkgutil, sys
def fail(*_, **__):
    raise OSError("out of order")
for target in sys.argv.pop(1).split():
    owner, _, name = target.rpartition(".")
    setattr(pkgutil.resolve_name(f"sftrack_ros.{owner}"), name, fail)
from sftrack_ros.ros.node import main
sys.exit(main())
"""


@pytest.mark.parametrize(
    "failures",
    [
        {"overlay": "live.overlay.SPAWN.RawArray", "diagnostics": "ros.outputs.KeyValue"},
        {
            "overlay": "live.shared_events.SharedEvents.add",
            "detections": "live.wire.pack_detections",
            "bearing": "ros.calibration.Calibration.read",
            "targets": "live.wire.pack_targets",
            "odometry": "ros.outputs.Outputs.locate",
            "tf and markers": "ros.outputs.Outputs.locate",
        },
    ],
)
def test_no_failure_of_a_side_output_ends_the_tracking(ros, tmp_path, failures):
    program = ["-c", FAILING, " ".join(failures.values())]
    with LiveNode(tmp_path / "node.log", "/failing", program=program, target_width=0.1) as live:
        camera = live.camera()
        for topic, kind in TOPICS.items():
            live.collect(kind, topic)
        lines = [f"no {output}: OSError: out of order" for output in failures]
        live.probe.wait_until(lambda: camera.play(20) and all(line in live.log for line in lines))
        assert camera.follows()


@pytest.mark.parametrize("part", ["_rclpy.WaitSet", "_rclpy.Subscription.pointer", "_rclpy.__file__"])
def test_an_rclpy_that_lacks_a_private_part_is_named_in_one_line(ros, part):
    code = f"from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy; del {part}; {TRACKER}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and "this rclpy lacks" in line and part.split(".")[-1] in line


def test_a_missing_import_names_the_interpreter_and_the_cure(ros):
    script = Path(__file__).parents[2] / "scripts" / "tracker_node"
    code = f"import runpy, sys; sys.modules['numba'] = None; runpy.run_path({str(script)!r}, None, '__main__')"
    (line,) = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()
    assert sys.executable in line and "numba" in line and "pip install" in line


def test_a_start_that_must_compile_says_so(start_node, probe, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    node = start_node()
    probe.wait_until(lambda: "compiling kernels" in node.log)
    assert "ready" not in node.log
