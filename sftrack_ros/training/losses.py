"""What the compact model is trained on."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sftrack_ros.features.inputs import log_error_of
from sftrack_ros.model.functions import Tensors
from sftrack_ros.model.head import cell_boxes, cell_centres
from sftrack_ros.model.presence import VERDICTS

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


def accumulation_losses(found: Tensor, votes: Tensor, batch: Tensors) -> dict[str, Tensor]:
    used, weight = batch["new_points"][..., 3].abs(), batch["shift_weight"]
    each = ((votes[..., :2] - batch["shift"][:, None]).abs().sum(2) * used).sum(1) / used.sum(1).clamp(min=1)
    miss, log_error = (found[:, :2] - batch["shift"]).abs().sum(1), log_error_of(found[:, 2])
    error = miss.detach() * weight + batch["change"] + 0.005
    return {
        "shift": 4 * ((miss + 0.1 * each) * weight).mean(),
        "drift": 0.2 * ((error * (-log_error).exp() + log_error + 3) * used.amax(1)).mean(),
    }


def presence_losses(logits: Tensor, batch: Tensors) -> dict[str, Tensor]:
    verdicts, real = batch["verdicts"][..., :-1], batch["verdicts"][..., -1]
    errors = F.binary_cross_entropy_with_logits(logits, verdicts, reduction="none").unbind(2)
    weights = real, 0.3 * verdicts[..., 0], 0.5 * real  # whether it moves matters only where it is present
    parts = zip(VERDICTS, errors, weights, strict=True)
    return {name: (error * weight).sum() / real.sum() for name, error, weight in parts}


def proposal_losses(cells: Tensor, clicked: Tensor, batch: Tensors) -> dict[str, Tensor]:
    wanted, click = batch["wanted"], batch["click"]
    logits = F.binary_cross_entropy_with_logits(cells[:, :2], wanted[:, :2], reduction="none") * wanted[:, 6:7]
    is_object, moves = logits.sum((2, 3)).mean(0)
    click_error = _box_errors(clicked[:, :4], click[:, :4]).sum(1)
    return {
        "object": 0.3 * is_object,
        "mover": moves,
        "extent": 2 * (_box_errors(cells[:, 2:], wanted[:, 2:6]) * wanted[:, 7:]).sum() / len(cells),
        "click": 3 * ((click_error * (-clicked[:, 4]).exp() + clicked[:, 4] + 1) * click[:, 4]).mean(),
    }


def _box_errors(found: Tensor, true: Tensor) -> Tensor:
    sizes = true[:, 2:].exp().clamp(min=2)  # a speck's box need not be known to a part of a pixel
    return (found - true).abs() / torch.cat([sizes / 2, torch.ones_like(sizes)], 1)
