import os
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sftrack_ros.evaluation.files import write_labels
from sftrack_ros.events.array import make_events
from sftrack_ros.recordings.writer import write_raw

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
def moving_square(tmp_path_factory):
    """A second in which the outline of a 40 px square glides 100 px to the right, with labels from 0.1 s on."""
    random = np.random.default_rng(0)
    t = np.arange(0, 1_000_001, 10)
    along, far = random.uniform(0, 40, len(t)), random.integers(0, 2, len(t))
    upright = random.random(len(t)) < 0.7
    x = 60 + t / 1e4 + np.where(upright, 39 * far, along)
    y = 80 + t / 5e4 + np.where(upright, along, 39 * far)
    times = np.arange(10, 100) / 100
    labels = np.column_stack([times, 60 + 100 * times, 80 + 20 * times, np.full((len(times), 2), 40)])

    folder = tmp_path_factory.mktemp("square")
    # The clock starts just before EVT3's 24 bits wrap.
    write_raw(folder / "square.raw", 320, 240, [make_events(t + 2**24 - 500_000, x, y, far)])
    write_labels(folder / "square.csv", labels)
    return SimpleNamespace(path=folder / "square.raw", labels_path=folder / "square.csv", labels=labels, count=len(t))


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


@pytest.fixture
def tiny_base():
    import torch
    from small_sets import TINY_BASE

    from sftrack_ros.model import SlowFast
    from sftrack_ros.model.config import config_of, with_settings

    def make(*settings):
        torch.manual_seed(0)
        return SlowFast(with_settings(config_of("base"), [*TINY_BASE, *settings])).eval()

    return make


@pytest.fixture
def frame_inputs():
    """A batch of three. The last graphs have unused rows."""
    import torch

    from sftrack_ros.model.pixel_graph import Points

    random = torch.Generator().manual_seed(0)
    template, search = (torch.randint(256, (3, side, side, 3), generator=random).byte() for side in (128, 256))
    events = torch.randint(260, (2, 3, 40, 3), generator=random)
    events[..., 2] = events[..., 2] % 2 * 2 - 1
    events[:, 2, 25:] = 0
    return template, search, *(Points(rows, torch.tensor([[346, 260]] * 3)) for rows in events)
