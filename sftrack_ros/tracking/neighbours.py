"""How targets that are near each other relate."""

import math
from collections.abc import Sequence

from sftrack_ros.core.rect import Rect
from sftrack_ros.tracking.target import Target

IN_CROP, NEAR = 1.2, 2.0  # boxes from a target's centre to the edge of another


def meet(target: Target, others: Sequence[Target]) -> None:
    """Tell a target of those that its next crop may show. A far larger one is only its backdrop."""
    view = target.filter.view
    near = _within(NEAR, view, [other for other in others if other is not target])
    target.neighbours, target.filter.is_alone = _within(IN_CROP, view, near), not near
    rivals = (other for other in target.neighbours if other.filter.box.area < 4 * view.area)
    target.filter.neighbours = [other.box_at(target.now_us) for other in rivals]


def _within(reach: float, view: Rect, others: list[Target]) -> list[Target]:
    x, y, width, height = view
    return [
        other
        for other in others
        if abs((box := other.filter.box).x - x) < reach * width + box.width / 2
        and abs(box.y - y) < reach * height + box.height / 2
        and other.filter.state.has_target
    ]


def move_together(one: Target, other: Target, travel: float) -> bool:
    """Whether they touch, and have kept their distance over this travel of the first."""
    view, other_view = one.filter.view, other.filter.view
    if view.shared_area(other_view) < 0.1 * view.area:
        return False
    length = travel * min(view[2:])
    then_us, then = one.path.latest(length)[0]
    now, before = (complex(a.x - b.x, a.y - b.y) for a, b in ((view, other_view), (then, other.path.at(then_us))))
    return math.dist(then[:2], view[:2]) > length and abs(now - before) < 0.35 * math.sqrt(view.area)
