"""Graph accumulation: how far the target has moved since a pass, from the events that have come since."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.features.crop import SEARCH_BINS
from sftrack_ros.features.graph import NEIGHBOURS
from sftrack_ros.features.inputs import POINT_FEATURES
from sftrack_ros.model.config import NETWORKS, ModelConfig
from sftrack_ros.model.embedding import MATCH_CHANNELS
from sftrack_ros.model.graph import graph_layer

SIDE, CHANNELS, WIDTH = SEARCH_BINS // 2, 16, 48


class Accumulator(nn.Module):
    """Each event reads the pass's features under it, consults its neighbours, and votes for a shift with a weight."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stems = {name: getattr(config, name).stem for name in NETWORKS}
        self.fine = nn.ModuleDict({name: nn.Conv2d(stem[0], CHANNELS, 1) for name, stem in stems.items()})
        self.coarse = nn.ModuleDict(
            {name: nn.Conv2d(stem[1] + MATCH_CHANNELS, 4 * CHANNELS, 1) for name, stem in stems.items()}
        )
        self.nodes = nn.Sequential(
            nn.Linear(CHANNELS + POINT_FEATURES + 2, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.graph = graph_layer(config.fast.layer, WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, 4)

    def features(self, network: str, fine: Tensor, coarse: Tensor) -> Tensor:
        """What a network's pass leaves for the events to read: batch x CHANNELS x SIDE²."""
        return (self.fine[network](fine) + F.pixel_shuffle(self.coarse[network](coarse), 2)).flatten(2)

    def forward(self, features: Tensor, points: Tensor, adjacency: Tensor) -> tuple[Tensor, Tensor]:
        """The shift beyond the predicted one, in boxes, and each point's vote for it."""
        place = (points[..., :2] + 1) * (SIDE / 2)
        cell = place.floor().clamp(0, SIDE - 1)
        index = (cell[..., 0] + SIDE * cell[..., 1]).long()[:, None].expand(-1, CHANNELS, -1)
        nodes = self.nodes(torch.cat([features.gather(2, index).transpose(1, 2), points, place - cell - 0.5], 2))
        votes, weights = self.output(self.graph(nodes, adjacency / NEIGHBOURS).relu()).float().split(2, 2)
        votes, weights = 0.1 * votes, weights.sigmoid().square() * points[..., 3:4].abs()
        return (weights * votes).sum(1) / (weights.sum(1) + 0.2), votes  # few or unsure votes leave the prediction
