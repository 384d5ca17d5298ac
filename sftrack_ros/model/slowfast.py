"""The slow and the fast tracker: one network, configured twice."""

import torch
from torch import Tensor, nn

from sftrack_ros.model.config import ModelConfig, NetworkConfig, config_of
from sftrack_ros.model.embedding import CorrelatingEmbedding
from sftrack_ros.model.graph import Graph, GraphEncoder
from sftrack_ros.model.head import CentreHead
from sftrack_ros.model.layers import Block


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = CorrelatingEmbedding(config)
        self.graph = GraphEncoder(config)
        self.blocks = nn.ModuleList(Block(config.width, config.heads, config.mlp_ratio) for _ in range(config.depth))
        self.norm = nn.LayerNorm(config.width, eps=1e-6)
        self.head = CentreHead(config)

    def forward(self, template: Tensor, search: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
        """The head's maps, and the transformer's search tokens, which distillation compares."""
        return self.locate(*self.embedding.template(template), search, graph)

    def locate(self, template: Tensor, kernels: Tensor, search: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
        vectors = self.graph(graph)
        search = self.embedding.search(search, kernels)
        tokens = torch.cat([search, template], 1)
        for depth, block in enumerate(self.blocks):
            if self.config.fusion == "tokens":
                due = [v[:, None] for i, v in enumerate(vectors) if i * len(self.blocks) // len(vectors) == depth]
                tokens = torch.cat([tokens, *due], 1)
            tokens = block(tokens)
        features = self.norm(tokens[:, : search.shape[1]])
        fused = features * (1 + vectors[-1][:, None]) if self.config.fusion == "gate" else features
        return self.head(fused), features


class SlowFast(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.slow, self.fast = Network(config.slow), Network(config.fast)

    @classmethod
    def from_config(cls, size: str) -> "SlowFast":
        return cls(config_of(size))
