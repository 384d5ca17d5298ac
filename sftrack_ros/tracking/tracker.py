"""The tracker that the node, the command line, evaluation and training all use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.settings import check_box, check_point, check_setting
from sftrack_ros.core.track import DEFAULT_MODE, Box, Detection, Mode, State, Track, endings
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events, as_events, plain
from sftrack_ros.events.limits import check_size
from sftrack_ros.features.crop import SMALLEST_VIEW, stride_of
from sftrack_ros.features.history import CHUNK, History, last_run
from sftrack_ros.inference.loading import open_model
from sftrack_ros.inference.offloading import Offload, Offloading
from sftrack_ros.tracking.association import apply_detections
from sftrack_ros.tracking.discovery import Discovery
from sftrack_ros.tracking.frame_view import FrameView
from sftrack_ros.tracking.look_alikes import LookAlikes
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.roster import Roster
from sftrack_ros.tracking.scheduler import Scheduler
from sftrack_ros.tracking.target import Origin, Target
from sftrack_ros.tracking.turns import Turns
from sftrack_ros.tracking.warm_up import SIZE, warm_up_stream
from sftrack_ros.tracking.window_view import WindowView

MOST_LIVE_EVENTS = 200_000  # of one packet; a larger one is thinned
CATCH_UP_STEPS = 200  # at most, for a box from the past


class Tracker:
    """Follows objects in an event stream. Feed it with `update`, or live with `answer` and `refine`."""

    _target_type = Target

    def __init__(
        self,
        width: int,
        height: int,
        mode: Mode = DEFAULT_MODE,
        *,
        model: str | Path | None = None,
        device: str = "auto",
        auto_select: bool = True,
        max_targets: int = 1,
        frames: NDArray | None = None,
        parameters: Parameters = Parameters(),  # noqa: B008 (it is frozen)
    ) -> None:
        self._model, self._history, self._parameters = Offloading(open_model(model, device)), History(*SIZE), parameters
        self._scheduler = Scheduler(self._model, self._history, check_setting("mode", mode))
        self._compact = open_model(None, "cpu") if self._model.framing else self._model  # it finds movers for base too
        self._roster = Roster(check_setting("max_targets", max_targets), parameters)
        self.auto_select, self.shed_events, self._frames, self._polarities = auto_select, 0, None, set[float]()
        self._warm_up()
        self._roster.last_id, self._frames = 0, frames
        self.restart(width, height, keep_target=False)

    @property
    def width(self) -> int:
        return self._history.width

    @property
    def height(self) -> int:
        return self._history.height

    @property
    def max_targets(self) -> int:
        return self._roster.places

    @property
    def mode(self) -> Mode:
        return self._scheduler.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._scheduler.mode = check_setting("mode", mode)

    @property
    def track(self) -> Track:
        """The main target's."""
        if self._targets:
            return self._targets[0].track(self._now_us)
        return Track(self._now_us, 0, (0.0, 0.0, 0.0, 0.0), (0.0, 0.0), 0.0, State.IDLE)

    @property
    def tracks(self) -> list[Track]:
        return [target.track(self._now_us) for target in self._targets]

    @property
    def next_id(self) -> int:
        return self._roster.last_id + 1

    @property
    def is_picking(self) -> bool:
        """Whether an object that nobody has described may become a target: by `auto_select`, or under a click."""
        wants_more = self.auto_select and self._roster.wants_more(self._now_us)
        return wants_more or any(target.point for target in self._targets)

    def set_target(self, box: Box, t: int | None = None, seen: bool = True) -> int:
        """Follow what is in `box` (x, y, w, h) now, or was at the stream's time `t` in µs, as the main target.

        Without `seen`, it is lost until something moves there. Returns the new id.
        """
        target = self._caught_up(Origin.GIVEN, box, t)
        if not seen:
            target.wait_to_be_seen()
        return self._roster.set_main(target)

    def add_target(self, box: Box, t: int | None = None) -> int:
        """As `set_target`, beside the others."""
        if not self._roster.has_room():
            raise InputError(f"there is no room for another target: max_targets is {self.max_targets}")
        return self._roster.add(self._caught_up(Origin.GIVEN, box, t))

    def pick(self, x: float, y: float) -> int:
        """Follow the whole object under this point as the main target, which is lost until one shows there."""
        point = check_point((x, y), self._history.size)
        self.set_target(Rect(*point, SMALLEST_VIEW, SMALLEST_VIEW).box, seen=False)
        self._targets[0].point = point
        self._discovery.find_clicked(*self._answered)
        return self._roster.last_id

    def add_detections(self, detections: Sequence[Detection], t: int | None = None) -> list[int | None]:
        """Take a slower detector's boxes of the stream's time `t`. Returns their ids: None where there is no room."""
        detections = [Detection(check_box(box, sensor=self._history.size), name) for box, name in detections]
        time_us = self._checked_time(t)
        return apply_detections(
            detections, time_us, self._roster, self._parameters, lambda box: self._caught_up(Origin.DETECTED, box, t)
        )

    def remove_target(self, id: int) -> None:
        self._roster.remove(id)

    def clear_target(self) -> None:
        """Drop every target, and stay idle until one is set, or `auto_select` is."""
        self._targets.clear()
        self.auto_select = False

    def restart(self, width: int, height: int, keep_target: bool) -> None:
        """The stream has begun again, or changed its size. A kept target is lost, and is searched for."""
        self._history.reset(*check_size(width, height))
        self._model.cancel()
        self._discovery = Discovery(
            self._compact, self._history, self._parameters, self._roster, self._new_target, self._compact is self._model
        )
        self._look_alikes = LookAlikes(
            self._discovery.proposals,
            Scheduler(self._model, self._history, "fast"),
            self._parameters,
            partial(self._new_target, Origin.PICKED),
        )
        self._turns = Turns()
        self._answered = 0, self._history.newest_us  # up to which event's number, and which time
        self._step_end_us: int | None = None
        self._told: dict[int, Track] = {}
        if not keep_target:
            self._targets.clear()
        for target in self._targets:
            target.restart()

    def update(self, events: Events) -> list[Track]:
        """What changes in each step that these events complete. The steps do not depend on how the stream is cut."""
        events, tracks = as_events(events, self._polarities), list[Track]()
        while len(events):
            taken = self._history.add(events[:CHUNK])
            while (end_us := self._completed_step()) is not None:
                end = self._history.number_at(end_us, self._answered[0])
                now_us = end_us if self._model.framing else self._history.time_of(end - 1)
                self._answer(end, now_us)
                tracks += self._changes(now_us)
                self.refine()
            if taken < min(len(events), CHUNK):
                self.restart(self.width, self.height, keep_target=True)
            events = events[taken:]
        return tracks

    def answer(self, events: Events) -> Track:
        """The newest track, for bounded work however many events come. Call `refine` once it is sent."""
        events = as_events(events, self._polarities)
        if len(events) > MOST_LIVE_EVENTS:
            kept = plain(events)[:: -stride_of(len(events), MOST_LIVE_EVENTS)][::-1]
            self.shed_events += len(events) - len(kept)
            events = kept.copy().view(EVENT)
        if (taken := self._history.add(events)) < len(events):
            self.restart(self.width, self.height, keep_target=True)
            self._history.add(last_run(events[taken:]))
        self._answer(self._history.count, self._history.newest_us)
        return self.track

    def can_answer(self, newest_us: int) -> bool:
        """Not while `refine` has a network under way, if a current box would need a pass first."""
        if not self._model.is_busy:
            return True
        return not any(self._scheduler.cannot_wait(target, newest_us) for target in self._roster.current)

    def refine(
        self, hurried: bool = False, stop: Callable[[], bool] = lambda: False, offload: Offload | None = None
    ) -> None:
        """The work that an answer need not wait for: passes, unless `hurried`, and looking for targets.

        It is done in slices. After each, it ends if `stop` says so, and leaves the rest to the next call.
        `offload` has a network run elsewhere. Meanwhile it may call `restart`, and `answer` if `can_answer`.
        """
        if not self._is_settled:
            with self._model.to(offload):
                for _ in self._slices(hurried):
                    if stop():
                        break
        self._scheduler.is_short_of_time = len(self._targets) > 1 and stop()

    @property
    def _is_settled(self) -> bool:
        """Whether `refine` would find nothing to do, as after most packets."""
        for target in self._targets:
            if target.urgency or not (target.is_settled and target.filter.state.has_target):
                return False
        return bool(self._targets) and not (self._look_alikes.followed or (self.auto_select and self._roster.room))

    def _slices(self, hurried: bool) -> Iterator[None]:
        targets, look_alikes = self._targets, self._look_alikes
        self._roster.resolve_doubles()
        self._roster.drop_stale(self._answered[1])
        # Where there is room, a look-alike becomes a target itself.
        aided = () if self._model.framing or (self.auto_select and self._roster.room) else targets
        put_off = hurried or (self._scheduler.is_short_of_time and not look_alikes.followed)
        yield from self._turns.of(
            lambda: self._scheduler.slices(targets, hurried, look_alikes.followed),
            lambda: iter(()) if put_off else look_alikes.slices(aided, *self._answered),
            lambda: self._discovery.slices(*self._answered, self.auto_select),
        )
        for target in targets:
            target.is_settled = not put_off

    @property
    def _targets(self) -> list[Target]:
        return self._roster.targets

    def _changes(self, now_us: int) -> list[Track]:
        """A target that has gone ends as lost."""
        told, self._told = self._told, {target.id: target.track(now_us) for target in self._targets}
        ends = endings(told.values(), self._told, now_us)
        return ends + [new for id, new in self._told.items() if id not in told or new[1:7] != told[id][1:7]]

    @property
    def _now_us(self) -> int:
        return self._history.newest_us if self._history.count else 0

    def _completed_step(self) -> int | None:
        """When the current step ended, if an event has come since. Its first event decides when that is."""
        if self._step_end_us is None and self._answered[0] < self._history.count:
            first_us = self._history.time_of(self._answered[0])
            ends = [target.view.step_end_us(first_us) for target in self._targets]
            if not ends and not self.auto_select:
                self._answered = self._history.count, self._history.newest_us
                return None
            self._step_end_us = min(ends, default=first_us + self._parameters.step_us)
        return self._step_end_us if (self._step_end_us or 0) <= self._history.newest_us else None

    def _answer(self, end: int, now_us: int) -> None:
        if self._model.is_busy:
            self._scheduler.answer_without_passes(self._targets, end, now_us)
        else:
            self._scheduler.answer(self._targets, self._answered[0], end, now_us, self._look_alikes.followed)
        self._answered, self._step_end_us = (end, now_us), None

    def _new_target(self, origin: Origin, box: Rect, at: int, now_us: int) -> Target:
        place = self._model, self._history, self._parameters, box, at, now_us
        view = FrameView(*place, self._frames) if self._model.framing else WindowView(*place)
        return self._target_type(origin, view, self._model, self._history, self._parameters, at)

    def _checked_time(self, t: int | None) -> int:
        """Of a box that is given. The other targets are brought up to the newest event."""
        history = self._history
        if t is not None and history.oldest and t < history.time_of(history.oldest):
            held_ms = (history.newest_us - history.time_of(history.oldest)) / 1e3
            raise InputError(f"the box is older than the {held_ms:.0f} ms of events that are held; give a newer one")
        self._answer(history.count, history.newest_us)
        return history.newest_us if t is None else min(int(t), history.newest_us)

    def _caught_up(self, origin: Origin, box: Box, t: int | None) -> Target:
        history, box, now_us = self._history, check_box(box, sensor=self._history.size), self._checked_time(t)
        at, shortest_us = history.number_at(now_us + 1), (history.newest_us - now_us) / CATCH_UP_STEPS
        targets: Sequence[Target] = [self._new_target(origin, Rect.of(box), at, now_us)]
        while at < history.count:
            first_us = history.time_of(at)
            now_us = min(max(targets[0].view.step_end_us(first_us), int(first_us + shortest_us)), history.newest_us)
            start, at = at, history.number_at(now_us + 1, at)
            self._scheduler.answer(targets, start, at, now_us)
            list(self._scheduler.slices(targets))
        return targets[0]

    def _warm_up(self) -> None:
        """Take every path once, so that nothing is compiled while a real packet waits."""
        before, (box, following), elsewhere = warm_up_stream()
        self.restart(*SIZE, keep_target=False)
        self.update(last_run(before))
        self.pick(*Rect.of(box)[:2])
        self._discovery.warm_up(Rect.of(box), *self._answered)
        self.set_target(box)
        self.update(following)
        self.restart(*SIZE, keep_target=True)
        self.update(elsewhere)
        self.answer(last_run(elsewhere))
