"""Thins a flood of EVT3 before it is decoded, but not round the targets."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import types
from numpy.typing import NDArray

from sftrack_ros.core.bits import uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Track
from sftrack_ros.events.codecs.decoder import words_of
from sftrack_ros.events.codecs.evt3_words import ADDR_X, ADDR_Y, MAX_SIDE, VECT_8, VECT_12, VECT_BASE_X
from sftrack_ros.events.messages import Message
from sftrack_ros.features.crop import SMALLEST_VIEW

FLOOD_WORDS_PER_US = 20
KEPT_WORDS_PER_US = 5  # of a flood, far from the targets
FEWEST_WORDS = 1 << 14  # a smaller packet is soon decoded, however dense
SURROUNDINGS = 2  # box sizes from its centre
FORESIGHT_S = 0.03  # and as far again as it moves in that time

# What the table says of a word. Above these bits is the number of its events.
_ALWAYS, _IS_ROW, _IS_NEAR, _EVENTS_SHIFT = 1, 2, 4, 3
_CYCLE, _GOLDEN_STEP = 1 << 16, 40503  # spreads the rows that are kept evenly


class Focus:
    def __init__(self) -> None:
        self.shed_events = 0
        self.packet_us = 0  # how long the last packet lasted; zero if unknown
        self._table = _far_table().copy()

    def is_flood(self, message: Message) -> bool:
        most_words = max(FLOOD_WORDS_PER_US * self.packet_us, FEWEST_WORDS)
        return len(message.payload) > 2 * most_words and self.packet_us > 0 and message.encoding == "evt3"

    def thin(self, message: Message, tracks: Sequence[Track]) -> Message:
        words = np.frombuffer(message.payload, np.uint16, len(message.payload) // 2)
        rows, columns = (self._table[kind << 12 :][: 2 * MAX_SIDE].reshape(2, -1) for kind in (ADDR_Y, ADDR_X))
        rows[:], columns[:] = _IS_ROW, 1 << _EVENTS_SHIFT
        for track in tracks:
            x, y, width, height = Rect.of(track.box).at_least(SMALLEST_VIEW)
            for line, centre, size, speed in zip((columns, rows), (x, y), (width, height), track.velocity, strict=True):
                reach = SURROUNDINGS * size + FORESIGHT_S * abs(speed)
                line[:, max(int(centre - reach), 0) : max(int(centre + reach) + 1, 0)] |= _IS_NEAR
        kept = np.empty_like(words)
        count, shed = _thin(words, self._table, _CYCLE * KEPT_WORDS_PER_US * self.packet_us // len(words), kept)
        self.shed_events += shed
        return message._replace(payload=kept[:count].data.cast("B"))


@cache
def _far_table() -> NDArray:
    """Vectors are kept or dropped with their whole row. Time and every other kind of word is always kept."""
    table, ones = np.full((16, 1 << 12), _ALWAYS, np.uint8), np.array([low.bit_count() for low in range(1 << 12)])
    table[VECT_BASE_X] = _IS_NEAR
    table[VECT_12] = _IS_NEAR | ones << _EVENTS_SHIFT
    table[VECT_8] = _IS_NEAR | np.tile(ones[:256], 16) << _EVENTS_SHIFT
    return table.ravel()


@kernel(types.UniTuple(types.int64, 2)(words_of(types.uint16), types.uint8[::1], types.int64, types.uint16[::1]))
def _thin(words: NDArray, table: NDArray, share: int, kept: NDArray) -> tuple[int, int]:
    """A row's words follow its address. Keep those near a target, and `share` in `_CYCLE` of the rows whole.

    Returns the numbers of words kept and of events dropped. The first and last row go on in other packets, so they stay.
    """
    end = len(words)
    while end and not table[words[end - 1]] & _IS_ROW:
        end -= 1
    end = max(end - 1, 0)
    count = shed = phase = near = 0
    for word in words[:end]:  # without a branch, which could not be predicted
        flags = np.int64(table[word])
        is_row = -(flags >> 1 & 1)
        phase = (phase + (_GOLDEN_STEP & is_row)) & (_CYCLE - 1)
        near ^= (near ^ flags) & is_row
        keep = (flags | (near & flags) >> 2 | (phase - share) >> 63) & 1
        kept[uint64(count)] = word
        count += keep
        shed += flags >> _EVENTS_SHIFT & (keep - 1)
    for word in words[end:]:
        kept[uint64(count)] = word
        count += 1
    return count, shed
