"""Weights on disk: safetensors, with the model's configuration in the header."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from sftrack_ros.errors import InputError
from sftrack_ros.model.config import ModelConfig, NetworkConfig
from sftrack_ros.model.slowfast import SlowFast
from sftrack_ros.outputs import replacing

FORMAT = 1


def save_model(model: SlowFast, path: Path) -> None:
    header = {"sftrack": json.dumps({"format": FORMAT, **asdict(model.config)})}
    with replacing(path) as draft:
        draft.write_bytes(save({name: tensor.contiguous() for name, tensor in model.state_dict().items()}, header))


def load_model(path: Path) -> SlowFast:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["sftrack"])
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{path} does not hold sftrack weights") from error
    if header["format"] > FORMAT:
        raise InputError(f"{path} was written by a newer sftrack (format {header['format']})")
    slow, fast = (
        NetworkConfig(
            **{key: tuple(value) if isinstance(value, list) else value for key, value in header[name].items()}
        )
        for name in ("slow", "fast")
    )
    model = SlowFast(ModelConfig(slow, fast))
    model.load_state_dict(load_file(path))
    return model.eval()
