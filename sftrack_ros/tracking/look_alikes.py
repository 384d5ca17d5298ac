"""Objects near a target that resemble it. They are followed unreported, so that the target cannot slip onto one."""

import math
from collections.abc import Callable, Iterator, Sequence

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.tracking.neighbours import move_together
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.proposals import Proposals
from sftrack_ros.tracking.scheduler import Scheduler
from sftrack_ros.tracking.target import Target


class LookAlikes:
    """`follow` makes a target of a box, as of an event's number and a time."""

    def __init__(
        self, proposals: Proposals, scheduler: Scheduler, limits: Parameters, follow: Callable[[Rect, int, int], Target]
    ) -> None:
        self._proposals, self._scheduler, self._limits, self._follow = proposals, scheduler, limits, follow
        self.followed: list[Target] = []
        self._looked: dict[Target, tuple[Rect, float]] = {}  # where each target last looked round, and at which pass

    def slices(self, targets: Sequence[Target], at: int, now_us: int) -> Iterator[None]:
        if not (self._limits.most_look_alikes and targets):
            self._looked.clear()
            self.followed.clear()
            return
        self.followed[:] = [other for other in self.followed if self._matters(other, targets)]
        self._looked = {target: self._looked.get(target, (target.filter.box, -math.inf)) for target in targets}
        for target in filter(self._is_due, targets):
            self._looked[target] = target.filter.box, target.filter.passes
            self._look_round(target, targets, at, now_us)
            yield
        for other in sorted(self.followed, key=lambda each: each.now_us):
            yield from self._scheduler.catch_up(other, at, now_us, [*targets, *self.followed])

    def _is_due(self, target: Target) -> bool:
        (box, passes), own = self._looked[target], target.filter
        moved = math.hypot(*own.view.change_to(box)[:2]) > self._limits.look_round_travel[target.view.is_calm]
        return (moved or own.passes - passes > self._limits.check_passes) and own.sure and own.seen

    def _look_round(self, target: Target, targets: Sequence[Target], at: int, now_us: int) -> None:
        """What lies where the target has just been may be the target, off which its box has slipped."""
        limits, own = self._limits, target.filter.box
        trail = [box for _, box in target.path.latest(1.5 * max(own[2:]))]
        for box in self._proposals.beside(own, at):
            taken = [*trail, *(other.filter.view for other in (*targets, *self.followed))]
            if len(self.followed) < limits.most_look_alikes and max(map(box.share_with, taken)) < 0.3:
                found = target.find(own._replace(x=box.x, y=box.y), at, limits.reach)
                if found and found.logit > limits.found_logit and max(map(found.box.share_with, taken)) < 0.3:
                    self.followed.append(self._follow(found.box, at, now_us))

    def _matters(self, other: Target, targets: Sequence[Target]) -> bool:
        """It does near a target, and anywhere while one is sought, unless it has come to share a target's object."""
        limits, view = self._limits, other.filter.view
        covered = (each for each in targets if view.overlap(each.filter.view) > limits.same_overlap)
        if any(move_together(each, other, limits.together_travel) for each in covered):
            return False
        distances = (max(map(abs, each.filter.view.change_to(view)[:2])) * each.filter.sure for each in targets)
        return other.filter.state != State.LOST and min(distances) < limits.look_alike_reach
