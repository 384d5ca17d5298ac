"""How long each target was in each state."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sftrack_ros.core.track import State, Track

MOST_LISTED = 16


class Tally:
    """A row's state holds until its target's next row."""

    def __init__(self) -> None:
        self.rows = 0
        self._first_us: dict[int, int] = {}
        self._newest: dict[int, Track] = {}
        self._state_us: defaultdict[int, Counter[State]] = defaultdict(Counter)

    def add(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            if before := self._newest.get(track.id):
                self._state_us[track.id][before.state] += max(track.t - before.t, 0)
            else:
                self._first_us[track.id] = track.t
            self._newest[track.id] = track
            self.rows += 1

    def describe(self, end_us: int, remaining: Iterable[int]) -> list[str]:
        """A line for all targets and, if there are several, one for each. The `remaining` ids last until `end_us`."""
        spent = {target: self._state_us[target].copy() for target in self._newest}
        remaining = set(remaining)
        for target, newest in self._newest.items():
            spent[target][newest.state] += max(end_us - newest.t if target in remaining else 0, 1)
        whole = f"{_shares(sum(spent.values(), Counter()))} of the time"
        if len(spent) == 1 and not any(track.class_id for track in self._newest.values()):
            return [whole]
        lines = [f"{len(spent)} target{'s' * (len(spent) > 1)}, {whole}"]
        for target in sorted(sorted(spent, key=lambda target: -spent[target].total())[:MOST_LISTED]):
            name, first = f"{target} {self._newest[target].class_id}".strip(), self._first_us[target] / 1e6
            lines.append(
                f"id {name}, {first:.2f} to {first + spent[target].total() / 1e6:.2f} s: {_shares(spent[target])}"
            )
        return lines + [f"and {len(spent) - MOST_LISTED} shorter ones"] * (len(spent) > MOST_LISTED)


def _shares(state_us: Counter[State]) -> str:
    total = state_us.total()
    return ", ".join(f"{state!s} {us / total:.0%}" for state, us in state_us.most_common() if us > 1 or us == total)
