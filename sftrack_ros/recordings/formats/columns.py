"""Events held as columns of numbers, in text or arrays: which column is which, and what its values mean."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, Events, make_events, on_value
from sftrack_ros.recordings import times
from sftrack_ros.recordings.formats.base import Recording
from sftrack_ros.recordings.order import is_shuffled
from sftrack_ros.recordings.tables import words_in

Column = NDArray[Any]

FIELDS = "txyp"
ALIASES = {
    "t": {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp"},
    "x": {"x", "xs", "col", "column"},
    "y": {"y", "ys", "row"},
    "p": {"p", "ps", "pol", "polarity", "polarities", "on"},
}
USUAL_ORDERS = ("txyp", "xypt", "xytp", "tpxy")
USUAL_POLARITIES = (-1, 0, 1, 2, 2**8 - 1, 2**16 - 1, 2**32 - 1, 2.0**64)


def find_named(names: Sequence[str]) -> list[int] | None:
    """Return the places of t, x, y and p among the names, if each is there once. An exact name comes first."""
    places = []
    for field in FIELDS:
        exact = [index for index, name in enumerate(names) if name.lower() in ALIASES[field]]
        found = exact or [index for index, name in enumerate(names) if ALIASES[field] & set(words_in(name))]
        if len(found) != 1:
            return None
        places += found
    return places if len(set(places)) == len(FIELDS) else None


class ColumnRecording(Recording):
    """A table says nothing of its conventions, so they are settled on a sample from all over it."""

    _may_restart = False

    @abstractmethod
    def _blocks(self) -> Iterator[Sequence[Column]]:
        """Yield the four columns, many rows at a time, keeping `progress` up to date."""

    def _settle(self, sample: Sequence[Column], rows: int, time_name: str | None) -> None:
        """`sample` has the columns as t, x, y and p or, without a `time_name`, in the file's own order."""
        if not len(sample[0]):
            raise InputError(f"{self.path} holds no readable events")
        if any(column.dtype.kind not in "biuf" for column in sample):
            raise InputError(f"{self.path}: t, x, y and p must be numbers")
        self._places = self._guess_places(sample) if time_name is None else range(len(FIELDS))
        t, x, y, p = (sample[place] for place in self._places)
        if not (sound := np.isfinite(t) & (x >= 0) & (x < MAX_SENSOR_SIDE) & (y >= 0) & (y < MAX_SENSOR_SIDE)).all():
            t, x, y, p = (column[sound if sound.any() else slice(1)] for column in (t, x, y, p))
        self._wraps = times.wraps(t)
        t = times.Unwrapper()(t) if self._wraps else t
        self._is_shuffled = is_shuffled(t)
        self._polarities = set(np.unique(p).tolist())
        try:
            self._on = on_value(self._polarities)
            unit = self._time_unit or times.named_unit(time_name or "") or times.guess_unit(t, x, y, rows)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        self._us_per_unit = times.US_PER_UNIT[unit]

    def _guess_places(self, sample: Sequence[Column]) -> list[int]:
        """Return the places of t, x, y and p, if one usual order fits at least as well as the others in every way."""
        columns = [column[:: len(column) // 4096 + 1].astype(np.float64) for column in sample]
        reach = [float(np.median(column)) for column in columns]
        doubts = {}
        for order in USUAL_ORDERS:
            t, x, y, p = map(order.index, FIELDS)
            if max(reach[x], reach[y]) < MAX_SENSOR_SIDE and np.isin(columns[p], USUAL_POLARITIES).mean() > 0.99:
                has_fractions = any((columns[axis] != np.rint(columns[axis])).any() for axis in (x, y))
                doubts[order] = has_fractions, is_shuffled(columns[t]), max(reach[x], reach[y])
        doubts = {order: doubt for order, doubt in doubts.items() if doubt[0] == min(doubts.values())[0]}
        least = tuple(map(min, zip(*doubts.values(), strict=True)))
        best = [order for order, doubt in doubts.items() if doubt == least]
        if len(best) != 1:
            raise InputError(f"{self.path}: cannot tell which columns are t, x, y and p; name them")
        return [best[0].index(field) for field in FIELDS]

    def _read(self) -> Iterator[Events]:
        unwrap = times.Unwrapper()
        for block in self._blocks():
            t, x, y, p = (block[place] for place in self._places)
            if x.dtype.kind == "f" or y.dtype.kind == "f":
                x, y = np.rint(x), np.rint(y)
            t, x, y, p = self._on_sensor(self._microseconds(unwrap(t) if self._wraps else t), x, y, p)
            yield make_events(t, x, y, self._is_on(p))

    def _microseconds(self, t: Column) -> Column:
        if t.dtype.kind in "iu" and self._us_per_unit <= 1:
            return t.astype(np.int64, copy=False) if self._us_per_unit == 1 else t.astype(np.int64) // 1000
        with np.errstate(over="ignore"):
            return np.rint(t.astype(np.float64, copy=False) * self._us_per_unit)

    def _is_on(self, p: Column) -> Column:
        is_on = p == self._on
        off = min(self._polarities - {self._on}, default=self._on)
        if not (is_on | (p == off)).all():
            self._polarities |= set(np.unique(p).tolist())
            if len(self._polarities) > 2 or on_value(self._polarities) != self._on:
                found = ", ".join(f"{value:g}" for value in sorted(self._polarities)[:5])
                raise InputError(f"{self.path}: polarity must have the same two values throughout, but has {found}")
        return is_on
