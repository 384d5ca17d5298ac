import shutil
import subprocess

import numpy as np
import pytest
import torch
from small_sets import footage

from sftrack_ros import Tracker
from sftrack_ros.cli.export import export
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.features.crop import template_of, to_samples
from sftrack_ros.features.inputs import EVIDENCE, MEMORY, accumulation_inputs, search_inputs
from sftrack_ros.features.tile import Tile
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.inference.torch_model import TorchModel
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.config import config_of, with_settings
from sftrack_ros.simulation.scenes import make_scene


def outputs_of(model):
    """Those of every function, in one row."""
    (events, boxes), rng = footage(0), np.random.default_rng(0)
    samples, box, outputs = to_samples(events), Rect.of(boxes[-1]), []
    crop = template_of(search_inputs(samples[: len(samples) // 2], Rect.of(boxes[len(boxes) // 2]), 9)["image"])
    for name in "fast", "slow":
        (template,) = model.run(f"{name}_template", [{"image": np.stack([crop, crop], 1)}])
        outputs += model.run(name, [search_inputs(samples[:-300], box, model.points) | template])
        outputs += model.run("accumulate", [accumulation_inputs(samples[-300:], box, box, box) | outputs[-1]])
    shapes = {"evidence": (1, 1, EVIDENCE), "memory": (1, MEMORY)}
    outputs += model.run("presence", [{name: rng.random(shape, np.float32) for name, shape in shapes.items()}])
    outputs += model.run("propose", [{"tile": Tile.around(box.x, box.y, 2).image(samples, (346, 260))}])
    return np.concatenate([array.ravel() for each in outputs for array in each.values()])


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """The weights and the export that release 0.1.0 shipped."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", "498e26a:weights"], cwd=WEIGHTS.parent, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "x", "-C", folder], input=archive.stdout, check=True)
    return folder


def test_the_shipped_onnx_files_are_the_shipped_weights():
    on_torch = outputs_of(TorchModel(load_model(WEIGHTS), "cpu"))
    np.testing.assert_allclose(outputs_of(OnnxModel(WEIGHTS)), on_torch, atol=1e-3)


def test_an_export_agrees_with_torch(tmp_path):
    torch.manual_seed(0)
    settings = ["slow.edges=radius", "slow.layer=gat", "fast.layer=gcn", "points=60"]
    model = SlowFast(with_settings(config_of("compact"), settings)).eval()
    save_model(model, tmp_path / "model.safetensors")
    export([str(tmp_path / "model.safetensors")], tmp_path / "out")
    np.testing.assert_allclose(outputs_of(OnnxModel(tmp_path / "out")), outputs_of(TorchModel(model, "cpu")), atol=1e-4)


@pytest.mark.parametrize("name", [".", "compact.safetensors"])
def test_weights_and_exports_of_format_1_track(format_1, name):
    scene = make_scene("flicker")
    assert evaluate(Tracker(346, 260, model=format_1 / name), [scene.events], scene.labels).score.sr > 75


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("harm", ["slow.onnx", "fast_template.onnx", "cut", "missing"])
def test_a_swapped_or_damaged_file_is_named(request, released, harm, tmp_path):
    folder = shutil.copytree(request.getfixturevalue("format_1") if released else WEIGHTS, tmp_path / "model")
    content = (folder / "fast.onnx").read_bytes()[:-999] if harm in ("cut", "missing") else (folder / harm).read_bytes()
    (folder / "fast.onnx").unlink() if harm == "missing" else (folder / "fast.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"fast\.onnx"):
        Tracker(64, 64, model=folder)


def test_one_changed_weight_is_noticed(tmp_path):
    path = shutil.copytree(WEIGHTS, tmp_path / "model") / "slow.onnx"
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"slow\.onnx: it is damaged"):
        Tracker(64, 64, model=path.parent)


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
