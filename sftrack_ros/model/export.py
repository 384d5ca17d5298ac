"""The compact model as ONNX files, which track without torch."""

import json
import logging
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.rect import Rect
from sftrack_ros.errors import InputError
from sftrack_ros.features.crop import CHANNELS, SAMPLE, TEMPLATE_BINS, TEMPLATE_CROPS
from sftrack_ros.features.inputs import EVIDENCE, MEMORY, accumulation_inputs, search_inputs
from sftrack_ros.features.tile import TILE_BINS, TILE_CHANNELS
from sftrack_ros.model.config import FORMAT, MANIFEST
from sftrack_ros.model.functions import Function, Tensors, functions_of
from sftrack_ros.model.slowfast import SlowFast


def export_model(model: SlowFast, folder: Path) -> None:
    if model.config.reads_frames:
        raise InputError("base runs on torch, not as ONNX: name a .safetensors file as the output")
    write_manifest(folder, model.config.fast.points, export_functions(model, folder))


def export_functions(model: SlowFast, folder: Path, share: slice = slice(None)) -> dict[str, int]:
    """Write this share of the model's functions, and return their checksums."""
    functions, examples, checksums = functions_of(model), _examples(model.config.fast.points), {}
    template = torch.zeros(1, TEMPLATE_CROPS, CHANNELS, TEMPLATE_BINS, TEMPLATE_BINS)
    for name, function in functions.items():
        inputs = {"image": template} if name.endswith("_template") else {key: examples[key] for key in function.inputs}
        with torch.no_grad():
            outputs = {key: tensor.contiguous() for key, tensor in function(*inputs.values()).items()}
        examples |= outputs
        if name in list(functions)[share]:
            content = _as_onnx(function, inputs, outputs)
            with replacing(folder / f"{name}.onnx") as draft:
                draft.write_bytes(content)
            checksums[name] = zlib.crc32(content)
    return checksums


def write_manifest(folder: Path, points: int, checksums: dict[str, int]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"format": FORMAT, "points": points, "checksums": checksums}, indent=1) + "\n")


def _examples(points: int) -> Tensors:
    nothing, box = np.zeros(0, SAMPLE), Rect(20.0, 20.0, 20.0, 20.0)
    arrays = search_inputs(nothing, box, points) | accumulation_inputs(nothing, box, box, box)
    shapes = {"evidence": (1, 1, EVIDENCE), "memory": (1, MEMORY), "tile": (1, TILE_CHANNELS, TILE_BINS, TILE_BINS)}
    return {key: torch.from_numpy(array) for key, array in arrays.items()} | {
        key: torch.zeros(shape) for key, shape in shapes.items()
    }


def _as_onnx(function: Function, inputs: Tensors, outputs: Iterable[str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            function,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto: onnx.ModelProto = program.model_proto
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]  # stack traces, with this machine's paths
    return proto.SerializeToString()
