"""The paper's losses, which the base model is trained on."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sftrack_ros.model.branch_head import best_box
from sftrack_ros.model.patches import CELLS

L1_WEIGHT = 14
DISTILLATION_WEIGHT = 0.1
_LEAST_OVERLAP = 0.7  # of a box whose corners are off by the peak's radius


def frame_losses(maps: Tensor, box: Tensor) -> dict[str, Tensor]:
    """`box` is the centre and the size, as shares of the crop."""
    found, true = _corners(best_box(maps)), _corners(box).clamp(0, 1)
    return {
        "focal": _focal(maps[:, 0], _peaks(box)),
        "l1": L1_WEIGHT * F.l1_loss(found, true),
        "giou": (1 - _generalised_overlap(found, true)).mean(),
    }


def _peaks(box: Tensor) -> Tensor:
    """CenterNet's Gaussian round the nearest cell, with its radius."""
    cells = box * CELLS
    spread, area = _LEAST_OVERLAP * cells[:, 2:].sum(1), cells[:, 2:].prod(1)
    radius = ((spread**2 + 4 * _LEAST_OVERLAP * (1 - _LEAST_OVERLAP) * area).sqrt() - spread).floor()[:, None, None]
    offsets = torch.arange(CELLS, device=box.device) - cells[:, :2, None].round().clamp(0, CELLS - 1)
    across, down = ((-18 * (offsets / (2 * radius + 1)) ** 2).exp() * (offsets.abs() <= radius)).unbind(1)
    return down[:, :, None] * across[:, None]


def _focal(scores: Tensor, peaks: Tensor) -> Tensor:
    hit, miss = scores.log() * (1 - scores) ** 2, (1 - scores).log() * scores**2 * (1 - peaks) ** 4
    return -torch.where(peaks == 1, hit, miss).sum() / len(scores)


def _corners(box: Tensor) -> Tensor:
    return torch.cat([box[:, :2] - box[:, 2:] / 2, box[:, :2] + box[:, 2:] / 2], 1)


def _generalised_overlap(a: Tensor, b: Tensor) -> Tensor:
    low, high = torch.minimum(a, b), torch.maximum(a, b)
    shared, hull = _area(high, low), _area(low, high)
    union = _area(a, a) + _area(b, b) - shared
    return shared / union - 1 + union / hull


def _area(top_left_of: Tensor, bottom_right_of: Tensor) -> Tensor:
    return (bottom_right_of[:, 2:] - top_left_of[:, :2]).clamp(min=0).prod(1)
