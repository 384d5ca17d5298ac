"""The centre head."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.features.crop import SEARCH_FACTOR
from sftrack_ros.model.config import NetworkConfig
from sftrack_ros.model.layers import as_map, conv


class CentreHead(nn.Module):
    """For each cell: a score logit; the centre's offset and the log size, in boxes; and the log error of those four."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(conv(*widths) for widths in pairwise((config.width, *config.head))))
        self.output = nn.Conv2d(config.head[-1], 9, 1)
        self.output.weight.data *= 0.2

    def forward(self, tokens: Tensor) -> Tensor:
        return self.output(self.layers(as_map(tokens)))


def cell_centres(maps: Tensor) -> Tensor:
    """x and y of each cell (2 x cells), in boxes from the crop's centre."""
    side = maps.shape[-1]
    axis = (torch.arange(side, device=maps.device) + 0.5 - side / 2) * SEARCH_FACTOR / side
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy")).flatten(1)


def cell_values(maps: Tensor) -> Tensor:
    """For each cell the logit, the box as offset and log size, and the log of its expected error: batch x 9 x cells."""
    row = torch.arange(9, device=maps.device)[:, None]
    scale = torch.where((row > 0) & (row < 5), 0.25, 1.0)
    return maps.flatten(2) * scale + (F.pad(cell_centres(maps), (0, 0, 1, 6)) - 2 * (row >= 5))


def cell_boxes(maps: Tensor) -> tuple[Tensor, ...]:
    """The boxes, and their log errors."""
    return cell_values(maps)[:, 1:].split(4, 1)
