"""What all decoders share: the limits, the output buffer and the counts of what was skipped."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from sftrack_ros.core.bits import uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.events.limits import MAX_PACKET_EVENTS, check_size

Payload = bytes | bytearray | memoryview
Words = NDArray[Any]

# Kernels write an event as two int64 slots: its time, then x | y << Y_SHIFT | p << P_SHIFT.
Slots = NDArray[np.int64]
SLOTS = types.int64[::1]
Y_SHIFT = 16
P_SHIFT = 32
# Kernels write before they know whether an event counts, which spares them a branch. This is the room for that.
SPARE_EVENTS = 1


def words_of(word: types.Integer) -> types.Array:
    """The numba type that takes any buffer, so that read-only or unaligned ones need no second compilation."""
    return types.Array(word, 1, "C", readonly=True, aligned=False)


@kernel(types.boolean(from_dtype(EVENT)[::1], types.int64))
def in_order(events: Events, newest_us: int) -> bool:
    """Whether time never falls, from `newest_us` on. NumPy would take a third as long to tell as decoding does."""
    slots = events.view(np.int64)
    steps = slots[0] - newest_us
    for index in range(len(slots) - 2):  # masking the addresses out is far faster than stepping over them
        steps |= (slots[uint64(index + 2)] - slots[index]) & ((index & 1) - 1)
    return bool(steps >= 0)


class Decoder(ABC):
    """Turns one stream's payloads into events. Any bytes are safe to pass."""

    word: ClassVar[np.dtype[Any]]

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = check_size(width, height)
        self.unknown_words = 0
        self.off_sensor_events = 0

    def decode(self, payload: Payload, time_base: int = 0) -> Events:
        """Decode the next payload; `time_base` is in ns. Bytes after the last whole word are ignored."""
        words = self._skip_to_start(np.frombuffer(payload, self.word, len(payload) // self.word.itemsize))
        encoded, unknown = self._count(words)
        if encoded > MAX_PACKET_EVENTS:
            raise InputError(f"a packet holds {encoded:,} events; the limit is {MAX_PACKET_EVENTS:,}")
        slots = np.empty(2 * (encoded + SPARE_EVENTS), np.int64)
        kept = self._fill(words, time_base, slots)
        self.unknown_words += unknown
        self.off_sensor_events += encoded - kept
        return slots[: 2 * kept].view(EVENT)

    def resync(self, expected_us: int | None = None) -> None:  # noqa: B027 (most encodings keep no state)
        """Note that payloads were lost. `expected_us` is about when the next one starts, if that is known."""

    def _skip_to_start(self, words: Words) -> Words:
        """Drop the words that come before the stream's time is known."""
        return words

    def _count(self, words: Words) -> tuple[int, int]:
        """Return the number of events in the words, and of words of no known type."""
        return len(words), 0

    @abstractmethod
    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        """Write the events that lie on the sensor, and return their number."""
