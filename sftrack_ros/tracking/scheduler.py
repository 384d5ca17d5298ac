"""What runs before an answer and what after it, for all the targets in batches. Files and live streams share it."""

from collections.abc import Iterator, Sequence

from sftrack_ros.core.track import Mode
from sftrack_ros.features.history import History
from sftrack_ros.inference.model import Model
from sftrack_ros.model.config import NETWORKS
from sftrack_ros.tracking.target import Target
from sftrack_ros.tracking.view import Urgency

FEWEST_PARTS, MOST_PARTS = 4, 32  # that a packet may be cut into; between them, one for each of its milliseconds


class Scheduler:
    def __init__(self, model: Model, history: History, mode: Mode) -> None:
        self._model, self._history, self.mode = model, history, mode

    def answer(self, targets: Sequence[Target], start: int, end: int, now_us: int, accumulate: bool = True) -> None:
        """Bring the boxes up to `now_us` by accumulation. Only a target that would get away has passes first."""
        if targets and start < end:
            span_us = now_us - self._history.time_of(start)
            shortest_us = span_us // min(max(span_us // 1000, FEWEST_PARTS), MOST_PARTS) + 1
            while start < end:
                until_us = self._history.time_of(start) + max(
                    min(each.view.stride_us() for each in targets), shortest_us
                )
                if until_us >= now_us:
                    break
                start = self._history.number_at(int(until_us), start + 1)
                for target in targets:
                    target.feed(start, self._history.time_of(start - 1))
                self._passes([each for each in targets if each.urgency], targets)
        for target in targets:
            target.feed(end, now_us)
        self._passes([each for each in targets if each.urgency == Urgency.OVERDUE], targets)
        if accumulate and (batch := {target: inputs for target in targets if (inputs := target.accumulation_inputs())}):
            for target, outputs in zip(batch, self._model.run("accumulate", list(batch.values())), strict=True):
                target.take_accumulation(outputs)

    def slices(self, targets: Sequence[Target], hurried: bool = False) -> Iterator[None]:
        """The work after an answer, in slices of about one pass. Those that are left undone come up again."""
        due = (
            [] if hurried else sorted((each for each in targets if each.urgency), key=lambda each: each.filter.time_us)
        )
        for first in range(0, len(due), self._model.batch):
            self._passes(due[first : first + self._model.batch], targets, awaited=False)
            yield
        for target in targets:
            if (not hurried and target.view.update_template()) or target.search():
                yield

    def _passes(self, targets: Sequence[Target], everyone: Sequence[Target], awaited: bool = True) -> None:
        due = {target: target.network(self.mode, awaited) for target in targets}
        for target in targets:
            target.meet(everyone)
        for network in NETWORKS if due else ():
            chosen = [target for target in due if due[target] == network]
            batch = {target: inputs for target in chosen if (inputs := target.pass_inputs(network))}
            outputs = dict(zip(batch, self._model.run(network, list(batch.values())), strict=True)) if batch else {}
            for target in chosen:
                target.take_pass(network, outputs.get(target))
