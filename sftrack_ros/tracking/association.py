"""Which target each of a detector's boxes belongs to."""

from collections.abc import Sequence

import numpy as np

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Detection
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.target import Target


def associate(
    detections: Sequence[Detection], targets: Sequence[Target], time_us: int, limits: Parameters
) -> dict[int, Target]:
    """One to one, by the detections' numbers."""
    from scipy.optimize import linear_sum_assignment  # a slow import, which most users never need

    fits = np.reshape(
        [[_fit(detection, target, time_us, limits) for target in targets] for detection in detections],
        (len(detections), len(targets)),
    )
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return {int(row): targets[column] for row, column in pairs if fits[row, column] > 0}


def _fit(detection: Detection, target: Target, time_us: int, limits: Parameters) -> float:
    """Detectors waver between classes, so a class counts for much only when the target is lost."""
    box, same_class = Rect.of(detection.box), detection.class_id == target.class_id
    overlap = box.at_least(SMALLEST_VIEW).overlap(target.path.at(time_us).at_least(SMALLEST_VIEW))
    if overlap > limits.matching_overlap and (target.filter.state.has_target or same_class or not target.class_id):
        return overlap + 0.1 * same_class
    if same_class and not target.filter.state.has_target:
        return limits.matching_overlap * max(1 - target.distance_to(box, time_us) / limits.return_distance, 0)
    return 0
