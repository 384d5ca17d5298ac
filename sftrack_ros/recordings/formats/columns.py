"""Events held as columns of numbers, in text or HDF5: which column is which, and what unit time has."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, Events, make_events
from sftrack_ros.recordings.formats.base import Recording

Column = NDArray[Any]

FIELDS = "txyp"
ALIASES = {
    "t": {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp"},
    "x": {"x", "xs", "col", "column"},
    "y": {"y", "ys", "row"},
    "p": {"p", "ps", "pol", "polarity", "polarities", "on"},
}
USUAL_ORDERS = ("txyp", "xypt", "xytp", "tpxy")
UNITS = {
    1e6: {"s", "sec", "secs", "second", "seconds"},
    1e3: {"ms", "msec", "millisecond", "milliseconds"},
    1.0: {"us", "μs", "usec", "microsecond", "microseconds"},
    1e-3: {"ns", "nsec", "nanosecond", "nanoseconds"},
}
EPOCH_NS = 1e17
MAX_TIME_US = 2.0**62
MAX_DISORDER = 0.25  # the share of rows in which time may fall
# In events a second. Even a still scene makes some noise, so the rate tells whether a guessed unit can be right.
IMPOSSIBLE_RATE = 20
USUAL_RATES = (5e3, 1e8)
ROWS_FOR_A_RATE = 1000
SECONDS_FOR_A_RATE = 600


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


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
    _us_per_unit = 1.0

    def _guess_places(self, blocks: Iterable[Column]) -> list[int]:
        """Return the places of t, x, y and p in rows of four numbers, reading until just one usual order fits."""
        doubts = dict.fromkeys(USUAL_ORDERS, (0, False, 0.0))  # falls of time, then odd pixels, then far ones
        rows = 0
        for block in blocks:
            rows += len(block)
            for order, (falls, _, _) in list(doubts.items()):
                t, x, y, p = (block[:, order.index(field)].astype(np.float64) for field in FIELDS)
                falls += int(np.count_nonzero(t[1:] < t[:-1]))
                reach = float(max(np.median(x), np.median(y)))
                doubts[order] = falls, bool((x != np.round(x)).any() or (y != np.round(y)).any()), reach
                if not reach < MAX_SENSOR_SIDE or not np.isin(p, (-1, 0, 1)).all() or falls > MAX_DISORDER * rows:
                    del doubts[order]
            if len(doubts) <= 1:
                break
        best = [order for order, doubt in doubts.items() if doubt == min(doubts.values())]
        if len(best) != 1:
            raise InputError(f"{self.path}: cannot tell which columns are t, x, y and p; name them in a header")
        return [best[0].index(field) for field in FIELDS]

    def _settle_unit(self, name: str, times: Column) -> None:
        """Take the unit from the time column's name. Failing that, whole numbers are µs and others seconds."""
        for scale, units in UNITS.items():
            if units & set(words_in(name)):
                self._us_per_unit = scale
                return
        times = times[np.isfinite(times)].astype(np.float64)
        if len(times) and times.max() >= EPOCH_NS:
            self._us_per_unit = 1e-3
            return
        self._us_per_unit, unit = (1e6, "seconds") if (times % 1).any() else (1.0, "microseconds")
        seconds = float(np.ptp(times)) * self._us_per_unit / 1e6 if len(times) else 0.0
        if not seconds or (len(times) < ROWS_FOR_A_RATE and seconds < SECONDS_FOR_A_RATE):
            return
        reading = f"read as {unit}, its first {len(times):,} events take {seconds:.3g} s"
        cure = "name the unit in the time column's name: t_s, t_ms, t_us or t_ns"
        if len(times) / seconds < IMPOSSIBLE_RATE:
            raise InputError(f"{self.path}: the unit of time is unclear ({reading}); {cure}")
        if not USUAL_RATES[0] <= len(times) / seconds <= USUAL_RATES[1]:
            self._notice(f"{reading}; if that is wrong, {cure}")

    def _events(self, t: Column, x: Column, y: Column, p: Column) -> Events:
        if x.dtype.kind == "f" or y.dtype.kind == "f":
            x, y = np.rint(x), np.rint(y)
        if t.dtype.kind in "iu" and self._us_per_unit <= 1:
            t = t.astype(np.int64) if self._us_per_unit == 1 else t.astype(np.int64) // 1000
        else:
            with np.errstate(over="ignore"):
                t = np.rint(t.astype(np.float64) * self._us_per_unit)
        kept = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height) & (np.abs(t) < MAX_TIME_US)
        if not kept.all():
            self._off_sensor_events += len(kept) - int(kept.sum())
            t, x, y, p = t[kept], x[kept], y[kept], p[kept]
        return make_events(t, x, y, p > 0)
