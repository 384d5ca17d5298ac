"""Finding what moves on its own. A proposal is followed as a candidate, and is a target only once that confirms it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.history import NEVER_US, History
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.backdrop import own_motion
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.proposals import Proposal, Proposals
from sftrack_ros.tracking.roster import Roster
from sftrack_ros.tracking.scheduler import Scheduler
from sftrack_ros.tracking.target import Origin, Target
from sftrack_ros.tracking.turns import Turns
from sftrack_ros.tracking.window_view import WindowView

MOST_LOGIT = 2.0  # that one check counts for, as all see much the same
FIRST_EVIDENCE = 0.5  # so that a candidate needs two checks


@dataclass
class Check:
    """The last of a candidate, or of a picked target."""

    evidence: float  # the log odds of its being a mover, over all checks
    box: Rect
    time_us: int
    passes: int = 0
    misfits: int = 0  # checks in a row that found another extent


class Discovery:
    """`model` is a compact one. `follow` makes a target of the tracker's, unless that `adopts` a candidate as it is."""

    def __init__(
        self,
        model: Model,
        history: History,
        limits: Parameters,
        roster: Roster,
        follow: Callable[[Origin, Rect, int, int], Target],
        adopts: bool,
    ) -> None:
        self._history, self._limits, self._roster, self._follow = history, limits, roster, follow
        self._model, self._adopts = model, adopts
        self.proposals, self._scheduler = Proposals(self._model, history), Scheduler(self._model, history, "hybrid")
        self._candidates: list[Target] = []
        self._checks: dict[Target, Check] = {}
        self._leads: list[Proposal] = []
        self._camera_moves = 0.0  # the share of the latest checks in which a backdrop showed
        self._turns, self._swept_us, self._clicked_us = Turns(), NEVER_US, NEVER_US
        self._news_us, self._last_id = NEVER_US, 0  # when a target was last new or missing

    def slices(self, at: int, now_us: int, picking: bool) -> Iterator[None]:
        targets = self._roster.targets
        if self._last_id != self._roster.last_id or len(self._roster.current) < max(len(targets), 1):
            self._news_us, self._last_id = now_us, self._roster.last_id
        if targets and targets[0].point and now_us >= self._clicked_us + self._limits.click_us:
            self.find_clicked(at, now_us, is_retry=True)
            yield
        if (sought := [target for target in targets if target.is_sought]) and self._sweep(at, now_us):
            for target in sought:
                target.offer([lead.box for lead in self._leads if lead.object_logit > self._limits.lead_logit])
            yield
        picked = [target for target in targets if target.origin == Origin.PICKED]
        if not (wanted := picking and self._roster.wants_more(now_us)):
            self._candidates, self._leads = [], []
        if picked or wanted or self._checks:
            self._checks = {
                target: self._checks[target] for target in (*picked, *self._candidates) if target in self._checks
            }
            yield from self._turns.of(
                lambda: self._follow_candidates(at, now_us),
                lambda: self._check_again(picked),
                lambda: self._propose(at, now_us) if wanted else iter(()),
            )

    def find_clicked(self, at: int, now_us: int, is_retry: bool = False) -> None:
        """Give the main target the box of what lies under its point, if something shows there.

        A retry asks for more, as noise gets many chances. It also waits for the middle of an object that arrives.
        """
        waiting, self._clicked_us, (least, sure) = self._roster.targets[0], now_us, self._limits.click_logit
        found = waiting.point and self.proposals.under(*waiting.point, at, reach=0.25 if is_retry else 0.8)
        if found and found.object_logit > (sure if is_retry else least):
            self._roster.replace(waiting, target := self._follow(Origin.GIVEN, found.box, at, now_us))
            if is_retry or found.object_logit < sure:
                target.wait_to_be_seen()
            self._roster.make_way_for(target)

    def warm_up(self, box: Rect, at: int, now_us: int) -> None:
        self.proposals.sweep(at, [])
        own_motion(self._history, at, [(0, box), (now_us, box)], [])

    @property
    def _most_candidates(self) -> int:
        return min(self._roster.room + 3, self._limits.most_candidates)

    @property
    def _taken(self) -> list[Rect]:
        return [target.filter.box for target in (*self._roster.current, *self._candidates)]

    def _follow_candidates(self, at: int, now_us: int) -> Iterator[None]:
        for candidate in sorted(self._candidates, key=lambda each: each.now_us):
            yield from self._try(candidate, at, now_us)
            if candidate in self._candidates:
                yield from self._scheduler.catch_up(candidate, at, now_us)

    def _check_again(self, picked: list[Target]) -> Iterator[None]:
        limits = self._limits
        for target in picked:
            check = self._checks.setdefault(target, Check(limits.confirmed_above, target.filter.box, target.now_us))
            travel = limits.watch_travel[check.evidence > limits.confirmed_above]
            if target in self._roster.targets and self._is_due(target, travel):
                target.filter.is_backdrop = self._check(target).evidence < limits.refuted_below
                yield

    def _propose(self, at: int, now_us: int) -> Iterator[None]:
        if len(self._candidates) >= self._most_candidates:
            return
        limits, taken = self._limits, self._taken
        if not self._leads and self._sweep(at, now_us):
            yield
        self._leads = [
            lead for lead in self._leads if lead.mover_logit > limits.lead_logit and _is_free(lead.box, taken)
        ]
        if self._leads:
            found = self.proposals.around(self._leads.pop(0).box, at)
            if found and found.mover_logit > limits.candidate_logit and _is_free(found.box, taken):
                place = self._model, self._history, limits
                candidate = Target(Origin.PICKED, WindowView(*place, found.box, at, now_us), *place, at)
                self._candidates.append(candidate)
                self._checks[candidate] = Check(FIRST_EVIDENCE, found.box, now_us)
            yield

    def _sweep(self, at: int, now_us: int) -> bool:
        shortest_us, longest_us = self._limits.sweep_us
        period_us = min(max(self._limits.sweep_share * (now_us - self._news_us), shortest_us), longest_us)
        if is_due := now_us >= self._swept_us + period_us:
            self._swept_us, self._leads = now_us, self.proposals.sweep(at, self._taken)
        return is_due

    def _try(self, candidate: Target, at: int, now_us: int) -> Iterator[None]:
        limits, check = self._limits, self._checks[candidate]
        is_free = _is_free(candidate.filter.box, [target.filter.box for target in self._roster.current])
        stalled = candidate.filter.passes - check.passes > limits.check_passes or (
            len(self._candidates) >= self._most_candidates and now_us - check.time_us > limits.patience_us[-1]
        )
        if stalled or not is_free or candidate.filter.state == State.LOST or check.evidence < limits.refuted_below:
            self._candidates.remove(candidate)
        elif self._is_due(candidate, limits.check_travel):
            if self._check(candidate).evidence > limits.confirmed_above and candidate.filter.sure:
                self._candidates.remove(candidate)
                self._scheduler.answer([candidate], candidate.at, at, now_us)
                target = (
                    candidate if self._adopts else self._follow(Origin.PICKED, candidate.box_at(now_us), at, now_us)
                )
                self._roster.add_picked(target, now_us)
            yield

    def _is_due(self, target: Target, travel: float) -> bool:
        check, box = self._checks[target], target.filter.box
        moved = math.hypot(*box.at_least(self._limits.check_side).change_to(check.box)[:2]) > travel
        return target.filter.state == State.TRACKING and (
            moved or (target.id > 0 and target.filter.passes - check.passes > self._limits.check_passes)
        )

    def _check(self, target: Target) -> Check:
        """Ask the network again, and the surroundings."""
        limits, check, box, at = self._limits, self._checks[target], target.box_at(target.now_us), target.at
        found, others = (
            self.proposals.around(box, at),
            [each.filter.box for each in self._roster.current if each is not target],
        )
        logit = found.mover_logit if found else -MOST_LOGIT
        # The network takes many a piece of a moving backdrop for a mover, so there the motion decides.
        lead = own_motion(self._history, at, target.path.latest(limits.check_px), others)
        self._camera_moves += 0.2 * (lead.backdrop_shows - self._camera_moves)
        if lead.is_distinct:
            logit = 1.5 * (lead.deviations - limits.least_lead)
        elif lead.backdrop_shows:  # a candidate's path may still be too short to tell
            logit = -MOST_LOGIT if target.id else -FIRST_EVIDENCE
        else:
            logit = min(logit, 1.5 * lead.deviations) * (self._camera_moves < 0.6)
        fits = found and found.box.at_least(SMALLEST_VIEW).overlap(target.filter.view) > limits.fitting_overlap
        check.misfits = check.misfits + 1 if found and not fits and found.object_logit >= 0 else 0
        if found and check.misfits > bool(target.id):
            target.reframe(found.box.shifted(target.filter.box.x - box.x, target.filter.box.y - box.y))
            check.misfits = 0
        check.evidence = min(
            check.evidence + max(min(logit, MOST_LOGIT), -MOST_LOGIT), limits.confirmed_above + MOST_LOGIT
        )
        check.box, check.passes, check.time_us = target.filter.box, target.filter.passes, target.now_us
        return check


def _is_free(box: Rect, taken: list[Rect]) -> bool:
    """Whether it is mostly outside each of them."""
    view = box.at_least(SMALLEST_VIEW)
    return all(view.shared_area(other.at_least(SMALLEST_VIEW)) < 0.4 * view.area for other in taken)
