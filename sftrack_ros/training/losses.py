"""What the compact model's maps are trained on."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sftrack_ros.model.head import cell_boxes, cell_centres

CENTRE_SPREAD = 0.17  # in boxes


def _cell_log_odds(maps: Tensor) -> Tensor:
    """Log probabilities of each cell and, last, of the target being in none."""
    return F.pad(maps[:, 0].flatten(1), (0, 1)).log_softmax(1)


def tracking_losses(maps: Tensor, box: Tensor, present: Tensor) -> dict[str, Tensor]:
    distance = (cell_centres(maps) - box[:, :2, None]).square().sum(1)
    share = (-distance / (2 * CENTRE_SPREAD**2)).softmax(1) * present[:, None]
    wanted = torch.cat([share, 1 - present[:, None]], 1)
    boxes, log_errors = cell_boxes(maps)
    error = (boxes - box[:, :, None]).abs()
    return {
        "centre": F.kl_div(_cell_log_odds(maps), wanted, reduction="batchmean"),
        "box": 2 * (error.sum(1) * share).sum(1).mean(),
        # The Laplace likelihood teaches the expected error, and spends the model on boxes that can be known.
        "error": 0.4 * ((error * (-log_errors).exp() + log_errors + 3).sum(1) * share).sum(1).mean(),
    }


def map_distillation(student: Tensor, teacher: Tensor) -> Tensor:
    odds = _cell_log_odds(teacher).exp()
    gap = (cell_boxes(student)[0] - cell_boxes(teacher)[0]).abs().sum(1)
    return F.kl_div(_cell_log_odds(student), odds, reduction="batchmean") + 4 * (gap * odds[:, :-1]).sum(1).mean()
