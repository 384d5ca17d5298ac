"""Checkpoints of the authors' code (Event-AHU/SlowFast_Event_Track), under our names."""

import pickle
import re
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from sftrack_ros.errors import InputError
from sftrack_ros.model.config import NETWORKS, ModelConfig, config_of

SUFFIXES = ".pth.tar", ".pth", ".pt"

_NETWORK_OF = {
    **dict.fromkeys(("backbone", "gcn", "box_head"), "slow"),
    **dict.fromkeys(("fast_vit", "fast_gcn", "fast_head"), "fast"),
}
_UNUSED = "cls_token", "pos_embed"
_VIT = (
    ("^patch_embed.proj", "embedding.patches"),
    ("^pos_embed_z", "embedding.template_position"),
    ("^pos_embed_x", "embedding.search_position"),
    (r"attn\.", ""),
    ("mlp.fc1", "mlp.0"),
    ("mlp.fc2", "mlp.2"),
)
_GRAPH = (
    (r"^conv(\d)(\.lin)?", lambda match: f"graph.layers.{int(match[1]) - 1}"),
    (r"^norm(\d).module", lambda match: f"graph.norms.{int(match[1]) - 1}"),
    (r"^layer_norm(\d)", lambda match: f"graph.projections.{int(match[1]) - 1}.0"),
    (r"^fc(\d)", lambda match: f"graph.projections.{int(match[1]) - 1}.1"),
    ("^fc", "graph.coarse"),
)
_HEAD = ((r"^conv(\d)_(\w+)", lambda match: f"head.branches.{match[2]}.{int(match[1]) - 1}"),)


class _Inert:
    """Stands in for every class and function that a checkpoint names, so that none of them is imported or run."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read_checkpoints(paths: Sequence[Path]) -> tuple[ModelConfig, dict[str, Tensor]]:
    """A first-stage checkpoint holds one tracker, and a second-stage one both."""
    weights: dict[str, Tensor] = {}
    for path in paths:
        found = _translated(_tensors(path))
        if not found:
            raise InputError(f"{path} holds neither of SFTrack's trackers")
        if twice := found.keys() & weights.keys():
            raise InputError(f"{paths[0]} and {path} both hold a {min(twice).partition('.')[0]} tracker")
        weights |= found
    absent = tuple(name for name in NETWORKS if not any(key.startswith(name) for key in weights))
    return replace(config_of("base"), untrained=absent), weights


def _tensors(path: Path) -> dict[str, Tensor]:
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals(
            [(OrderedDict if "EasyDict" in name else _Inert, name) for name in names]
        ):
            net = torch.load(path, "cpu", weights_only=True, mmap=True)["net"]
        return {str(name): tensor for name, tensor in net.items() if isinstance(tensor, Tensor)}
    except (pickle.UnpicklingError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or no checkpoint of the authors' code") from error


def _translated(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = {}
    for key, tensor in tensors.items():
        part, _, name = key.removeprefix("module.").partition(".")
        if part not in _NETWORK_OF or name in _UNUSED:
            continue
        if part.endswith("gcn") and re.fullmatch(r"conv\d.weight", name):  # torch-geometric 1 keeps these transposed
            tensor = tensor.t()
        for pattern, ours in _GRAPH if part.endswith("gcn") else _HEAD if part.endswith("head") else _VIT:
            name = re.sub(pattern, ours, name)
        weights[f"{_NETWORK_OF[part]}.{name}"] = tensor
    return weights
