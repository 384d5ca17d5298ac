"""From crops of event frames to tokens, as in a ViT."""

import torch
from torch import Tensor, nn

from sftrack_ros.features.frames import SEARCH, TEMPLATE
from sftrack_ros.model.config import NetworkConfig

PATCH = 16
CELLS = SEARCH.pixels // PATCH  # along each side of the head's maps


class PatchEmbedding(nn.Module):
    """Images are batch x height x width x RGB, from 0 to 255."""

    mean: Tensor
    spread: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, config.width, PATCH, PATCH)
        self.template_position = nn.Parameter(0.02 * torch.randn(1, (TEMPLATE.pixels // PATCH) ** 2, config.width))
        self.search_position = nn.Parameter(0.02 * torch.randn(1, CELLS**2, config.width))
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]), persistent=False)

    def template(self, image: Tensor) -> tuple[Tensor, None]:
        """The template's tokens. There are no kernels: attention does all the matching."""
        return self._tokens(image) + self.template_position, None

    def search(self, image: Tensor, kernels: None) -> tuple[Tensor, tuple[()]]:
        return self._tokens(image) + self.search_position, ()

    def _tokens(self, image: Tensor) -> Tensor:
        return self.patches(((image - self.mean) / self.spread).permute(0, 3, 1, 2)).flatten(2).mT
