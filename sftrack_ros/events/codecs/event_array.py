"""The serialized `Event[]` of an EventArray message: x, y, seconds, nanoseconds, polarity."""

from typing import ClassVar

import numpy as np
from numba import types

from sftrack_ros.core.bits import int64, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import EVENT, make_events
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, words_of
from sftrack_ros.events.messages import CDR_EVENT_STRIDE, EVENT_BYTES


@kernel(inline="always")
def _uint16(data: Words, at: int) -> int:
    return int64(data[uint64(at)]) | int64(data[uint64(at + 1)]) << 8


@kernel(inline="always")
def _uint32(data: Words, at: int) -> int:
    return _uint16(data, at) | _uint16(data, at + 2) << 16


@kernel(types.int64(words_of(types.uint8), types.int64, types.int64, types.int64, SLOTS))
def _fill(data: Words, stride: int, width: int, height: int, slots: Slots) -> int:
    at = 0
    for start in range(0, len(data) - EVENT_BYTES + 1, stride):
        # CDR aligns fields, not structs: from the second event on, x and y sit two bytes early.
        address = start - 2 if start and stride == CDR_EVENT_STRIDE else start
        x, y = _uint16(data, address), _uint16(data, address + 2)
        slots[at] = _uint32(data, start + 4) * 1_000_000 + _uint32(data, start + 8) // 1000
        slots[at + 1] = x | y << Y_SHIFT | int64(data[start + 12] != 0) << P_SHIFT
        at += 2 * ((x < width) & (y < height))
    return at // 2


class CdrArrayDecoder(Decoder):
    word = np.dtype("u1")
    stride: ClassVar[int] = CDR_EVENT_STRIDE

    def _count(self, words: Words) -> tuple[int, int]:
        return (len(words) + self.stride - EVENT_BYTES) // self.stride, 0

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, self.stride, self.width, self.height, slots)


class Ros1ArrayDecoder(CdrArrayDecoder):
    stride = EVENT_BYTES


class WideArrayDecoder(Decoder):
    word = np.dtype([("x", "<u4"), ("y", "<u4"), ("p", "u1"), ("sec", "<u4"), ("nanosec", "<u4")], align=True)

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        words = words[(words["x"] < self.width) & (words["y"] < self.height)]
        t = words["sec"].astype(np.int64) * 1_000_000 + words["nanosec"] // 1000
        slots.view(EVENT)[: len(t)] = make_events(t, words["x"], words["y"], words["p"] > 0)
        return len(t)
