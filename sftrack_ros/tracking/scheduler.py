"""What runs before an answer and what after it, for all the targets in batches. Files and live streams share it."""

import math
from collections.abc import Iterator, Sequence

from sftrack_ros.core.track import Mode, State
from sftrack_ros.features.history import History
from sftrack_ros.inference.model import Model
from sftrack_ros.model.config import NETWORKS
from sftrack_ros.tracking.neighbours import meet
from sftrack_ros.tracking.target import Target
from sftrack_ros.tracking.turns import Turns
from sftrack_ros.tracking.view import Urgency

FEWEST_PARTS, MOST_PARTS = 4, 32  # that a packet may be cut into; between them, one for each of its milliseconds


class Scheduler:
    def __init__(self, model: Model, history: History, mode: Mode) -> None:
        self._model, self._history, self.mode = model, history, mode
        self._turns = Turns()
        self.is_short_of_time = False  # for several targets; each then gets only what it cannot do without

    def answer(
        self, targets: Sequence[Target], start: int, end: int, now_us: int, others: Sequence[Target] = ()
    ) -> None:
        """Bring the boxes up to `now_us` by accumulation. Only a target that would get away has passes first.

        `others` are followed too, and may be their neighbours.
        """
        self._advance(targets, start, end, now_us, [*targets, *others])
        self._accumulate(targets)

    def cannot_wait(self, target: Target, now_us: int) -> bool:
        """Whether an answer for that time is likely to need a pass first."""
        is_active = target.urgency or target.filter.state == State.TRACKING
        is_late = self._is_overdue(target) and not (target.is_in_pass and target.filter.state == State.TRACKING)
        return is_late or bool(is_active and target.gets_away_by(now_us))

    def _is_overdue(self, target: Target) -> bool:
        return target.urgency == Urgency.OVERDUE and (not self.is_short_of_time or target.gets_away_by(target.now_us))

    def answer_without_passes(self, targets: Sequence[Target], end: int, now_us: int) -> None:
        for target in targets:
            target.feed(end, now_us)
        self._accumulate(targets)

    def _accumulate(self, targets: Sequence[Target]) -> None:
        served = targets[:1] if self.is_short_of_time else targets
        if batch := {target: inputs for target in served if (inputs := target.accumulation_inputs())}:
            for target, outputs in zip(batch, self._model.run("accumulate", list(batch.values())), strict=True):
                target.take_accumulation(outputs)

    def slices(self, targets: Sequence[Target], hurried: bool = False, others: Sequence[Target] = ()) -> Iterator[None]:
        """The work after an answer, in slices of about one pass. Those that are left undone come up again."""
        everyone = [*targets, *others]
        return self._turns.of(
            lambda: self._due_passes(() if hurried else targets, everyone),
            lambda: self._upkeep(targets, everyone, hurried),
        )

    def _due_passes(self, targets: Sequence[Target], everyone: Sequence[Target]) -> Iterator[None]:
        due = sorted((each for each in targets if each.urgency), key=lambda each: each.filter.time_us)
        for first in range(0, len(due), self._model.batch):
            self._passes(due[first : first + self._model.batch], everyone, awaited=False)
            yield

    def _upkeep(self, targets: Sequence[Target], everyone: Sequence[Target], hurried: bool) -> Iterator[None]:
        for target in targets:
            if (
                (not hurried and target.view.update_template())
                or target.watch_backdrop(everyone)  # before the search, which is due after every long packet
                or target.search(everyone)
            ):
                yield

    def catch_up(self, target: Target, end: int, now_us: int, others: Sequence[Target] = ()) -> Iterator[None]:
        """All the work for a target that no answer waits for."""
        self._advance([target], target.at, end, now_us, others)
        yield from self.slices([target], others=others)

    def _advance(
        self, targets: Sequence[Target], start: int, end: int, now_us: int, everyone: Sequence[Target]
    ) -> None:
        if targets and start < end:
            span_us = now_us - self._history.time_of(start)
            shortest_us = span_us // min(max(span_us // 1000, FEWEST_PARTS), MOST_PARTS) + 1
            stride_us = min(each.view.stride_us() for each in targets)
            while start < end and (until_us := self._history.time_of(start) + max(stride_us, shortest_us)) < now_us:
                start = self._history.number_at(int(until_us), start + 1)
                for target in targets:
                    target.feed(start, self._history.time_of(start - 1))
                self._passes([each for each in targets if each.urgency], everyone)
                stride_us = min(each.view.stride_us() for each in targets)
        for target in targets:
            target.feed(end, now_us)
        if overdue := [each for each in targets if each.urgency and self._is_overdue(each)]:
            self._passes(overdue, everyone)

    def _passes(self, targets: Sequence[Target], everyone: Sequence[Target], awaited: bool = True) -> None:
        sharers = math.inf if self.is_short_of_time else max(sum(target.id > 0 for target in everyone), 1)
        due = {target: target.network(self.mode, awaited, sharers) for target in targets}
        for target in targets:
            meet(target, everyone)
        for network in NETWORKS:
            chosen = [target for target in due if due[target] == network]
            batch = {target: inputs for target in chosen if (inputs := target.pass_inputs(network))}
            outputs = dict(zip(batch, self._model.run(network, list(batch.values())), strict=True)) if batch else {}
            for target in chosen:
                target.end_pass(network, outputs.get(target))
