"""libcaer_driver's compressed encoding: 16-bit words, with vectors along y. Payloads stand alone."""

import numpy as np
from numba import types

from sftrack_ros.compiled import kernel
from sftrack_ros.events.codecs.bits import count_ones, lowest_one
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, words_of

WORDS = words_of(types.uint16)
TIME_HIGH, TIME_LOW, ADDR_X, ADDR_Y, VECT_BASE_Y, VECT_8 = range(6)


@kernel(types.UniTuple(types.int64, 2)(WORDS))
def _count(words: Words) -> tuple[int, int]:
    events = unknown = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 12
        events += count_ones(word & (0xFF if kind == VECT_8 else 0)) + (kind == ADDR_Y)
        unknown += kind > VECT_8
    return events, unknown


@kernel(types.int64(WORDS, types.int64, types.int64, types.int64, SLOTS))
def _fill(words: Words, base_us: int, width: int, height: int, slots: Slots) -> int:
    at = high = low = base_polarity = 0
    column, base = width, height  # off the sensor until a word sets them
    for index in range(len(words)):
        word = np.int64(words[index])
        kind, address, polarity = word >> 12, word & 0x7FF, (word >> 11) & 1
        if kind == ADDR_Y:
            slots[at] = base_us + (high << 12 | low)
            slots[at + 1] = column | address << Y_SHIFT | polarity << P_SHIFT
            at += 2 * ((column < width) & (address < height))
        elif kind == ADDR_X:
            column = address
        elif kind == TIME_LOW:
            low = word & 0xFFF
        elif kind == TIME_HIGH:
            high = word & 0xFFF
        elif kind == VECT_BASE_Y:
            base, base_polarity = address, polarity
        elif kind == VECT_8:
            mask = word & ((1 << max(0, min(8, height - base))) - 1) if column < width else 0
            while mask:
                slots[at] = base_us + (high << 12 | low)
                slots[at + 1] = column | (base + lowest_one(mask)) << Y_SHIFT | base_polarity << P_SHIFT
                at += 2
                mask &= mask - 1
            base += 8
    return at // 2


class LibcaerCmpDecoder(Decoder):
    word = np.dtype("<u2")

    def _count(self, words: Words) -> tuple[int, int]:
        return _count(words)

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, time_base // 1000, self.width, self.height, slots)
