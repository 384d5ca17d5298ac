"""Objects near a target that resemble it. They are followed unreported, so that the target cannot slip onto one."""

import math
from collections.abc import Callable, Iterator, Sequence

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.proposals import Proposals
from sftrack_ros.tracking.scheduler import Scheduler
from sftrack_ros.tracking.target import Target


class LookAlikes:
    """`follow` makes a target of a box."""

    def __init__(
        self, proposals: Proposals, scheduler: Scheduler, limits: Parameters, follow: Callable[[Rect], Target]
    ) -> None:
        self._proposals, self._scheduler, self._limits, self._follow = proposals, scheduler, limits, follow
        self.followed: list[Target] = []
        self._looked: dict[Target, tuple[Rect, float]] = {}  # where each target last looked round, and at which pass

    def slices(self, targets: Sequence[Target], at: int, now_us: int) -> Iterator[None]:
        if not (self._limits.most_look_alikes and targets):
            return
        self.followed[:] = [other for other in self.followed if self._matters(other, targets)]
        self._looked = {target: self._looked.get(target, (target.filter.box, -math.inf)) for target in targets}
        for target, (box, passes) in self._looked.items():
            limits, view = self._limits, target.filter.view
            moved = math.hypot(*view.change_to(box)[:2]) > limits.look_round_travel
            if (
                (moved or target.filter.passes - passes > limits.check_passes)
                and target.filter.sure
                and target.filter.seen
            ):
                self._looked[target] = target.filter.box, target.filter.passes
                self._look_round(target, targets, at)
                yield
        for other in sorted(self.followed, key=lambda each: each.now_us):
            yield from self._scheduler.catch_up(other, at, now_us, [*targets, *self.followed])

    def _look_round(self, target: Target, targets: Sequence[Target], at: int) -> None:
        limits = self._limits
        for box in self._proposals.beside(target.filter.box, at):
            box = target.filter.box._replace(x=box.x, y=box.y)
            if len(self.followed) < limits.most_look_alikes and self._is_free(box, targets):
                found = target.find(box, at, limits.reach)
                if found and found.logit > limits.found_logit and self._is_free(found.box, targets):
                    self.followed.append(self._follow(found.box))

    def _is_free(self, box: Rect, targets: Sequence[Target]) -> bool:
        return all(box.share_with(other.filter.view) < 0.3 for other in (*targets, *self.followed))

    def _matters(self, other: Target, targets: Sequence[Target]) -> bool:
        near = [
            each
            for each in targets
            if max(map(abs, each.filter.view.change_to(other.filter.box)[:2])) < self._limits.look_alike_reach
        ]
        doubles = (
            each.filter.view.overlap(other.filter.view) > self._limits.same_overlap and each.moves_with(other)
            for each in near
        )
        return other.filter.state != State.LOST and bool(near) and not any(doubles)
