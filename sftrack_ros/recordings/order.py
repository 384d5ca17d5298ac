"""Puts any reader's events in order of time, so that no wild stamp decides where a recording starts or ends."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, MAX_TIME_US, Events, join_events, plain

WINDOW = 1 << 14  # events held back, within which any disorder is mended as the file is read
GROUP = 64  # so many rows in a row show where time stands, whatever a few of them say
MAX_STRAYS = 256  # more rows than this that agree on a time are no accident
MAX_RESTARTS = 8  # in one window
MAX_SORTED = 50_000_000
STRAY_US, RESTART_US = 10_000, 100_000
# The silence that parts the first or last few events from a recording. The more they are, the longer it must be.
END_GAP_US = 200_000 + 50_000 * np.arange(1, 1001)

Check = Callable[[Events, int], bool]


class Sorter:
    """One pass. Chunks that are in order go through untouched."""

    def __init__(self, source: str, notice: Callable[[str], None], may_restart: bool, in_order: Check) -> None:
        self.unsent = 0.0  # the share of a file that was sorted whole and is still to come
        self._source, self._notice, self._may_restart, self._in_order = source, notice, may_restart, in_order
        self._shift_us = self._dropped = 0
        self._newest_us = -MAX_TIME_US
        self._sent_us: int | None = None

    def run(self, chunks: Iterable[Events], shuffled: bool = False) -> Iterator[Events]:
        """A table's reader has looked all through its file, and may know that it is `shuffled`."""
        batches = self._batches(chunks)
        held: list[Events] = []
        for batch, is_in_order in batches:
            if shuffled or not is_in_order:
                events = join_events(held + batch)
                self._run_on(events["t"])
                if self._sent_us is None and (shuffled or is_shuffled(events["t"])):
                    yield from self._sort_all(chain([events], (each for rest, _ in batches for each in rest)))
                    held = []
                    break
                events = self._mend(events)
                self._newest_us = events["t"].item(-1)
                cut = len(events) - WINDOW if len(events) >= 2 * WINDOW else 0
                held, batch = [events[:cut]] if cut else [], [events[cut:]]
            if sum(map(len, batch)) >= WINDOW:
                yield from self._send(held, is_last=False)
                held = []
            held += batch
        yield from self._send(held, is_last=True)
        if self._dropped:
            self._notice(f"events with impossible times left out: {self._dropped:,}")

    def _batches(self, chunks: Iterable[Events]) -> Iterator[tuple[list[Events], bool]]:
        """Each chunk is checked as it comes, while it is still in the processor's cache."""
        batch, count, is_in_order = [], 0, True
        for events in chunks:
            if self._shift_us:
                events["t"] += self._shift_us
            is_in_order &= self._in_order(events, self._newest_us)
            self._newest_us = events["t"].item(-1)
            batch.append(events)
            if (count := count + len(events)) >= WINDOW:
                yield batch, is_in_order
                batch, count, is_in_order = [], 0, True
        if batch:
            yield batch, is_in_order

    def _run_on(self, times: NDArray) -> None:
        """A camera's own file has its events as they came, so there a lasting fall is a clock that began again."""
        falls = np.flatnonzero(np.diff(times) < -RESTART_US) + 1
        for at in falls if self._may_restart and len(falls) <= MAX_RESTARTS else ():
            before, after = times[:at][-MAX_STRAYS:], times[at:][:MAX_STRAYS]
            if len(before) == len(after) == MAX_STRAYS and np.median(after) < np.median(before) - RESTART_US:
                shift_us = int(before[-1] + 1 - after[0])
                times[at:] += shift_us
                self._shift_us += shift_us
                self._notice("its clock began again; later times are made to run on")

    def _mend(self, events: Events) -> Events:
        times = events["t"]
        kept = np.ones(len(times), bool)
        if not is_shuffled(times):
            kept = (times >= times[:GROUP].min() - STRAY_US) & (times <= times[-GROUP:].max() + STRAY_US)
        if self._sent_us is not None:
            too_late = times < self._sent_us
            if too_late.sum() > MAX_STRAYS:
                raise InputError(f"{self._source}: time goes far back after {self._sent_us} µs; sort its rows by time")
            kept &= ~too_late
        self._dropped += len(kept) - int(kept.sum())
        return _sorted(plain(events)[kept].view(EVENT))

    def _sort_all(self, chunks: Iterable[Events]) -> Iterator[Events]:
        parts, count = [], 0
        for events in chunks:
            parts.append(events)
            if (count := count + len(events)) > MAX_SORTED:
                raise InputError(f"{self._source} is not in order of time; sftrack sorts up to {MAX_SORTED:,} events")
        self._notice("its events are not in order of time, and are sorted")
        (events,) = self._send([_sorted(join_events(parts))], is_last=True)
        parts.clear()
        for start in range(0, len(events), 4 * WINDOW):
            self.unsent = 1 - start / len(events)
            yield events[start : start + 4 * WINDOW]
        self.unsent = 0.0

    def _send(self, held: list[Events], is_last: bool) -> list[Events]:
        if not held:
            return held
        is_first, self._sent_us = self._sent_us is None, held[-1]["t"].item(-1)
        if (is_first or is_last) and self._sent_us - held[0]["t"][0] > END_GAP_US[0]:
            events = join_events(held)
            first = count_detached(events["t"], END_GAP_US) if is_first else 0
            last = count_detached(events["t"][::-1], END_GAP_US) if is_last else 0
            held, self._dropped = [events[first : len(events) - last]], self._dropped + first + last
        return held


def is_shuffled(times: NDArray) -> bool:
    """Whether rows are out of order in earnest, and not just a few of them."""
    falls = np.count_nonzero(times[1:] < times[:-1])
    if not falls or falls > len(times) / 20 or len(times) < GROUP:
        return bool(falls)
    groups = np.vstack([times[: len(times) // GROUP * GROUP].reshape(-1, GROUP), times[-GROUP:]])
    return bool((np.diff(np.median(groups, axis=1)) < 0).any())


def count_detached(ordered: NDArray, least_gaps: NDArray, total: int | None = None) -> int:
    """How many of the first values, at most one in a hundred, stand apart from the rest.

    The gap after k of them must be wider than the k-th of `least_gaps`, and than the next GROUP values together.
    """
    most = max(0, min((total or len(ordered)) // 100, len(least_gaps), len(ordered) - GROUP - 1))
    values = ordered[: most + GROUP + 1]
    gaps, spans = abs(np.diff(values[: most + 1])), abs(values[GROUP + 1 :] - values[1 : most + 1])
    return int(np.flatnonzero(gaps > np.maximum(spans, least_gaps[:most])).max(initial=-1)) + 1


def in_order(events: Events, newest_us: int) -> bool:
    """Whether time never falls, from `newest_us` on."""
    times = events["t"]
    return bool(times[0] >= newest_us) and not (times[1:] < times[:-1]).any()


def _sorted(events: Events) -> Events:
    return plain(events)[events["t"].argsort(kind="stable")].view(EVENT)
