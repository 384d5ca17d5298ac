"""From crops to tokens."""

import torch
from torch import Tensor, nn

from sftrack_ros.features.crop import CHANNELS, SEARCH_BINS, TEMPLATE_BINS, TEMPLATE_CROPS
from sftrack_ros.model.config import NetworkConfig
from sftrack_ros.model.layers import Residual, conv

MATCH_CHANNELS = 16


class CorrelatingEmbedding(nn.Module):
    """A convolutional stem, whose search tokens also see how each place matches each cell of the template.

    A small transformer does not learn that matching in the training that a CPU affords.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        half, channels, *further = config.stem
        mixed = channels + MATCH_CHANNELS
        self.stem = nn.Sequential(conv(CHANNELS, half, 3, 2), conv(half, channels, 3, 2), *map(Residual, further))
        self.kernel = nn.Sequential(nn.Conv2d(channels, channels, 1, bias=False), nn.BatchNorm2d(channels))
        self.template_tokens = nn.Conv2d(TEMPLATE_CROPS * channels, config.width, 2, 2)
        self.search_tokens = nn.Sequential(
            conv(channels + TEMPLATE_CROPS * (TEMPLATE_BINS // 4 - 2) ** 2, mixed, 1),
            conv(mixed, config.width, 3, 2)[:2],
        )
        self.template_position = nn.Parameter(0.2 * torch.randn((TEMPLATE_BINS // 8) ** 2, config.width))
        self.search_position = nn.Parameter(0.2 * torch.randn((SEARCH_BINS // 8) ** 2, config.width))

    def template(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The template's tokens, and its cells inside the box as kernels. `image` is batch x 2 x a crop."""
        features = self.stem(image.flatten(0, 1))
        kernels = self.kernel(features[:, :, 1:-1, 1:-1]).permute(0, 2, 3, 1) / features.shape[1]
        tokens = self.template_tokens(features.reshape(len(image), -1, *features.shape[2:])).flatten(2).transpose(1, 2)
        return tokens + self.template_position, kernels.reshape(len(image), -1, features.shape[1])

    def search(self, image: Tensor, kernels: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The tokens, and the maps at strides 2 and 4 that accumulation reads."""
        fine = self.stem[0](image)
        features = self.stem[1:](fine)
        matches = (kernels @ features.flatten(2)).unflatten(2, features.shape[2:])
        mixed = self.search_tokens[0](torch.cat([features, matches], 1))
        return self.search_tokens[1](mixed).flatten(2).transpose(1, 2) + self.search_position, (fine, mixed)
