"""The compact model as ONNX files, which track without torch."""

import json
import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError
from sftrack_ros.model.compact_engine import Locate, Remember
from sftrack_ros.model.slowfast import SlowFast
from sftrack_ros.tracking.engine import FORMAT, MANIFEST, Inputs


def export_model(model: SlowFast, folder: Path) -> None:
    if model.config.reads_frames:
        raise InputError("base runs on torch, not as ONNX: name a .safetensors file as the output")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs = Inputs(model.config.fast.points)
    template = torch.from_numpy(inputs.template())[None]
    search = {name: torch.from_numpy(array) for name, array in inputs.named().items()}
    for name, network in model.to_run().items():
        tokens, kernels = (tensor.detach().contiguous() for tensor in Remember(network).eval()(template))
        _write(Remember(network), {"image": template}, ["template", "kernels"], folder / f"{name}_template.onnx")
        _write(Locate(network), {"template": tokens, "kernels": kernels, **search}, ["cells"], folder / f"{name}.onnx")
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"format": FORMAT, "points": model.config.fast.points}) + "\n")


def _write(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]  # stack traces, with this machine's paths
    with replacing(path) as draft:
        onnx.save(proto, draft)
