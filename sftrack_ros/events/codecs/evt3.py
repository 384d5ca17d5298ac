"""Prophesee's EVT3. A payload may end at any word, so row, vector and time carry over to the next."""

from numba import types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.codecs import vectors
from sftrack_ros.events.codecs.decoder import SLOTS, Slots, Words
from sftrack_ros.events.codecs.evt3_words import (
    ADDR_X,
    ADDR_Y,
    HIGHS_PER_WRAP,
    TIME_HIGH,
    TIME_LOW,
    UNKNOWN_TYPES,
    VECT_8,
    VECT_12,
    VECT_BASE_X,
)

KINDS = vectors.WordTypes(ADDR_Y, ADDR_X, VECT_BASE_X, VECT_12, VECT_8, TIME_LOW, UNKNOWN_TYPES)
TABLE = vectors.make_table(KINDS, 0)
GLITCH_HIGHS = 16  # how far time may step back over a wrap
EXPECTATION_HIGHS = 128  # half a second


@kernel(types.int64(types.int64, types.int64))
def _follow_high(high: int, word: int) -> int:
    """Extend a 12-bit TIME_HIGH. Sensors step it back at times, so only a long fall is a wrap."""
    step = (word & 0xFFF) - (high & 0xFFF)
    if step < -HIGHS_PER_WRAP // 2:
        step += HIGHS_PER_WRAP
    elif step > HIGHS_PER_WRAP - GLITCH_HIGHS and high >= HIGHS_PER_WRAP:
        step -= HIGHS_PER_WRAP
    return high + step


@kernel(types.int64(vectors.WORDS, types.int64))
def _find(words: Words, kind: int) -> int:
    for index in range(len(words)):
        if words[index] >> 12 == kind:
            return index
    return len(words)


@kernel(
    types.UniTuple(types.int64, 3)(vectors.WORDS, SLOTS, types.int64, types.int64, types.int64, SLOTS, SLOTS),
    _nrt=False,
)
def _fill(
    words: Words, table: Slots, register: int, high: int, margins: int, records: Slots, slots: Slots
) -> tuple[int, int, int]:
    start = kept = 0
    while start < len(words):
        end = vectors.next_change(words, start, TIME_HIGH << 12 | high & 0xFFF)
        free = slots[2 * kept :]
        register, count = vectors.run_words(words[start:end], table, register, high << 12, margins, records, free)
        if end < len(words):
            high, register = _follow_high(high, words[end]), register & ~vectors.LOW
        start, kept = end + 1, kept + count
    return register, high, kept


class Evt3Decoder(vectors.VectorDecoder):
    kinds = KINDS

    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self._high = 0  # with the wraps
        self.resync()

    def resync(self, expected_us: int | None = None) -> None:
        self._register = vectors.NO_ADDRESS
        self._expected_us = expected_us
        self._awaits_high = self._awaits_low = True

    def _skip_to_start(self, words: Words) -> Words:
        if self._awaits_high:
            words = words[_find(words, TIME_HIGH) :]
            if len(words):
                self._high, self._awaits_high = self._first_high(int(words[0])), False
        if self._awaits_low:
            start = _find(words, TIME_LOW)
            self._fill(words[:start][words[:start] >> 12 == TIME_HIGH], 0, self._records[:0])
            words = words[start:]
            self._awaits_low = not len(words)
        return words

    def _first_high(self, word: int) -> int:
        """Count the wraps that a gap hid, where the expected time agrees with the sensor's."""
        if self._expected_us is not None:
            expected = self._expected_us >> 12
            error = (word - expected + HIGHS_PER_WRAP // 2) % HIGHS_PER_WRAP - HIGHS_PER_WRAP // 2
            if abs(error) <= EXPECTATION_HIGHS and expected + error >= 0:
                return expected + error
        return _follow_high(self._high, word)

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        state = self._register, self._high, self._margins, self._records
        self._register, self._high, kept = _fill(words, TABLE, *state, slots)
        return kept
