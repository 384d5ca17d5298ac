"""Weights on disk: safetensors, with the model's configuration in the header."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.model import authors
from sftrack_ros.model.config import FORMAT, ModelConfig, with_settings
from sftrack_ros.model.slowfast import SlowFast


def save_model(model: SlowFast, path: Path, config: ModelConfig | None = None) -> None:
    header = {"sftrack": json.dumps({"format": FORMAT, **asdict(config or model.config)})}
    weights = model.state_dict()
    with replacing(path) as draft:
        draft.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in weights.items()}, header))


def load_model(*paths: Path, settings: Sequence[str] = ()) -> SlowFast:
    """Read our weights, from their file or its folder, or one or two checkpoints of the paper's authors."""
    for path in paths:
        path.stat()
    if all(path.name.lower().endswith(authors.SUFFIXES) for path in paths):
        config, weights = authors.read_checkpoints(paths)
    elif len(paths) == 1:
        config, weights = _read(weights_file(paths[0]))
    else:
        raise InputError("only the authors' checkpoints come as two files, one of each tracker")
    model = SlowFast(with_settings(config, settings))
    for name, network in model.named_children():
        own = {key.removeprefix(f"{name}."): tensor for key, tensor in weights.items() if key.startswith(f"{name}.")}
        if name not in config.untrained:
            fill(network, own, " and ".join(map(str, paths)))
    return model.eval()


def weights_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    files = sorted(path.glob("[!.]*.safetensors"))
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} .safetensors files; name the one with the weights")
    return files[0]


def fill(module: nn.Module, weights: Mapping[str, Tensor], source: str) -> None:
    wanted = module.state_dict()
    for name in sorted(wanted.keys() | weights.keys()):
        has, needs = (list(side[name].shape) if name in side else "nothing" for side in (weights, wanted))
        if has != needs:
            raise InputError(f"{source} does not fit this model: for {name} it has {has}, and the model needs {needs}")
    module.load_state_dict(weights)


def shipped_parts() -> dict[str, Tensor]:
    """The presence model and the proposal network suit any tracker, so they serve one that has none of its own."""
    weights = load_file(weights_file(WEIGHTS))
    return {name: tensor for name, tensor in weights.items() if name.startswith(("presence.", "proposer."))}


def _read(path: Path) -> tuple[ModelConfig, dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["sftrack"])
        version = header.pop("format")
        if version <= FORMAT:
            config, weights = ModelConfig.from_json(header), load_file(path)
            if version == 1 and not config.reads_frames:  # it has the two trackers alone
                return replace(config, untrained=(*config.untrained, "accumulator")), weights | shipped_parts()
            return config, weights
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} does not hold sftrack weights") from error
    raise InputError(f"{path} was written by a newer sftrack (format {version})")
