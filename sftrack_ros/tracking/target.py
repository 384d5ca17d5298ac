"""One object that is followed: its view of the events, its filter, and the search for it when it is lost."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Mode, State, Track
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.history import NEVER_US, History
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.backdrop import BackdropWatch
from sftrack_ros.tracking.filter import DOUBTED, Estimate
from sftrack_ros.tracking.gaps import Gaps
from sftrack_ros.tracking.kinematics import Kinematics
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.path import Path
from sftrack_ros.tracking.search import Search
from sftrack_ros.tracking.sighting import Sighting
from sftrack_ros.tracking.view import Crop, Urgency, View


class Origin(IntEnum):
    GIVEN = 0  # by a user
    DETECTED = 1
    PICKED = 2


class Begun(NamedTuple):
    """A pass that is under way, and how the target stood when it began. More events may come before it ends."""

    crop: Crop | None
    around: Rect
    at: int
    now_us: int
    rewind: Callable[[], None]


class Target:
    """The scheduler asks the targets for a function's inputs, runs that on them all, and hands each its outputs."""

    def __init__(self, origin: Origin, view: View, model: Model, history: History, parameters: Parameters, at: int):
        self.id, self.origin, self.class_id, self.view, self.filter = 0, origin, "", view, view.filter
        self.neighbours: list[Target] = []
        self.point: tuple[float, float] | None = None  # of a click, until an object is found there
        self._model, self._history, self._parameters = model, history, parameters
        self._encoded: dict[str, tuple[Arrays, Arrays]] = {}  # for each network, a template and its encoding
        self._begun: Begun | None = None
        self._sought, self._backdrop = True, BackdropWatch(history, parameters, self.filter)
        # Of the last pass.
        self.crop: Crop | None = None
        self._features: NDArray | None = None
        self.logit = -math.inf
        # Of the last accumulation.
        self._predicted = self.filter.box
        self._correction: tuple[float, ...] | None = None
        self._begin(at, self.filter.time_us)

    def _begin(self, at: int, now_us: int) -> None:
        self._first, self.at, self.now_us = 0, at, now_us  # it reads the events from one number up to the other
        self._slow_us, self._searched, self._rested = now_us, (at, now_us), False
        self.urgency, self.is_settled = Urgency.NONE, False  # the latter once all that follows a pass is done
        self.path, self.sighting = Path(now_us, self.filter.box), Sighting(now_us, self.filter.box)
        self.kinematics = Kinematics(self.filter.box)
        self._gaps, self._search = Gaps(self._history, at), Search(self._history, self.filter.box, at)

    def wait_to_be_seen(self) -> None:
        """Its box is only a guess, and nothing is known of it to search for."""
        self.filter.lose(self.now_us)
        self._sought = False

    def reframe(self, box: Rect) -> None:
        """The same object has this box now."""
        self.path.reframe(self.filter.box.change_to(box))
        self.view.reframe(box)
        self.kinematics.reframe(box)
        self._place(self._first)

    def correct(self, detected: Rect, time_us: int) -> None:
        """A detector's box of that time. One that fits is left alone: a detector's boxes waver more than these."""
        then = self.path.at(time_us)
        if then.at_least(SMALLEST_VIEW).overlap(detected.at_least(SMALLEST_VIEW)) < self._parameters.fitting_overlap:
            self.reframe(detected.shifted(self.filter.box.x - then.x, self.filter.box.y - then.y))

    def lost_for(self, now_us: int) -> int:
        return 0 if self.filter.state.has_target else max(now_us - self.sighting.time_us, 1)

    def restart(self) -> None:
        """Go on in another stream, where the target may be anywhere."""
        self.filter.sensor = self._history.size
        self.filter.move(self._search.sure_box, NEVER_US)
        self.filter.lose(NEVER_US)
        self._begin(0, NEVER_US)
        self._place(0)

    def feed(self, end: int, now_us: int) -> None:
        """Take the events up to number `end`, which are all those before `now_us`."""
        if self.now_us == NEVER_US and end:  # it was set before the stream began
            self.filter.time_us = self._slow_us = self._history.time_of(self.at)
            self.path = Path(self.filter.time_us, self.filter.box)
        self.view.feed(self.at, end)
        self.at, self.now_us = end, now_us
        if gap := self._gaps.find(end, self.filter.longest_gap_us):
            self.filter.lose(gap.until_us)
            self._place(gap.at)  # the events from before it would show the target where it no longer is
        self._assess()

    def _assess(self) -> None:
        self.urgency = Urgency.NONE if self._gaps.in_doubt or self.point else self.view.urgency(self.now_us)

    def gets_away_by(self, now_us: int) -> bool:
        """Whether it will have gone too far or too long without a pass, however few or many its events."""
        return now_us - self.filter.time_us >= min(self.view.stride_us(), self._parameters.overdue_us)

    def track(self, now_us: int) -> Track:
        state, score, motion = self.filter.state, self.filter.score, self.kinematics
        if state == State.TRACKING:
            box, velocity = self.box_at(now_us), motion.velocity(now_us)
            if not self._gaps.in_doubt and box.share_in_view(*self._history.size) >= self._parameters.least_in_view:
                seconds = (now_us - self.filter.time_us) / 1e6
                across, down, size = motion.spreads
                spreads = across.after(seconds), down.after(seconds), size
                rates = velocity.real, velocity.imag
                return Track(now_us, self.id, box.box, rates, score, state, self.class_id, motion.growth, spreads)
            state, score = State.LOST, min(score, DOUBTED)
        spreads = motion.spreads if state == State.STILL else self.sighting.spreads(now_us)
        return Track(now_us, self.id, self.filter.box.box, (0.0, 0.0), score, state, self.class_id, 0.0, spreads)

    def network(self, mode: Mode, awaited: bool, sharers: float) -> str:
        """That of the next pass. `awaited` says that the answer waits for it. So many targets share the slow one."""
        if mode != "hybrid":
            return mode
        has_time = self.now_us - self._slow_us >= sharers * self.view.slow_us[awaited]
        return "slow" if has_time or not self.filter.sure else "fast"

    def pass_inputs(self, network: str) -> Arrays | None:
        around = self.box_at(self.now_us)
        crop = self.view.crop(around, self.now_us, network)
        self._begun = Begun(crop, around, self.at, self.now_us, self.view.mark())
        return crop and crop.inputs | self._encoding(network)

    @property
    def is_in_pass(self) -> bool:
        return self._begun is not None

    def end_pass(self, network: str, outputs: Arrays | None) -> None:
        """Take it in as of its beginning, and then the events since. It is void if the target was placed anew."""
        if begun := self._begun:
            newest, self._begun = (self.at, self.now_us), None
            self.crop, around, self.at, self.now_us, rewind = begun
            rewind()
            self._take_pass(network, outputs, around)
            if (self.at, self.now_us) != newest:
                self.feed(*newest)

    def _take_pass(self, network: str, outputs: Arrays | None, around: Rect) -> Estimate | None:
        seen = (
            self.view.estimate(self.crop, outputs, network, self._parameters.reach) if self.crop and outputs else None
        )
        self.filter.correct(seen, around, self.now_us, self.view.activity)
        self.view.passed(seen, self.now_us)
        self._features = outputs.get("features") if outputs else None
        self._correction, self.logit = None, seen.logit if seen else -math.inf
        if network == "slow":
            self._slow_us = self.now_us
        self.path.add(self.now_us, self.filter.box)
        self.kinematics.correct(self.filter.box, self.filter.errors, self.now_us)
        if self.view.is_steady:
            self.filter.steer(*self.kinematics.course)
        if self.filter.state.has_target:
            self.sighting = Sighting(self.now_us, self.filter.box, self.filter.velocity)
        if self.filter.sure:
            self._search.note(self.filter.box, self.at)
            self._rested = self.filter.state == State.STILL and self.filter.seen
        else:
            self._backdrop.doubt()
        self.urgency, self.is_settled = Urgency.NONE, False
        return seen

    def accumulation_inputs(self) -> Arrays | None:
        if self.crop is None or self._features is None or self.filter.state != State.TRACKING:
            return None
        self._predicted = self.filter.predicted(self.now_us, self.view.activity)
        inputs = self.view.accumulation_inputs(self.crop, self._predicted, self.now_us)
        return inputs and inputs | {"features": self._features}

    def take_accumulation(self, outputs: Arrays) -> None:
        assert self.crop is not None
        self._correction = self._predicted.change_to(self.view.accumulated(self.crop, outputs, self._predicted))
        self._assess()

    def watch_backdrop(self, others: Sequence["Target"]) -> bool:
        """Returns whether that was due. A picked target has checks of its own."""
        return self.origin != Origin.PICKED and self._backdrop.check(
            self.path, self.at, [each.filter for each in others]
        )

    def search(self, others: Sequence["Target"]) -> bool:
        """If the target is lost, look for it in one more place, and go there if that looks better than here.

        Returns whether it looked.
        """
        if not self.is_sought or self.view.template is None:
            return False
        limits, (searched_at, searched_us) = self._parameters, self._searched
        if self.at - searched_at < limits.search_events or self.now_us - searched_us < self.view.search_us:
            return False
        self._searched = self.at, self.now_us
        least_logit = max(
            limits.rested_logit if self._rested else limits.found_logit,
            -math.inf if self._backdrop.refutes else self.logit,
        )
        taken = [other.filter.box for other in others if other.filter.state.has_target]
        if found := self._search.look(self.find, self._first, self.at, least_logit, [self.filter.box, *taken]):
            self.filter.move(found.box, self.now_us)
            self.path, self.kinematics = Path(self.now_us, found.box), Kinematics(found.box)
            self._backdrop.moved()
            self._place(self._first, found.logit)
        return True

    def offer(self, proposals: Sequence[Rect]) -> None:
        """Places for the search to try."""
        self._search.offer(proposals)

    @property
    def is_sought(self) -> bool:
        """A picked one is picked again instead."""
        return self.filter.state == State.LOST and self.origin != Origin.PICKED and (self._sought or self.filter.seen)

    def _place(self, first: int, logit: float = -math.inf) -> None:
        self._first, self.logit, self.crop, self._correction, self._begun = first, logit, None, None, None
        self.view.place(first, self.at)
        self._assess()

    def box_at(self, now_us: int) -> Rect:
        box = self.filter.predicted(now_us, self.view.activity)
        return box.changed(self._correction) if self._correction else box

    def find(self, box: Rect, end: int, reach: float = 3.0) -> Estimate | None:
        """A slow pass round another place, on the events up to number `end`."""
        if not (crop := self.view.crop_elsewhere(box, end)):
            return None
        (outputs,) = self._model.run("slow", [crop.inputs | self._encoding("slow")])
        return self.view.estimate(crop, outputs, "slow", reach)

    def _encoding(self, network: str) -> Arrays:
        """Of the template. A network that is not in use need not pay for its update."""
        template = self.view.template
        assert template is not None
        if network not in self._encoded or self._encoded[network][0] is not template:
            self._encoded[network] = template, self._model.run(f"{network}_template", [template])[0]
        return self._encoded[network][1]
