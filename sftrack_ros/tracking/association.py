"""What a slower detector's boxes do to the targets."""

from collections.abc import Callable, Sequence

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Box, Detection
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.roster import Roster
from sftrack_ros.tracking.target import Origin, Target


def apply_detections(
    detections: Sequence[Detection], time_us: int, roster: Roster, limits: Parameters, start: Callable[[Box], Target]
) -> list[int | None]:
    """Each corrects and names its target, or starts one. Returns their ids."""
    ids: list[int | None] = [None] * len(detections)
    boxes = [Rect.of(detection.box) for detection in detections]
    pairs = [
        (_fit(each, target, time_us, limits), i, target)
        for i, each in enumerate(detections)
        for target in roster.targets
    ]
    for fit, i, target in sorted(pairs, key=lambda pair: -pair[0]):
        if fit > 0 and not ids[i] and target.id not in ids and not target.point:
            target.origin, target.class_id, ids[i] = (
                min(target.origin, Origin.DETECTED),
                detections[i].class_id,
                target.id,
            )
            if target.filter.state.has_target:
                target.correct(boxes[i], time_us)
            else:
                roster.replace(target, start(detections[i].box))
    for i, (box, class_id) in enumerate(detections):
        doubled = (id for id, other in zip(ids, boxes, strict=True) if other.overlap(boxes[i]) > limits.same_overlap)
        ids[i] = ids[i] or next(filter(None, doubled), None)
        if not ids[i] and roster.has_room(keeping=ids):
            target = start(box)
            target.class_id, ids[i] = class_id, roster.add(target, keeping=ids)
    return ids


def _fit(detection: Detection, target: Target, time_us: int, limits: Parameters) -> float:
    """Detectors waver between classes, so a class counts for much only when the target is lost."""
    box, same_class = Rect.of(detection.box), detection.class_id == target.class_id
    overlap = box.at_least(SMALLEST_VIEW).overlap(target.path.at(time_us).at_least(SMALLEST_VIEW))
    if overlap > limits.matching_overlap and (target.filter.state.has_target or same_class or not target.class_id):
        return overlap + 0.1 * same_class
    if same_class and not target.filter.state.has_target:
        return limits.matching_overlap * max(1 - target.sighting.distance_to(box, time_us) / limits.return_distance, 0)
    return 0
