"""What training reads is what the tracker saw."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.events.array import make_events
from sftrack_ros.features.crop import to_samples
from sftrack_ros.features.inputs import accumulation_inputs, search_inputs
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.simulation.scenes import SCENES
from sftrack_ros.simulation.stage import film
from sftrack_ros.training import batches
from sftrack_ros.training.recorder import IMAGE_SCALE, RecordingTarget
from sftrack_ros.training.runs import Runner, write_runs


def test_training_gets_the_trackers_own_inputs_on_a_busy_hd_stream(monkeypatch):
    rng = np.random.default_rng(0)
    scene = SCENES["large_object"](rng)
    scene.sensor = scene.sensor._replace(noise=0.02)
    footage, runner, given, run = film(scene, rng), Runner(WEIGHTS, 48), [], OnnxModel.run
    assert len(footage.events) > 20e6 * footage.times_us[-1] / 1e6
    monkeypatch.setattr(OnnxModel, "run", lambda *call: given.append(call[1:]) or run(*call))
    probes, probe = [], RecordingTarget._probe
    monkeypatch.setattr(RecordingTarget, "_probe", lambda *call: probes.append(call) or probe(*call))
    notes = runner.run(footage, rng)

    def seen_by(functions, name):
        arrays = (item[name][0] for function, batch in given if function in functions for item in batch)
        return {np.rint(array * IMAGE_SCALE).astype(np.int8).tobytes() for array in arrays}

    crops, templates = seen_by(("fast", "slow"), "image"), seen_by(("fast_template", "slow_template"), "image")
    assert len(notes.samples) > 3 and all(sample["template"].tobytes() in templates for sample in notes.samples)
    # The others are of places that a search might try.
    assert sum(sample["image"].tobytes() in crops for sample in notes.samples) == len(notes.samples) - len(probes) > 0
    assert len(notes.passes["evidence"]) == sum(function == "presence" for function, _ in given)


def test_the_same_seed_gives_the_same_runs(tmp_path):
    for name in "ab":
        write_runs(tmp_path / name, WEIGHTS, 60, [None] * 3, [4])
    first, second = (load_file(tmp_path / f"{name}.samples") | load_file(tmp_path / f"{name}.passes") for name in "ab")
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert first["points"].shape[1:] == (60, 4) and all(each.isfinite().all() for each in first.values())


@pytest.mark.parametrize("seed", range(12))
def test_a_mirrored_batch_is_that_of_the_mirrored_events(seed):
    rng = np.random.default_rng(seed)
    places, shift = rng.integers(35, 60, (2, 300)) + np.array([[5], [0]]), np.array([1.5, -0.7])

    def batch_of(places, shift):
        samples, box = to_samples(make_events(range(300), *places, np.arange(300) % 2)), Rect(50.0, 50.0, 40.0, 40.0)
        arrays = search_inputs(samples, box, 48) | accumulation_inputs(samples, box, box, box.shifted(*shift))
        arrays |= {"template": arrays["image"][None], "shift": shift[None], "box": np.array([[*shift, *abs(shift)]])}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    batch, draws = batch_of(places, shift), np.random.default_rng(seed).random(3) < 0.5
    batches.mirror(batch, np.random.default_rng(seed))
    if draws[0]:
        places, shift = places[::-1], shift[::-1]
    wanted = batch_of(np.where(draws[1:, None], 99 - places, places), np.where(draws[1:], -shift, shift))
    del wanted["adjacency"], wanted["new_adjacency"]  # events are scattered within their pixels, which reorders ties
    for name, tensor in wanted.items():
        torch.testing.assert_close(batch[name], tensor, atol=0.03, rtol=0, msg=name)
