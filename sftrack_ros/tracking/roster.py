"""The targets: their ids, their order, and which gives its place up."""

from collections.abc import Container

from sftrack_ros.errors import InputError
from sftrack_ros.tracking.neighbours import move_together
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.target import Origin, Target


class Roster:
    def __init__(self, places: int, limits: Parameters) -> None:
        self.places, self._limits = places, limits
        self.targets: list[Target] = []  # the main one first, then by age
        self.last_id = 0

    @property
    def current(self) -> list[Target]:
        return [target for target in self.targets if target.filter.state.has_target]

    @property
    def room(self) -> int:
        return self.places - len(self.targets)

    def wants_more(self, now_us: int) -> bool:
        return self.room > 0 or any(target.lost_for(now_us) for target in self._of(Origin.PICKED))

    def set_main(self, target: Target) -> int:
        """A picked target on the same object makes way."""
        self.targets[:1] = [target]
        self.make_way_for(target)
        return self._named(target)

    def has_room(self, keeping: Container[int | None] = ()) -> bool:
        return bool(self.room or self._spare(keeping))

    def add(self, target: Target, keeping: Container[int | None] = ()) -> int:
        """If need be it takes the place of a picked target, or of a detected one that is lost."""
        self.make_way_for(target)
        if not self.room:
            self.targets.remove(self._spare(keeping)[-1])
        self.targets.append(target)
        return self._named(target)

    def remove(self, id: int) -> None:
        if id not in [target.id for target in self.targets]:
            raise InputError(f"there is no target {id}")
        self.targets[:] = [target for target in self.targets if target.id != id]

    def add_picked(self, target: Target, now_us: int) -> None:
        """It is a lost one that it resembles, if that could have come here. Otherwise it needs a free place."""
        lost = [other for other in self._of(Origin.PICKED) if other.lost_for(now_us)]
        nearest = min(lost, key=lambda other: other.sighting.distance_to(target.filter.box, now_us), default=None)
        if nearest and nearest.sighting.distance_to(target.filter.box, now_us) < self._limits.return_distance:
            self.replace(nearest, target)
            return
        if not self.room and (stale := self._stale(now_us) or [each for each in lost if each.filter.is_backdrop]):
            self.targets.remove(stale[0])
        if self.room:
            self.targets.append(target)
            self._named(target)

    def replace(self, old: Target, new: Target) -> None:
        new.id, new.origin, new.class_id = old.id, old.origin, old.class_id
        self.targets[self.targets.index(old)] = new

    def make_way_for(self, target: Target) -> None:
        for other in self._of(Origin.PICKED):
            if other is not target and other.filter.view.overlap(target.filter.view) > self._limits.same_overlap:
                self.targets.remove(other)

    def resolve_doubles(self) -> None:
        """Of two on one object a picked one goes, and else the one that fits it worse is lost."""
        for target in self.current:
            neighbours, target.neighbours = target.neighbours, []  # once for each pass
            for other in neighbours:
                if {target, other} <= set(self.current):
                    self._resolve(*sorted((target, other), key=lambda each: (each.origin, each.id)))

    def _resolve(self, elder: Target, younger: Target) -> None:
        smaller, larger = sorted((elder, younger), key=lambda each: each.filter.box.area)
        coincide = elder.filter.view.overlap(younger.filter.view) > self._limits.same_overlap
        if not (coincide or younger.origin == Origin.PICKED) or not move_together(
            smaller, larger, self._limits.together_travel
        ):
            return
        if younger.origin != Origin.PICKED:
            worse = min(elder, younger, key=lambda each: each.logit)
            worse.filter.lose(worse.now_us)
            return
        self.targets.remove(younger)
        if elder.origin == Origin.PICKED:
            elder.reframe(elder.filter.box.joined(younger.filter.box))

    def drop_stale(self, now_us: int) -> None:
        """The only target stays until another needs its place: it may come back."""
        for target in self._stale(now_us)[: len(self.targets) - 1]:
            self.targets.remove(target)

    def _stale(self, now_us: int) -> list[Target]:
        limits = self._limits.patience_us
        return [each for each in self.targets if each.origin and each.lost_for(now_us) > limits[each.origin - 1]]

    def _spare(self, keeping: Container[int | None]) -> list[Target]:
        lost = [each for each in self.targets if each.origin and not each.filter.state.has_target]
        return [target for target in lost if target.id not in keeping] or self._of(Origin.PICKED)

    def _of(self, origin: Origin) -> list[Target]:
        return [target for target in self.targets if target.origin == origin]

    def _named(self, target: Target) -> int:
        target.id = self.last_id = self.last_id + 1
        return target.id
