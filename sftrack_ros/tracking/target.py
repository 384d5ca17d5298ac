"""One object that is followed: its view of the events, its filter, and the search for it when it is lost."""

import math

from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Mode, State, Track
from sftrack_ros.features.history import NEVER_US, History
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import DOUBTED, Estimate
from sftrack_ros.tracking.gaps import Gaps
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.search import Search
from sftrack_ros.tracking.view import Crop, Urgency, View


class Target:
    """The scheduler asks the targets for a function's inputs, runs that on them all, and hands each its outputs."""

    def __init__(self, identity: int, view: View, model: Model, history: History, parameters: Parameters, at: int):
        self.id, self.view, self.filter = identity, view, view.filter
        self._model, self._history, self._parameters = model, history, parameters
        self._encoded: dict[str, tuple[Arrays, Arrays]] = {}  # for each network, a template and its encoding
        self._sought = True
        # Of the last pass.
        self.crop: Crop | None = None
        self._features: NDArray | None = None
        self._logit = -math.inf
        # Of the last accumulation.
        self._predicted = self.filter.box
        self._correction: tuple[float, ...] | None = None
        self._begin(at, self.filter.time_us)

    def _begin(self, at: int, now_us: int) -> None:
        self._first, self._at, self.now_us = 0, at, now_us  # it reads the events from one number up to the other
        self._slow_us, self._searched, self._rested = now_us, (at, now_us), False
        self._gaps, self._search = Gaps(self._history, at), Search(self._history, self._find, self.filter.box, at)

    def wait_to_be_seen(self) -> None:
        """Its box is only a guess, and nothing is known of it to search for."""
        self.filter.lose(self.now_us)
        self._sought = False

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
            self.filter.time_us = self._slow_us = self._history.time_of(self._at)
        self.view.feed(self._at, end)
        self._at, self.now_us = end, now_us
        tracking = self.filter.state == State.TRACKING
        if gap := self._gaps.find(end, self._parameters.gap_travel / self.filter.speed if tracking else math.inf):
            self.filter.lose(gap.until_us)
            self._place(gap.at)  # the events from before it would show the target where it no longer is

    @property
    def urgency(self) -> Urgency:
        return Urgency.NONE if self._gaps.in_doubt else self.view.urgency(self.now_us)

    def track(self, now_us: int) -> Track:
        state, score = self.filter.state, self.filter.score
        if state != State.TRACKING:
            return Track(now_us, self.id, self.filter.box.box, (0.0, 0.0), score, state)
        box, (vx, vy) = self._box_at(now_us), self.filter.velocity
        if self._gaps.in_doubt or box.share_in_view(*self._history.size) < self._parameters.least_in_view:
            return Track(now_us, self.id, self.filter.box.box, (0.0, 0.0), min(score, DOUBTED), State.LOST)
        return Track(now_us, self.id, box.box, (1e6 * vx, 1e6 * vy), score, state)

    def network(self, mode: Mode, awaited: bool) -> str:
        """That of the next pass. `awaited` says that the answer waits for it."""
        if mode != "hybrid":
            return mode
        has_time = self.now_us - self._slow_us >= self.view.slow_us[awaited]
        return "slow" if has_time or not self.filter.sure else "fast"

    def pass_inputs(self, network: str) -> Arrays | None:
        self.crop = self.view.crop(self._box_at(self.now_us), self.now_us, network)
        return self.crop and self._with_template(self.crop, network)

    def take_pass(self, network: str, outputs: Arrays | None) -> Estimate | None:
        seen = (
            self.view.estimate(self.crop, outputs, network, self._parameters.reach) if self.crop and outputs else None
        )
        self.filter.correct(seen, self._box_at(self.now_us), self.now_us, self.view.activity)
        self.view.passed(seen, self.now_us)
        self._features = outputs.get("features") if outputs and self._parameters.accumulation else None
        self._correction, self._logit = None, seen.logit if seen else -math.inf
        if network == "slow":
            self._slow_us = self.now_us
        if self.filter.sure:
            self._search.note(self.filter.box, self._at)
            self._rested = self.filter.state == State.STILL and self.filter.seen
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

    def search(self) -> None:
        """If the target is lost, look for it in one more place, and go there if that looks better than here."""
        if self.filter.state != State.LOST or not (self._sought or self.filter.seen) or self.view.template is None:
            return
        limits, (searched_at, searched_us) = self._parameters, self._searched
        if self._at - searched_at < limits.search_events or self.now_us - searched_us < self.view.search_us:
            return
        self._searched = self._at, self.now_us
        least_logit = max(limits.rested_logit if self._rested else limits.found_logit, self._logit)
        if found := self._search.look(self._first, self._at, least_logit, self.filter.box):
            self.filter.move(found.box, self.now_us)
            self._place(self._first, found.logit)

    def _place(self, first: int, logit: float = -math.inf) -> None:
        self._first, self._logit, self.crop, self._correction = first, logit, None, None
        self.view.place(first, self._at)

    def _box_at(self, now_us: int) -> Rect:
        box = self.filter.predicted(now_us, self.view.activity)
        return box.changed(self._correction) if self._correction else box

    def _find(self, box: Rect, end: int) -> Estimate | None:
        if not (crop := self.view.crop_elsewhere(box, end)):
            return None
        (outputs,) = self._model.run("slow", [self._with_template(crop, "slow")])
        return self.view.estimate(crop, outputs, "slow", reach=3.0)

    def _with_template(self, crop: Crop, network: str) -> Arrays:
        """A network that is not in use need not pay for a template's update."""
        template = self.view.template
        assert template is not None
        if network not in self._encoded or self._encoded[network][0] is not template:
            self._encoded[network] = template, self._model.run(f"{network}_template", [template])[0]
        return crop.inputs | self._encoded[network][1]
