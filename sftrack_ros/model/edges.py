"""Which points of an event graph are neighbours, worked out on the model's device."""

import torch
from torch import Tensor

from sftrack_ros.features.graph import NEIGHBOURS
from sftrack_ros.model.config import Edges

MOST_WITHIN_RADIUS = 32


def neighbours(places: Tensor, used: Tensor, edges: Edges, radius: float) -> Tensor:
    """Whether point i receives from point j (batch x N x N). `places` is batch x N x 2, in order of time."""
    count = places.shape[1]
    j = torch.arange(count, device=places.device)
    i = j[:, None]
    allowed = used[:, :, None] & used[:, None] & (i != j)
    offsets = places[:, :, None] - places[:, None]
    distance = (offsets * offsets).sum(3)
    if edges == "radius":
        allowed = allowed & (distance <= radius**2)
    if edges == "random":
        mixed = i * 7919 + j * 104729
        distance = mixed * mixed % 65521
    elif distance.is_floating_point():
        distance = (distance * 2**20).long()
    # Of points that are equally far, the nearer in time comes first.
    rank = torch.where(allowed, 2 * (distance * count + (i - j).abs()) + (j > i).long(), 2**62)
    most = min(MOST_WITHIN_RADIUS if edges == "radius" else NEIGHBOURS, count)
    return allowed & (rank <= rank.topk(most, largest=False).values[:, :, -1:])
