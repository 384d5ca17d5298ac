"""Maps the sensor's drifting clock onto the ROS clock."""

import bisect
from collections import deque

from sftrack_ros.errors import InputError

MS = 1_000_000
WINDOW_NS = 250 * MS  # long enough to hold one prompt packet, short enough to follow any drift
MAX_DRIVER_SKEW_NS = 10_000 * MS  # a stamp further from the ROS clock is on another clock
CLOCK_FALL_NS = 50 * MS
MIN_WINDOW_STEP_NS = 20 * MS
HISTORY_STEP_NS = 10 * MS
HISTORY_STEPS = 6000


class StampClock:
    """Events happen before their packet is stamped or received, so each packet puts an upper bound on the offset
    between the clocks. The least bound of the last moments is the offset, free of the delays' jitter."""

    def __init__(self) -> None:
        self._bounds: deque[tuple[int, int]] = deque()  # age and offset, both rising
        self._history: deque[tuple[int, int]] = deque(maxlen=HISTORY_STEPS)  # stamp and sensor time
        self._offset_ns: int | None = None
        self._replayed = False
        self._age_ns = self._now_ns = self._driver_ns = self._stamp_ns = self._last_ns = 0

    def restart(self) -> None:
        """The sensor's clock has begun again. Stamps go on rising."""
        self._bounds.clear()
        self._history.clear()
        self._offset_ns = None

    def observe(
        self, first_us: int, last_us: int, driver_ns: int | None, received_ns: int, sim_time_ns: int | None
    ) -> None:
        """Learn from a packet's first and last event. `driver_ns` is its header's stamp where that is read from the
        host's clock, and None for an EventArray, whose header is unset, wrong or only another event's time."""
        last_ns = last_us * 1000
        if sim_time_ns is None:
            now_ns, said_of_ns = received_ns, first_us * 1000
        else:  # arrival says little, since /clock moves in steps: go by what was recorded
            driver_ns = last_ns if driver_ns is None else driver_ns
            now_ns, said_of_ns = sim_time_ns or driver_ns, last_ns
        latest_ns = self._now_ns if self._offset_ns is not None else max(self._now_ns, self._stamp_ns)
        if now_ns < latest_ns - CLOCK_FALL_NS:  # the ROS clock itself was set back, and stamps follow it
            self.restart()
            self._driver_ns = self._stamp_ns = 0
        if self._offset_ns is None:  # a stream that opens with stamps already seen is a recording played again
            self._replayed = (driver_ns or 0) < self._driver_ns

        bound_ns, elapsed_ns = now_ns - last_ns, max(0, now_ns - self._now_ns)
        earliest_ns = max(self._driver_ns, now_ns - MAX_DRIVER_SKEW_NS)
        if driver_ns and not self._replayed and earliest_ns <= driver_ns < now_ns + MAX_DRIVER_SKEW_NS:
            self._driver_ns = driver_ns if sim_time_ns is not None else min(driver_ns, now_ns)
            said_ns = driver_ns - said_of_ns
            bound_ns = min(bound_ns, said_ns) if sim_time_ns is None else said_ns
        else:  # only arrival speaks: a stall must not empty the window, or the late packets would pass for new
            elapsed_ns = min(elapsed_ns, max(last_ns - self._last_ns, MIN_WINDOW_STEP_NS))
        self._now_ns, self._last_ns = now_ns, last_ns
        self._age_ns += elapsed_ns

        bounds = self._bounds
        while bounds and bounds[-1][1] >= bound_ns:
            bounds.pop()
        if not bounds or bounds[-1][0] < self._age_ns:
            bounds.append((self._age_ns, bound_ns))
        while bounds[0][0] < self._age_ns - WINDOW_NS:
            bounds.popleft()
        self._offset_ns = bounds[0][1]

    def observe_empty(self, now_ns: int) -> None:
        """Until a stream has had an event, its answers are stamped on arrival."""
        if self._offset_ns is None:
            self._stamp_ns = max(self._stamp_ns, now_ns)

    def stamp(self, t_us: int) -> int:
        """The ROS time in ns of that sensor time; always later than the stamp before."""
        self._stamp_ns += 1
        if self._offset_ns is not None:
            self._stamp_ns = max(self._stamp_ns, min(t_us * 1000, self._last_ns) + self._offset_ns)
            if not self._history or self._stamp_ns - self._history[-1][0] >= HISTORY_STEP_NS:
                self._history.append((self._stamp_ns, t_us))
        return self._stamp_ns

    def sensor_time(self, stamp_ns: int) -> int | None:
        """The sensor time in µs of a past stamp, or None if no event is newer."""
        if not self._history or stamp_ns >= self._stamp_ns:
            return None
        after = bisect.bisect_right(self._history, stamp_ns, key=lambda entry: entry[0])
        if after == 0 and self._history[0][0] - stamp_ns > WINDOW_NS:
            raise InputError("the stamp is over a minute old, or from before the stream began; use zero for now")
        known_ns, known_us = self._history[max(after - 1, 0)]
        return known_us + (stamp_ns - known_ns) // 1000
