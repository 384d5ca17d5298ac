"""Prophesee's EVT2, and its heirs that add a mask of 32 pixels to a word: EVT2.1 to each, EVT4 to some."""

from typing import Any, ClassVar

import numpy as np
from numba import types

from sftrack_ros.core.bits import count_ones, int64, lowest_one, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Payload, Slots, Words, words_of

WORDS = words_of(types.uint32)
ON, TIME_HIGH = 0x1, 0x8  # OFF is 0
UNKNOWN_TYPES = 0xFFFF & ~sum(1 << kind for kind in (0x0, ON, TIME_HIGH, 0xA, 0xE, 0xF))
HIGHS_PER_WRAP = 1 << 28
# EVT4 has EVT2's fields under other types: 0xA and 0xB are OFF and ON, and 0xC and 0xD the same before a mask.
EVT4_AS_EVT2 = np.array([2, 2, 2, 2, 2, 2, 0xE, 0xF, 2, 0xA, 0, ON, 0, ON, TIME_HIGH, 0xF])


@kernel(inline="always")
def _follow_high(high: int, word: int) -> int:
    step = (word & (HIGHS_PER_WRAP - 1)) - (high & (HIGHS_PER_WRAP - 1))
    return high + step + HIGHS_PER_WRAP * (step < -HIGHS_PER_WRAP // 2)


@kernel(inline="always")
def _address(word: int) -> tuple[int, int]:
    return (word >> 11) & 0x7FF, word & 0x7FF


@kernel(inline="always")
def _time(high: int, word: int) -> int:
    return high << 6 | (word >> 22) & 0x3F


@kernel(types.UniTuple(types.int64, 2)(WORDS))
def _count_single(words: Words) -> tuple[int, int]:
    events = unknown = 0
    for index in range(len(words)):
        kind = int64(words[index]) >> 28
        events += kind <= ON
        unknown += (UNKNOWN_TYPES >> kind) & 1
    return events, unknown


@kernel(types.int64(WORDS, types.int64))
def _count_masked(halves: Words, head: int) -> int:
    events = 0
    for index in range(0, len(halves) - 1, 2):
        events += count_ones(int64(halves[index + 1 - head])) * (halves[index + head] >> 28 <= ON)
    return events


@kernel(types.int64(WORDS, SLOTS, types.int64, types.int64, SLOTS))
def _fill_single(words: Words, clock: Slots, width: int, height: int, slots: Slots) -> int:
    at, high = uint64(0), clock[0]
    for index in range(len(words)):
        word = int64(words[index])
        kind = word >> 28
        x, y = _address(word)
        slots[at] = _time(high, word)
        slots[at + uint64(1)] = x | y << Y_SHIFT | kind << P_SHIFT
        at += uint64(2 * ((kind <= ON) & (x < width) & (y < height)))
        if kind == TIME_HIGH:
            high = _follow_high(high, word)
    clock[0] = high
    return int64(at) // 2


@kernel(types.int64(WORDS, types.int64, SLOTS, types.int64, types.int64, SLOTS))
def _fill_masked(halves: Words, head: int, clock: Slots, width: int, height: int, slots: Slots) -> int:
    at, high = 0, clock[0]
    for index in range(0, len(halves) - 1, 2):
        word = int64(halves[index + head])
        kind = word >> 28
        x, y = _address(word)
        if kind == TIME_HIGH:
            high = _follow_high(high, word)
        elif kind <= ON and y < height:
            mask = int64(halves[index + 1 - head]) & ((1 << max(0, min(32, width - x))) - 1)
            while mask:
                slots[at] = _time(high, word)
                slots[at + 1] = (x + lowest_one(mask)) | y << Y_SHIFT | kind << P_SHIFT
                at += 2
                mask &= mask - 1
    clock[0] = high
    return at // 2


@kernel(types.UniTuple(types.int64, 2)(WORDS, types.int64, SLOTS, SLOTS))
def _widen_evt4(words: Words, head: int, kinds: Slots, widened: Slots) -> tuple[int, int]:
    """Write EVT2.1 words. Return their number, and the word that still waits for its mask, or 0."""
    count = 0
    for index in range(len(words)):
        word, mask = (head, int64(words[index])) if head else (int64(words[index]), 1)
        head = word if not head and word >> 29 == 0xC >> 1 else 0
        widened[count] = (kinds[word >> 28] << 28 | word & 0xFFFFFFF) << 32 | mask
        count += not head
    return count, head


class Evt2Decoder(Decoder):
    word: ClassVar[np.dtype[Any]] = np.dtype("<u4")

    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self._clock = np.zeros(1, np.int64)
        self.resync()

    def resync(self, expected_us: int | None = None) -> None:
        self._awaits_time = True

    def _heads(self, words: Words) -> Words:
        return words

    def _skip_to_start(self, words: Words) -> Words:
        if not self._awaits_time:
            return words
        times = np.flatnonzero(self._heads(words) >> 28 == TIME_HIGH)
        self._awaits_time = not len(times)
        return words[times[0] if len(times) else len(words) :]

    def _count(self, words: Words) -> tuple[int, int]:
        return _count_single(words)

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill_single(words, self._clock, self.width, self.height, slots)


class Evt21Decoder(Evt2Decoder):
    word = np.dtype("<u8")
    head: ClassVar[int] = 1  # which half of a word is the EVT2 word

    def _heads(self, words: Words) -> Words:
        return words.view("<u4")[self.head :: 2]

    def _count(self, words: Words) -> tuple[int, int]:
        return _count_masked(words.view("<u4"), self.head), _count_single(self._heads(words).copy())[1]

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill_masked(words.view("<u4"), self.head, self._clock, self.width, self.height, slots)


class LegacyEvt21Decoder(Evt21Decoder):
    head = 0


class Evt4Decoder(Evt21Decoder):
    _waiting = 0

    def decode(self, payload: Payload, time_base: int = 0) -> Events:
        words = np.frombuffer(payload, "<u4", len(payload) // 4)
        widened = np.empty(len(words), np.int64)
        count, self._waiting = _widen_evt4(words, self._waiting, EVT4_AS_EVT2, widened)
        return super().decode(widened[:count].tobytes())
