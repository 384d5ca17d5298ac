import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sftrack_ros.core.shipped import CONFIG

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def launch(ros):
    pytest.importorskip("launch_ros")
    pytest.importorskip("ros2launch")
    started = []

    def start(*arguments):
        command = ["ros2", "launch", "sftrack", *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            print(process.communicate()[0])


def test_tracker_launch_passes_its_arguments_on_and_reaches_the_active_state(launch, probe):
    from lifecycle_msgs.srv import GetState
    from rcl_interfaces.srv import GetParameters

    process = launch(
        "tracker.launch.py", "namespace:=left", "events:=/camera", "mode:=slow", "initial_box:=1,2.5,30,40"
    )

    probe.wait_until(lambda: probe.node.count_subscribers("/camera"))
    assert probe.call(GetState, "/left/sftrack/get_state").current_state.label == "active"
    request = GetParameters.Request(names=["mode", "initial_box"])
    mode, box = probe.call(GetParameters, "/left/sftrack/get_parameters", request).values
    assert (mode.string_value, list(box.double_array_value)) == ("slow", [1, 2.5, 30, 40])
    process.send_signal(signal.SIGINT)
    assert "finished cleanly" in process.communicate(timeout=60)[0]


@pytest.mark.parametrize(
    "argument, cause", [("mode:=warp", "mode cannot be 'warp'"), ("params_file:=no.yaml", "no.yaml")]
)
def test_tracker_launch_refuses_a_bad_argument(launch, argument, cause):
    process = launch("tracker.launch.py", argument)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert cause in output
    assert "Traceback" not in output


def test_replay_launch_prints_a_score_and_ends(launch, moving_square):
    process = launch("replay.launch.py", f"bag:={moving_square.path}", f"labels:={moving_square.labels_path}")
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert "SR" in output


def test_replay_launch_fails_with_its_replay(launch):
    process = launch("replay.launch.py", "bag:=missing.raw", "labels:=missing.csv")
    assert "missing." in process.communicate(timeout=120)[0]
    assert process.returncode == 1


def test_launch_files_need_no_pip_library():
    """`ros2 launch` runs under the system's Python, outside the virtual environment."""
    sources = [path.read_text() for path in (CHECKOUT / "launch").glob("*.py")]
    imports = [line for source in sources for line in source.splitlines() if line.startswith("from sftrack_ros")]
    assert imports
    subprocess.run([sys.executable, "-S", "-E", "-c", "\n".join(imports)], cwd=CHECKOUT, check=True)


@pytest.mark.parametrize(("kind", "package"), [("Image", "sensor_msgs"), ("MarkerArray", "visualization_msgs")])
def test_rviz_configuration_matches_the_nodes_topics(live, kind, package):
    displays = yaml.safe_load((CONFIG / "tracker.rviz").read_text())["Visualization Manager"]["Displays"]
    (topic,) = (each["Topic"] for each in displays if each["Class"] == f"rviz_default_plugins/{kind}")

    find = live.probe.node.get_publishers_info_by_topic
    (publisher,) = live.probe.wait_until(lambda: find(f"{live.namespace}/{topic['Value']}"))

    assert publisher.topic_type == f"{package}/msg/{kind}"
    assert publisher.qos_profile.reliability.name == topic["Reliability Policy"].upper()
    assert publisher.qos_profile.durability.name == topic["Durability Policy"].upper()
