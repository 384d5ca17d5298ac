"""The graph branch: a GCN over sampled events."""

from itertools import pairwise
from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.nn.dense import DenseGraphConv

from sftrack_ros.model.config import NetworkConfig
from sftrack_ros.tracking.graph import GRID, NEIGHBOURS


class Graph(NamedTuple):
    points: Tensor  # batch x N x features
    adjacency: Tensor  # batch x N x N
    cells: Tensor  # batch x GRID² x N


class GraphEncoder(nn.Module):
    """Gives one vector from the coarse grid and, for `tokens` fusion, one from each layer before it."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DenseGraphConv(*widths) for widths in pairwise((4, *config.graph)))
        scales = config.graph if config.fusion == "tokens" else ()
        self.projections = nn.ModuleList(nn.Sequential(nn.LayerNorm(w), nn.Linear(w, config.width)) for w in scales)
        self.coarse = nn.Linear(GRID**2 * config.graph[-1], config.width)
        nn.init.zeros_(self.coarse.weight)

    def forward(self, graph: Graph) -> list[Tensor]:
        nodes, adjacency, scales = graph.points, graph.adjacency / NEIGHBOURS, []
        for layer in self.layers:
            nodes = layer(nodes, adjacency).relu()
            scales.append(nodes)
        vectors = [project(scale.amax(1)) for project, scale in zip(self.projections, scales, strict=False)]
        return [*vectors, self.coarse((graph.cells @ nodes).flatten(1) * (2 / nodes.shape[1]))]
