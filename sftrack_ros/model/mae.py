"""The transformers' start: the encoder of a masked autoencoder (He et al., 2022), as Hugging Face keeps it."""

from collections.abc import Iterable
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from sftrack_ros.errors import InputError
from sftrack_ros.model.checkpoint import fill
from sftrack_ros.model.slowfast import Network

_FILE = "model.safetensors"
_BLOCK_PARTS = {
    "norm1": ["layernorm_before"],
    "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "proj": ["attention.output.dense"],
    "norm2": ["layernorm_after"],
    "mlp.0": ["intermediate.dense"],
    "mlp.2": ["output.dense"],
}


def start_from_mae(networks: Iterable[Network], source: str) -> None:
    """`source` is a name on the hub, or a folder. A shallower network takes the first layers."""
    try:
        vit = {name.removeprefix("vit."): tensor for name, tensor in load_file(_locate(source)).items()}
        for network in networks:
            fill(network, network.state_dict() | _translated(vit, network), source)
    except SafetensorError as error:
        raise InputError(f"cannot read the weights of {source}: {error}") from error
    except KeyError as error:
        raise InputError(f"{source} is no ViT of this model's depth: it lacks {error}") from error


def _locate(source: str) -> Path:
    path = Path(source).expanduser()
    if path.exists() or source.startswith(("/", ".", "~")):
        path = path / _FILE if path.is_dir() else path
        path.stat()
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, _FILE))
    except Exception as error:  # the hub's and its HTTP library's errors share no narrower base
        raise InputError(f"{source} is no folder, and cannot be had from huggingface.co: {error}") from error


def _translated(vit: dict[str, Tensor], network: Network) -> dict[str, Tensor]:
    parts = {"embedding.patches": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
    for i in range(network.config.depth):
        for ours, theirs in _BLOCK_PARTS.items():
            parts[f"blocks.{i}.{ours}"] = [f"encoder.layer.{i}.{name}" for name in theirs]
    weights = {
        f"{ours}.{kind}": torch.cat([vit[f"{name}.{kind}"] for name in theirs])
        for ours, theirs in parts.items()
        for kind in ("weight", "bias")
    }
    positions = vit["embeddings.position_embeddings"][:, 1:].mT  # without the class token's
    grid = positions.unflatten(2, (round(positions.shape[2] ** 0.5), -1))
    for name in "embedding.template_position", "embedding.search_position":
        side = round(network.get_parameter(name).shape[1] ** 0.5)
        weights[name] = F.interpolate(grid, side, mode="bicubic").flatten(2).mT
    return weights
