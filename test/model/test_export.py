import numpy as np
import pytest
import torch
from small_sets import footage

from sftrack_ros import Tracker
from sftrack_ros.cli.export import export
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.features.crop import to_samples
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.compact_engine import TorchEngine
from sftrack_ros.model.config import config_of, with_settings
from sftrack_ros.tracking.engine import Engine
from sftrack_ros.tracking.motion import centred


def cells_of(engine):
    events, boxes = footage(0)
    engine.inputs.fill(to_samples(events[: len(events) // 2]), centred(boxes[len(boxes) // 2]))
    engine.fast.remember(engine.inputs.template())
    engine.slow.remember(engine.inputs.template())
    engine.inputs.fill(to_samples(events), centred(boxes[-1]))
    return np.stack([engine.fast.cells(), engine.slow.cells()])


def test_the_shipped_onnx_files_are_the_shipped_weights():
    on_torch = cells_of(TorchEngine(load_model(WEIGHTS), "cpu"))
    np.testing.assert_allclose(cells_of(Engine(WEIGHTS)), on_torch, atol=1e-3)


def test_an_export_agrees_with_torch(tmp_path):
    torch.manual_seed(0)
    model = SlowFast(with_settings(config_of("compact"), ["slow.edges=radius", "fast.fusion=none", "points=60"])).eval()
    save_model(model, tmp_path / "model.safetensors")
    export([str(tmp_path / "model.safetensors")], tmp_path / "out")
    np.testing.assert_allclose(cells_of(Engine(tmp_path / "out")), cells_of(TorchEngine(model, "cpu")), atol=1e-4)


def test_compact_tracks_alike_on_both_engines():
    events, boxes = footage(0)
    found = []
    for model in WEIGHTS, WEIGHTS / "compact.safetensors":
        tracker = Tracker(346, 260, model=model, auto_select=False)
        tracker.update(events[events["t"] < 20_000])
        tracker.set_target(boxes[0])
        found.append(tracker.update(events[(events["t"] >= 20_000) & (events["t"] < 60_000)])[-1].box)
    assert found[0] == pytest.approx(found[1], abs=0.5)


def test_base_is_exported_as_weights_alone(tiny_base, tmp_path):
    source = tmp_path / "base.safetensors"
    save_model(tiny_base(), source)
    export([str(source)], tmp_path / "quick.safetensors", ["frame_us=2000"])
    assert load_model(tmp_path / "quick.safetensors").config.frame_us == 2000
    with pytest.raises(InputError, match="not as ONNX"):
        export([str(source)], tmp_path / "folder")
    with pytest.raises(InputError, match="will not write over"):
        export([str(source)], source)
