import os
import signal
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A background job starts with Ctrl-C ignored, and would pass that on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Keep DDS on this machine, and apart from its other ROS programs. Child processes inherit all of this.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
for name in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is not there")
    return SHARED


@pytest.fixture(scope="session")
def ros():
    """An initialised rclpy, with the workspace built."""
    rclpy = pytest.importorskip("rclpy", reason="needs ROS 2: source scripts/env.sh")
    pytest.importorskip("sftrack.msg", reason="needs the built workspace: source scripts/env.sh")
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    yield rclpy
    rclpy.shutdown()


@pytest.fixture
def probe(ros):
    """The test's own ROS node."""
    from ros_helpers import Probe

    with Probe() as probe:
        yield probe


@pytest.fixture
def start_node(ros, tmp_path):
    """Starts the installed tracker_node as a process, which ends with the test."""
    from ros_helpers import NodeProcess

    started = []

    def start(*ros_args, **parameters):
        started.append(NodeProcess(tmp_path / f"node{len(started)}.log", *ros_args, **parameters))
        return started[-1]

    yield start
    for node in started:
        node.stop()
        print(node.log)
