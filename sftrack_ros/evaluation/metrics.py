"""Success and precision: how boxes are compared, and how the comparisons become scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OVERLAP_THRESHOLDS = np.arange(21) / 20
PIXEL_THRESHOLDS = np.arange(51.0)
RELATIVE_THRESHOLDS = np.arange(51) / 100
FALSE_OVERLAP = 0.1


class Curve(NamedTuple):
    name: str
    x_title: str
    y_title: str
    thresholds: Floats
    percentages: Floats


def overlap(boxes: Floats, truth: Floats) -> Floats:
    """Intersection over union of each pair of x, y, w, h rows. The leading axes are broadcast."""
    low = np.maximum(boxes[..., :2], truth[..., :2])
    high = np.minimum(boxes[..., :2] + boxes[..., 2:], truth[..., :2] + truth[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    union = boxes[..., 2:].prod(axis=-1) + truth[..., 2:].prod(axis=-1) - shared
    return np.minimum(np.divide(shared, union, out=np.zeros(shared.shape), where=union > 0), 1)


def compare(boxes: Floats, truth: Floats) -> Floats:
    """For each pair, a row of: overlap, distance of the centres in pixels, and that distance in true box sizes."""
    offset = boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = offset / truth[:, 2:]
    return np.column_stack([overlap(boxes, truth), np.hypot(*offset.T), np.hypot(*relative.T)])


def false_share(boxes: Floats, truth: Floats, offered: NDArray[np.bool_] | bool = True) -> float:
    """The percentage of labels at which a box is offered that is not on the target. An absent target has no size."""
    return 100 * np.count_nonzero(offered & (overlap(boxes, truth) < FALSE_OVERLAP)) / max(len(truth), 1)


@dataclass(frozen=True)
class Score:
    """The percentage of labels that pass each threshold, and of those that have a false box."""

    figures: ClassVar[dict[str, str]] = {"sr": "SR", "false_share": "False", "pr": "PR", "npr": "NPR"}  # and headings

    success: Floats
    precision: Floats
    normalised_precision: Floats
    false_share: float

    @classmethod
    def of(cls, comparisons: Floats, total: int, false_share: float) -> "Score":
        """Score rows of `compare` out of `total` labels; a label without a row is a miss."""
        overlaps, pixels, relative = comparisons.T[:, :, None]
        passes = overlaps > OVERLAP_THRESHOLDS, pixels <= PIXEL_THRESHOLDS, relative <= RELATIVE_THRESHOLDS
        success, precision, normalised = (100 * passed.sum(axis=0) / total for passed in passes)
        return cls(success, precision, normalised, false_share)

    @classmethod
    def mean(cls, scores: Sequence["Score"], *, skip_zero_curves: bool = False) -> "Score":
        def average(curves: Floats) -> Floats:
            counted = curves.any(axis=1).sum() if skip_zero_curves else len(curves)
            return curves.sum(axis=0) / max(counted, 1)

        kinds = zip(*((s.success, s.precision, s.normalised_precision) for s in scores), strict=True)
        success, precision, normalised = (average(np.array(curves)) for curves in kinds)
        return cls(success, precision, normalised, sum(score.false_share for score in scores) / len(scores))

    @property
    def sr(self) -> float:
        """Success rate: the mean of the success curve. A perfect tracker has 95.2, as no overlap is above 1."""
        return float(self.success.mean())

    @property
    def pr(self) -> float:
        """Precision rate, at 20 px."""
        return float(self.precision[20])

    @property
    def npr(self) -> float:
        """Normalised precision rate, at 0.2."""
        return float(self.normalised_precision[20])

    def curves(self) -> list[Curve]:
        error, share = "centre error up to", "labels (%)"
        return [
            Curve("Success", "overlap above", share, OVERLAP_THRESHOLDS, self.success),
            Curve("Precision", f"{error} (px)", share, PIXEL_THRESHOLDS, self.precision),
            Curve(
                "Normalised precision", f"{error} (box sizes)", share, RELATIVE_THRESHOLDS, self.normalised_precision
            ),
        ]
