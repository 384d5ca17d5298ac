"""The proposal network: what objects a tile holds, and which of them move on their own."""

import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.features.tile import TILE_CHANNELS
from sftrack_ros.model.layers import Residual, conv


class Proposer(nn.Module):
    """A small U-Net. For each cell of 4x4 bins it gives the logits of an object and of one that moves on its own,
    then the offset of that object's centre and its log size, both in cells.

    It also gives such a box for what a click on the tile's centre would mean, and the log of that one's error.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(TILE_CHANNELS, 32, 3, 2), conv(32, 32, 3, 2), Residual(32))
        self.middle = nn.Sequential(conv(32, 48, 3, 2), Residual(48))
        self.coarse = nn.Sequential(conv(48, 64, 3, 2), Residual(64), conv(64, 48, 1))
        self.backdrop = nn.Conv2d(48, 48, 1)  # how the whole tile moves
        self.up, self.to_fine = Residual(48), conv(48, 32, 1)
        self.head = conv(32, 32)
        self.output = nn.Conv2d(32, 6, 1)
        self.click = nn.Sequential(nn.Flatten(), nn.Linear(48 * 4 * 4, 128), nn.ReLU())
        self.click_output = nn.Linear(128, 5)
        self.output.weight.data *= 0.2
        self.output.bias.data[:2] = -4  # type: ignore[union-attr]

    def forward(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(tile)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = coarse + self.backdrop(F.adaptive_avg_pool2d(coarse, 1))
        middle = self.up(middle + F.interpolate(coarse, scale_factor=2))
        cells = self.output(self.head(fine + F.interpolate(self.to_fine(middle), scale_factor=2)))
        return cells, self.click_output(self.click(middle[:, :, 2:6, 2:6]))
