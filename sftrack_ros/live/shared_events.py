"""The newest events, in memory that two processes share."""

from typing import Any

import numpy as np

from sftrack_ros.events.array import EVENT, Events, plain

CAPACITY = 1 << 16
SIZE = CAPACITY * EVENT.itemsize


class SharedEvents:
    """A ring without a lock: a slow reader may see newer events in the place of old ones."""

    def __init__(self, memory: Any) -> None:
        self._ring = plain(np.frombuffer(memory, EVENT))
        self.added = 0

    def add(self, events: Events) -> None:
        records = plain(events[-CAPACITY:])
        at = self.added % CAPACITY
        fitting = min(len(records), CAPACITY - at)
        self._ring[at : at + fitting] = records[:fitting]
        self._ring[: len(records) - fitting] = records[fitting:]
        self.added += len(records)

    def between(self, start: int, end: int) -> Events:
        """What is left of the events between two values of the writer's `added`."""
        return self._ring[np.arange(max(start, end - CAPACITY), end) % CAPACITY].view(EVENT)
