"""The sizes of the model."""

from dataclasses import dataclass

from sftrack_ros.errors import InputError


@dataclass(frozen=True)
class NetworkConfig:
    width: int
    depth: int
    heads: int
    mlp_ratio: int
    stem: tuple[int, ...]  # channels at stride 2, at stride 4, and of each further layer at stride 4
    head: tuple[int, ...]
    graph: tuple[int, ...]  # the widths of the GCN's layers
    points: int
    fusion: str  # "tokens" appends multi-scale graph tokens; "gate" is F·g + F


@dataclass(frozen=True)
class ModelConfig:
    slow: NetworkConfig
    fast: NetworkConfig


SIZES = {
    "compact": ModelConfig(
        slow=NetworkConfig(
            96, 2, 3, 2, stem=(32, 48, 48, 48), head=(96, 64), graph=(16, 32), points=48, fusion="tokens"
        ),
        fast=NetworkConfig(64, 1, 2, 2, stem=(16, 32, 32), head=(64,), graph=(16, 16), points=48, fusion="gate"),
    ),
}


def config_of(size: str) -> ModelConfig:
    if size not in SIZES:
        raise InputError(f"unknown model size {size!r}; choose from {', '.join(SIZES)}")
    return SIZES[size]
