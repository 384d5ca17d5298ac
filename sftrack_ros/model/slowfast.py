"""The slow and the fast tracker: one network, configured twice. `compact` has three small models beside them."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sftrack_ros.errors import InputError
from sftrack_ros.model.accumulator import Accumulator
from sftrack_ros.model.branch_head import BranchHead
from sftrack_ros.model.config import NETWORKS, ModelConfig, NetworkConfig, config_of
from sftrack_ros.model.embedding import CorrelatingEmbedding
from sftrack_ros.model.graph import Graph, GraphEncoder
from sftrack_ros.model.head import CentreHead
from sftrack_ros.model.layers import Block
from sftrack_ros.model.patches import PatchEmbedding
from sftrack_ros.model.pixel_graph import PixelGraphEncoder, Points
from sftrack_ros.model.presence import Presence
from sftrack_ros.model.proposer import Proposer

log = logging.getLogger(__name__)

# Embedding, graph encoder, activation, the last layer's stochastic depth, and head.
_FOR_FRAMES: tuple[Any, ...] = PatchEmbedding, PixelGraphEncoder, nn.GELU, 0.1, BranchHead
_FOR_WINDOWS: tuple[Any, ...] = CorrelatingEmbedding, GraphEncoder, nn.ReLU, 0.0, CentreHead

AnyGraph = Graph | Points | None


class Output(NamedTuple):
    maps: Tensor  # the head's
    tokens: Tensor  # the transformer's search tokens, which distillation compares
    layers: tuple[Tensor, ...]  # the stem's maps


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        embedding, graph, activation, drop, head = _FOR_FRAMES if config.reads_frames else _FOR_WINDOWS
        self.config = config
        self.embedding = embedding(config)
        self.graph = None if config.fusion == "none" else graph(config)
        self.blocks = nn.ModuleList(
            Block(config.width, config.heads, config.mlp_ratio, activation(), drop * i / max(config.depth - 1, 1))
            for i in range(config.depth)
        )
        self.norm = nn.LayerNorm(config.width, eps=1e-6)
        self.head = head(config)

    def forward(self, template: Tensor, search: Tensor, graph: AnyGraph, template_graph: AnyGraph = None) -> Output:
        tokens, kernels = self.embedding.template(template)
        return self.locate(tokens, kernels, search, graph, self.graph_tokens(template_graph))

    def locate(
        self, template: Tensor, kernels: Any, search: Tensor, graph: AnyGraph, template_tokens: Sequence[Tensor] = ()
    ) -> Output:
        graphs = template_tokens, self.graph_tokens(graph)
        search, layers = self.embedding.search(search, kernels)
        tokens = torch.cat([search, template], 1)
        for depth, block in enumerate(self.blocks):
            due = [t for scales in graphs for i, t in enumerate(scales) if i * len(self.blocks) // len(scales) == depth]
            tokens = block(torch.cat([tokens, *due], 1) if due else tokens)
        features = self.norm(tokens[:, : search.shape[1]])
        return Output(self.decide(features, graph), features, layers)

    def graph_tokens(self, graph: AnyGraph) -> list[Tensor]:
        """One for each scale, if the graph joins the transformer's tokens."""
        if self.graph is None or graph is None or self.config.fusion == "gate":
            return []
        return [vector[:, None] for vector in self.graph(graph)]

    def decide(self, features: Tensor, graph: AnyGraph) -> Tensor:
        """The head's maps. Graph accumulation runs only this again, with a graph that has grown."""
        if self.graph is not None and graph is not None and self.config.fusion == "gate":
            features = features * (1 + self.graph(graph)[-1][:, None])
        return self.head(features)


class SlowFast(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.slow, self.fast = Network(config.slow), Network(config.fast)
        if not config.reads_frames:
            self.accumulator, self.presence, self.proposer = Accumulator(config), Presence(), Proposer()

    @classmethod
    def from_config(cls, size: str) -> "SlowFast":
        return cls(config_of(size))

    def serving(self) -> dict[str, str]:
        """The network that serves under each name. A trained one takes the place of one that is not."""
        trained = [name for name in NETWORKS if name not in self.config.untrained]
        if not trained:
            raise InputError("neither of this model's trackers has been trained")
        if len(trained) == 1:
            log.warning("only the %s tracker of this model is trained, so it serves every mode", trained[0])
        return {name: name if name in trained else trained[0] for name in NETWORKS}
