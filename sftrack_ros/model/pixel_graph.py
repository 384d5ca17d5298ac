"""The graph branch as the paper's authors built it: polarities, connected and pooled by their places in pixels."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.model.config import NetworkConfig
from sftrack_ros.model.edges import neighbours
from sftrack_ros.model.graph import scale_projections

RADIUS = 3  # pixels
VOXEL = 16, 12
SLOTS = 16
_FAR = 2**20


class Points(NamedTuple):
    events: Tensor  # batch x N x 3 integers in order of time: x, y and polarity, which is 0 in unused rows
    sensor: Tensor  # batch x 2: width and height


class PixelGraphEncoder(nn.Module):
    """Gives the vectors that `GraphEncoder` does. Every shape is fixed when tracking, as a CUDA graph needs."""

    voxel: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.edges = config.edges
        self.layers = nn.ModuleList(nn.Linear(*widths) for widths in pairwise((1, *config.graph)))
        self.norms = nn.ModuleList(map(nn.BatchNorm1d, config.graph))
        self.projections = scale_projections(config)
        self.coarse = nn.Linear(SLOTS * config.graph[-1], config.width)
        self.register_buffer("voxel", torch.tensor(VOXEL), persistent=False)

    def forward(self, points: Points) -> list[Tensor]:
        places, polarity = points.events[..., :2], points.events[..., 2:]
        used, nodes, scales = polarity[..., 0] != 0, polarity.to(self.coarse.weight.dtype), []
        adjacency = neighbours(places, used, self.edges, RADIUS).to(nodes.dtype)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            nodes = _normalised(F.elu(layer(adjacency @ nodes)), used, norm)
            scales.append(nodes)
        vectors = [
            project(_maxima(scale, (~used).long(), 1)) for project, scale in zip(self.projections, scales, strict=False)
        ]
        if self.projections:  # maxima of maxima are maxima, so pooling by voxels only moves the points
            places = _mean_places(places, used, _cells(places, used, self.voxel[None]))
        slots = _cells(places, used, (points.sensor // 3).clamp(min=1)).clamp(max=SLOTS - 1)
        return [*vectors, self.coarse(_maxima(nodes, torch.where(used, slots, SLOTS), SLOTS))]


def _normalised(nodes: Tensor, used: Tensor, norm: nn.Module) -> Tensor:
    if not norm.training:
        return norm(nodes.flatten(0, 1)).view_as(nodes)
    counted = used if used.sum() > 1 else torch.ones_like(used)
    return nodes.masked_scatter(counted[..., None], norm(nodes[counted]))  # unused rows stay out of the statistics


def _cells(places: Tensor, used: Tensor, size: Tensor) -> Tensor:
    """Each point's cell, counted row by row in a grid that just covers the points."""
    corner = torch.where(used[..., None], places, _FAR).amin(1, keepdim=True)
    column, row = (((places - corner) // size[:, None]).long() * used[..., None]).unbind(2)
    return column + row * (column.amax(1, keepdim=True) + 1)


def _mean_places(places: Tensor, used: Tensor, cells: Tensor) -> Tensor:
    together = ((cells[:, :, None] == cells[:, None]) & used[:, None])[..., None]
    return (together * places[:, None]).sum(2) / together.sum(2).clamp(min=1)


def _maxima(nodes: Tensor, slots: Tensor, count: int) -> Tensor:
    """Each of `count` slots' largest features, or zeros if it is empty. Slot `count` takes what is left out."""
    pooled = nodes.new_zeros(len(nodes), count + 1, nodes.shape[2])
    pooled = pooled.scatter_reduce(1, slots[..., None].expand_as(nodes), nodes, "amax", include_self=False)
    return pooled[:, :count].flatten(1)
