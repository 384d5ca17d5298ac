import pytest

pytest.importorskip("sftrack.msg")

import torch
from event_camera_msgs.msg import EventPacket
from faults import Camera
from orbit import FIRST_BOX
from rig import Rig

from sftrack_ros import State
from sftrack_ros.model.checkpoint import save_model


def test_the_node_runs_base(tiny_base, start_node, probe, tmp_path):
    model = tiny_base()
    # An untrained head throws the box about, and off the sensor it is rightly lost. This one only drifts.
    for network in model.slow, model.fast:
        for name, bias in ("ctr", 2.0), ("offset", 0.5), ("size", -1.1):
            torch.nn.init.zeros_(network.head.branches[name][-1].weight)
            torch.nn.init.constant_(network.head.branches[name][-1].bias, bias)
    save_model(model, tmp_path / "model.safetensors")
    start_node("-r", "__ns:=/base", model=str(tmp_path), mode="hybrid", initial_box=FIRST_BOX, stale_after=60.0)
    with Rig(probe.node, "/base", EventPacket, "events") as rig:
        camera = Camera(rig).connect()
        first, second = camera.play(40), camera.play(40)
    assert second.state == State.TRACKING and second.box != first.box


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_the_node_refuses_cuda_without_a_gpu(start_node):
    node = start_node(device="cuda")
    assert node.process.wait(300) != 0
    assert "cuda needs a GPU" in node.log and "Traceback" not in node.log
