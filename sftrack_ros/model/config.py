"""The sizes of the model, and the settings that vary them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from sftrack_ros.errors import InputError

# tokens: multi-scale graph tokens; input: one token, before the first layer; gate: F·g + F, after the last.
Fusion = Literal["tokens", "input", "gate", "none"]
Edges = Literal["knn", "radius", "random"]
Layer = Literal["graph", "sage", "gcn", "gat", "gin"]
NETWORKS = "slow", "fast"

FORMAT = 2  # of weights and of exports
MANIFEST = "model.json"


@dataclass(frozen=True)
class NetworkConfig:
    width: int
    depth: int
    heads: int
    mlp_ratio: int
    stem: tuple[int, ...]  # channels at stride 2, at stride 4, and of each further layer at stride 4; none for patches
    head: tuple[int, ...]
    graph: tuple[int, ...]  # the widths of the GCN's layers
    points: int
    fusion: Fusion
    edges: Edges = "knn"
    layer: Layer = "graph"

    @property
    def reads_frames(self) -> bool:
        """Whether it takes the paper's event frames in patches, or else windows counted in events through a stem."""
        return not self.stem


@dataclass(frozen=True)
class ModelConfig:
    slow: NetworkConfig
    fast: NetworkConfig
    frame_us: int = 10_000  # where the data set has no frames of its own
    boxes_per_frame: int = 1  # more than one is graph accumulation
    untrained: tuple[str, ...] = ()  # the parts that still have their starting weights

    @property
    def reads_frames(self) -> bool:
        return self.fast.reads_frames

    @property
    def accumulates(self) -> bool:
        return self.boxes_per_frame > 1 if self.reads_frames else "accumulator" not in self.untrained

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ModelConfig":
        networks: dict[str, Any] = {name: NetworkConfig(**_with_tuples(fields[name])) for name in NETWORKS}
        return cls(**_with_tuples(fields) | networks)


_BASE = NetworkConfig(768, 12, 12, 4, stem=(), head=(256, 128, 64, 32), graph=(16, 64), points=300, fusion="tokens")
SIZES = {
    "compact": ModelConfig(
        slow=NetworkConfig(
            96, 2, 3, 2, stem=(32, 48, 48, 48), head=(96, 64), graph=(16, 32), points=48, fusion="tokens"
        ),
        fast=NetworkConfig(64, 1, 2, 2, stem=(16, 32, 32), head=(64,), graph=(16, 16), points=48, fusion="none"),
    ),
    "base": ModelConfig(slow=_BASE, fast=replace(_BASE, depth=6, graph=(16, 32), fusion="gate")),
}

# What each setting may be: a whole number in a range, a list of them, or a word.
_OF_THE_MODEL = {"points": range(9, 1025), "frame_us": range(100, 1_000_001), "boxes_per_frame": range(1, 101)}
_OF_A_NETWORK: dict[str, Any] = {
    "fusion": get_args(Fusion),
    "edges": get_args(Edges),
    "layer": get_args(Layer),
    "graph": range(1, 1025),
    "head": range(1, 1025),
    "width": range(1, 2049),
    "depth": range(1, 49),
    "heads": range(1, 65),
}


def config_of(size: str) -> ModelConfig:
    if size not in SIZES:
        raise InputError(f"unknown model size {size!r}; choose from {', '.join(SIZES)}")
    return SIZES[size]


def with_settings(config: ModelConfig, settings: Iterable[str]) -> ModelConfig:
    """Apply each NAME=VALUE. `slow.` or `fast.` before a network's setting keeps it to that one."""
    for setting in settings:
        key, _, text = (part.strip() for part in setting.lower().partition("="))
        prefix, _, name = key.rpartition(".")
        if key not in _OF_THE_MODEL and not (prefix in ("", *NETWORKS) and name in _OF_A_NETWORK):
            raise InputError(f"unknown setting {key!r}; choose from {', '.join([*_OF_A_NETWORK, *_OF_THE_MODEL])}")
        change = {name: _value(name, text)}
        if name == "layer" and config.reads_frames:
            raise InputError("layer is a setting of compact: base has the paper's own")
        if name not in NetworkConfig.__annotations__:
            if not config.reads_frames:
                raise InputError(f"{name} is a setting of base: the compact model has no frames")
            config = replace(config, **change)
            continue
        for network in [prefix] if prefix else NETWORKS:
            config = replace(config, **{network: replace(getattr(config, network), **change)})
    for changed in config.slow, config.fast:
        if changed.width % changed.heads:
            raise InputError(f"a width of {changed.width} cannot be shared among {changed.heads} heads")
    if config.boxes_per_frame > 1 and config.fast.fusion != "gate":
        raise InputError("boxes_per_frame above 1 needs fast.fusion=gate")
    return config


def _value(name: str, text: str) -> Any:
    allowed = (_OF_THE_MODEL | _OF_A_NETWORK)[name]
    if not isinstance(allowed, range):
        if text not in allowed:
            raise InputError(f"{name} is one of {', '.join(allowed)}, not {text!r}")
        return text
    listed = name in ("graph", "head")
    parts = [part.strip() for part in text.split(",")] if listed else [text]
    if not all(part.isdecimal() and len(part) < 10 and int(part) in allowed for part in parts):
        kind = "a list, as in 16,64, of whole numbers" if listed else "a whole number"
        raise InputError(f"{name} is {kind} from {allowed[0]} to {allowed[-1]}, not {text!r}")
    return tuple(map(int, parts)) if listed else int(text)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
