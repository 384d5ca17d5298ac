import subprocess
import sys

import numpy as np
import pytest
import torch
from test_exports import outputs_of

from sftrack_ros import Tracker
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.inference.torch_model import TorchModel
from sftrack_ros.model.checkpoint import load_model
from sftrack_ros.model.layers import attention
from sftrack_ros.model.pixel_graph import Points

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
ON_EACH_DEVICE = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def test_a_device_or_model_that_is_not_there_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="cuda needs a GPU"):
        Tracker(64, 64, device="cuda")
    with pytest.raises(InputError, match="tpu"):
        Tracker(64, 64, device="tpu")
    with pytest.raises(InputError, match="no model at"):
        Tracker(64, 64, model=tmp_path / "nothing")


def test_without_torch_the_shipped_model_runs_and_the_rest_names_the_extra(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from sftrack_ros import InputError, Tracker
from sftrack_ros.cli import make_app
Tracker(64, 64)
for words in ["train", "out"], ["export", "shipped", "out"], None:
    try:
        make_app()([*words[:-1], sys.argv[1]], standalone_mode=False) if words else Tracker(64, 64, device="cuda")
    except InputError as error:
        print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).splitlines()
    assert len(lines) == 3 and all("pip install '.[train]'" in line for line in lines)


@pytest.mark.parametrize("name", ["slow", "fast"])
@pytest.mark.parametrize("device", ON_EACH_DEVICE)
@torch.no_grad()
def test_half_precision_keeps_the_maps(name, device, tiny_base, frame_inputs):
    network, (template, search, *graphs) = getattr(tiny_base(), name), frame_inputs
    exact = network(*frame_inputs)[0]
    graphs = [Points(*(part.to(device) for part in graph)) for graph in graphs]
    halved = network.to(device, torch.float16)(template.to(device), search.to(device), *graphs)[0]
    torch.testing.assert_close(halved.cpu(), exact, atol=0.03, rtol=0)


@pytest.mark.parametrize("name", ["slow", "fast"])
@pytest.mark.parametrize("device", ON_EACH_DEVICE)
@torch.no_grad()
def test_each_item_gets_its_own_answer_alone_or_in_a_batch(name, device, tiny_base, frame_inputs):
    template, search, graph, template_graph = frame_inputs
    peaks = getattr(tiny_base(), name)(*frame_inputs)[0][:, 0].amax((1, 2))
    model = TorchModel(tiny_base("boxes_per_frame=2"), device)

    def items(images, graph):
        return [
            {"image": images[[i]].numpy(), "points": graph.events[[i]].numpy(), "sensor": graph.sensor[[i]].numpy()}
            for i in range(3)
        ]

    encoded = model.run(f"{name}_template", items(template, template_graph))
    batch = [item | own for item, own in zip(items(search, graph), encoded, strict=True)]
    alone = [model.run(name, [item])[0] for item in batch]
    for outputs in alone, model.run(name, batch):
        found = [each["peak"][0, 0] for each in outputs]
        assert found == pytest.approx(peaks.tolist(), abs=5e-3 if device == "cuda" else 1e-5)
    if name == "fast":  # with the graph of the pass itself, accumulation changes nothing
        np.testing.assert_allclose(
            model.run("accumulate", [batch[0] | alone[0]])[0]["peak"], alone[0]["peak"], atol=1e-3
        )


@needs_gpu
def test_flash_attention_agrees_with_plain_attention():
    qkv = torch.randn(2, 326, 3 * 768)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        flashed = attention(qkv.cuda().half(), 12)
    torch.testing.assert_close(flashed.float().cpu(), attention(qkv, 12), atol=5e-3, rtol=0)


@needs_gpu
def test_compact_runs_on_a_gpu():
    np.testing.assert_allclose(
        outputs_of(TorchModel(load_model(WEIGHTS), "cuda")), outputs_of(OnnxModel(WEIGHTS)), atol=0.05
    )
