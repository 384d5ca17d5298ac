"""The graph branch: a GCN over sampled events."""

import warnings
from itertools import pairwise
from typing import NamedTuple

from torch import Tensor, nn

from sftrack_ros.features.graph import GRID, NEIGHBOURS
from sftrack_ros.model.config import Layer, NetworkConfig
from sftrack_ros.model.edges import neighbours

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of its own use of torch.jit
    from torch_geometric.nn import dense

RADIUS = 0.25  # of half the crop's side


class Graph(NamedTuple):
    points: Tensor  # batch x N x features
    adjacency: Tensor  # batch x N x N
    cells: Tensor  # batch x GRID² x N


def scale_projections(config: NetworkConfig) -> nn.ModuleList:
    """From each layer's pooled features to a token."""
    widths = config.graph if config.fusion == "tokens" else ()
    return nn.ModuleList(nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.width)) for width in widths)


def graph_layer(layer: Layer, inputs: int, outputs: int) -> nn.Module:
    """One of torch-geometric's dense layers. Its sparse ones do not export to ONNX."""
    if layer == "gin":
        return dense.DenseGINConv(nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Linear(outputs, outputs)))
    layers = {"graph": "DenseGraphConv", "sage": "DenseSAGEConv", "gcn": "DenseGCNConv", "gat": "DenseGATConv"}
    return getattr(dense, layers[layer])(inputs, outputs)


class GraphEncoder(nn.Module):
    """Gives one vector from the coarse grid and, for `tokens` fusion, one from each layer before it."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.edges = config.edges
        self.layers = nn.ModuleList(graph_layer(config.layer, *widths) for widths in pairwise((4, *config.graph)))
        self.projections = scale_projections(config)
        self.coarse = nn.Linear(GRID**2 * config.graph[-1], config.width)
        nn.init.zeros_(self.coarse.weight)

    def forward(self, graph: Graph) -> list[Tensor]:
        nodes, adjacency, scales = graph.points, graph.adjacency, []
        if self.edges != "knn":
            adjacency = neighbours(nodes[..., :2], nodes[..., 3] != 0, self.edges, RADIUS).to(nodes.dtype)
        adjacency = adjacency / NEIGHBOURS
        for layer in self.layers:
            nodes = layer(nodes, adjacency).relu()
            scales.append(nodes)
        vectors = [project(scale.amax(1)) for project, scale in zip(self.projections, scales, strict=False)]
        return [*vectors, self.coarse((graph.cells @ nodes).flatten(1) * (2 / nodes.shape[1]))]
