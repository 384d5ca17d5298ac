"""Graph accumulation: how far the target has moved since a pass, from the events that have come since."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.features.graph import NEIGHBOURS
from sftrack_ros.features.inputs import POINT_FEATURES
from sftrack_ros.model.config import NETWORKS, ModelConfig
from sftrack_ros.model.embedding import MATCH_CHANNELS
from sftrack_ros.model.graph import graph_layer

CHANNELS, WIDTH = 16, 48


class Accumulator(nn.Module):
    """Each event reads the pass's features under it, consults its neighbours, and votes for a shift with a weight."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stems = {name: getattr(config, name).stem for name in NETWORKS}
        self.fine = nn.ModuleDict({name: nn.Conv2d(stem[0], CHANNELS, 1) for name, stem in stems.items()})
        self.coarse = nn.ModuleDict(
            {name: nn.Conv2d(stem[1] + MATCH_CHANNELS, CHANNELS, 1) for name, stem in stems.items()}
        )
        self.nodes = nn.Sequential(
            nn.Linear(CHANNELS + POINT_FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.graph = graph_layer(config.fast.layer, WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, 6)

    def features(self, network: str, fine: Tensor, coarse: Tensor) -> Tensor:
        """The map that a network's pass leaves for the events to read."""
        return self.fine[network](fine) + F.interpolate(self.coarse[network](coarse), scale_factor=2)

    def forward(self, features: Tensor, points: Tensor, adjacency: Tensor) -> tuple[Tensor, Tensor]:
        """The shift beyond the predicted one in boxes, with a number for `log_error_of`; and each point's votes."""
        under = F.grid_sample(features, points[:, None, :, :2], align_corners=False).flatten(2).mT
        nodes = self.nodes(torch.cat([under, points], 2).flatten(0, 1)).unflatten(0, points.shape[:2])
        votes, weights = self.output(self.graph(nodes, adjacency / NEIGHBOURS).relu()).float().split(3, 2)
        votes, weights = 0.1 * votes, weights.sigmoid() * points[..., 3:4].abs()
        return (weights * votes).sum(1) / (weights.sum(1) + 0.5), votes  # few or unsure votes leave the prediction
