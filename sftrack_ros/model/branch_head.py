"""The centre head of OSTrack (Ye et al., 2022), which the paper uses."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from sftrack_ros.model.config import NetworkConfig
from sftrack_ros.model.layers import as_map, conv
from sftrack_ros.model.patches import CELLS


class BranchHead(nn.Module):
    """For each cell: a score, the centre's offset in cells, and the size as a share of the crop's side."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.branches = nn.ModuleDict()
        for name, outputs in ("ctr", 1), ("offset", 2), ("size", 2):
            layers = (conv(*widths, bias=True) for widths in pairwise((config.width, *config.head)))
            self.branches[name] = nn.Sequential(*layers, nn.Conv2d(config.head[-1], outputs, 1))
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.xavier_uniform_(weight)

    def forward(self, tokens: Tensor) -> Tensor:
        features = as_map(tokens)
        score, offset, size = (branch(features).float() for branch in self.branches.values())
        return torch.cat([_share(score), offset, _share(size)], 1)


def _share(logits: Tensor) -> Tensor:
    return logits.sigmoid().clamp(1e-4, 1 - 1e-4)


def best_box(maps: Tensor, windowed: bool = False) -> Tensor:
    """The best cell's centre and size (batch x 4), as shares of the crop. A Hann window favours the crop's middle."""
    scores = maps[:, 0]
    if windowed:
        window = torch.hann_window(CELLS + 2, periodic=False, device=maps.device)[1:-1]
        scores = scores * window * window[:, None]
    cell = scores.flatten(1).argmax(1)
    values = maps.flatten(2).gather(2, cell[:, None, None].expand(-1, 5, 1))[..., 0]
    return torch.cat([(torch.stack([cell % CELLS, cell // CELLS], 1) + values[:, 1:3]) / CELLS, values[:, 3:]], 1)
