"""Building blocks."""

from functools import cache
from importlib.util import find_spec

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, bias: bool = False) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=bias), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def as_map(tokens: Tensor) -> Tensor:
    side = round(tokens.shape[1] ** 0.5)
    return tokens.transpose(1, 2).unflatten(2, (side, side))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = conv(channels, channels)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.layer(features))


class Block(nn.Module):
    """A pre-norm transformer layer. In training, each of its halves is skipped for a share `drop` of the samples."""

    def __init__(self, width: int, heads: int, mlp_ratio: int, activation: nn.Module, drop: float) -> None:
        super().__init__()
        self.heads, self.drop = heads, drop
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, mlp_ratio * width), activation, nn.Linear(mlp_ratio * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self._dropped(self.proj(attention(self.qkv(self.norm1(tokens)), self.heads)))
        return tokens + self._dropped(self.mlp(self.norm2(tokens)))

    def _dropped(self, change: Tensor) -> Tensor:
        if not (self.training and self.drop):
            return change
        return change * F.dropout(change.new_ones(len(change), 1, 1), self.drop)


def attention(qkv: Tensor, heads: int) -> Tensor:
    """Torch picks its own FlashAttention-2 for half precision on a GPU; the `flash-attn` package comes before it."""
    if qkv.is_cuda and qkv.dtype != torch.float32 and _has_flash_attn():
        from flash_attn import flash_attn_qkvpacked_func

        return flash_attn_qkvpacked_func(qkv.unflatten(2, (3, heads, -1))).flatten(2)
    query, key, value = qkv.unflatten(2, (3 * heads, -1)).transpose(1, 2).chunk(3, 1)
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


@cache
def _has_flash_attn() -> bool:
    return find_spec("flash_attn") is not None and torch.cuda.get_device_capability() >= (8, 0)
