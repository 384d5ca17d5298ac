"""Whose a packet is and when it came, by means that every middleware has."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

MAX_DRIFT = 1e-3  # between the publisher's clock and ours
PATIENCE_S = 1.0  # with a silent publisher, before another is followed
PATIENCE_ALONE_S = 0.1  # likewise once only one is left


class Arrival(NamedTuple):
    data: bytes
    received_ns: int  # wall time
    is_new_publisher: bool = False  # it takes the place of another


class Arrivals:
    """Follows the first publisher that is heard, until that falls silent."""

    def __init__(self) -> None:
        self.ignored_packets = 0
        self._publisher: bytes | None = None
        self._sent_ns = self._received_ns = self._empty_ns = 0
        self._heard_at = self._silent_s = 0.0

    def drain(
        self, take: Callable[[], tuple[bytes, bytes, int] | None], depth: int, count: Callable[[], int]
    ) -> Iterator[Arrival]:
        """Empty the queue. `take` gives a message, its publisher and when that sent it; `count`, the publishers."""
        for _ in range(depth):
            before_ns, before = time.time_ns(), time.monotonic()
            if (taken := take()) is None:  # only this shows silence: the node itself may have been held up
                self._empty_ns, self._silent_s = before_ns, before - self._heard_at
                return
            (data, publisher, sent_ns), received_ns = taken, time.time_ns()
            is_new = self._publisher not in (None, publisher)
            if is_new and self._silent_s < (PATIENCE_S if count() > 1 else PATIENCE_ALONE_S):
                self.ignored_packets += 1
                continue
            if publisher == self._publisher:
                # Cyclone DDS gives the time of taking as that of arrival. But packets come as far apart as they were
                # sent, unless that is before the queue was last empty, or after now.
                expected_ns = self._received_ns + int((sent_ns - self._sent_ns) * (1 + MAX_DRIFT))
                received_ns = min(max(expected_ns, self._empty_ns), received_ns)
            self._publisher, self._sent_ns, self._received_ns = publisher, sent_ns, received_ns
            self._heard_at, self._silent_s = time.monotonic(), 0.0
            yield Arrival(data, received_ns, is_new)
