"""Thins a flood of EVT3 before it is decoded, but not round the targets."""

from collections.abc import Sequence

import numpy as np
from numba import types
from numpy.typing import NDArray

from sftrack_ros.core.bits import int64, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Track
from sftrack_ros.events.codecs.decoder import words_of
from sftrack_ros.events.codecs.evt3_words import ADDR_X, ADDR_Y, MAX_SIDE, VECT_8, VECT_12, VECT_BASE_X
from sftrack_ros.events.messages import Message
from sftrack_ros.features.crop import SMALLEST_VIEW

FLOOD_WORDS_PER_US = 20
KEPT_WORDS_PER_US = 5  # of a flood, far from the targets, unless one is lost and may be anywhere
FEWEST_WORDS = 1 << 14  # a smaller packet is soon decoded, however dense
SURROUNDINGS = 2.5  # box sizes from its centre
FORESIGHT_S = 0.03  # and as far again as it moves in that time

# A word's entry in the table has, in four bits each: the kinds of row in which it is kept, the kind of row that it
# begins, and the number of its events. Every row is of the kind _ANY.
_ANY, _NEAR, _WHOLE, _BEGINS, _EVENTS = 1, 2, 4, 4, 8
_STRETCH = 64  # words; the rows that begin in one are all kept whole, or none
_CYCLE, _GOLDEN_STEP = 1 << 16, 40503  # spreads those stretches evenly


class Focus:
    def __init__(self) -> None:
        self.shed_events = 0
        self.packet_us = 0  # how long the last packet lasted; zero if unknown
        # Time and every other kind of word is always kept, and vectors along the whole of a near row.
        self._table, ones = np.full((16, 1 << 12), _ANY, np.uint16), [low.bit_count() for low in range(1 << 12)]
        for kind, events in ((VECT_BASE_X, 0), (VECT_12, ones), (VECT_8, ones[:256] * 16)):
            self._table[kind] = _NEAR | _WHOLE | np.left_shift(events, _EVENTS)

    def is_flood(self, message: Message) -> bool:
        most_words = max(FLOOD_WORDS_PER_US * self.packet_us, FEWEST_WORDS)
        return len(message.payload) > 2 * most_words and self.packet_us > 0 and message.encoding == "evt3"

    def thin(self, message: Message, tracks: Sequence[Track]) -> Message:
        words = np.frombuffer(message.payload, np.uint16, len(message.payload) // 2)
        rows, columns = (self._table[kind].reshape(2, MAX_SIDE) for kind in (ADDR_Y, ADDR_X))
        rows[:], columns[:] = _NEAR | _WHOLE | _ANY << _BEGINS, _WHOLE | 1 << _EVENTS
        for track in tracks:
            x, y, width, height = Rect.of(track.box).at_least(SMALLEST_VIEW)
            columns[:, _surroundings(x, width, track.velocity[0])] |= _NEAR
            rows[:, _surroundings(y, height, track.velocity[1])] |= _NEAR << _BEGINS
        all_found = all(track.state.has_target for track in tracks)
        far_words = (KEPT_WORDS_PER_US if all_found else FLOOD_WORDS_PER_US) * self.packet_us
        kept = np.empty_like(words)
        count, shed = _thin(words, self._table.ravel(), _CYCLE * far_words // len(words), kept)
        self.shed_events += shed
        return message._replace(payload=kept[:count].data.cast("B"))


def _surroundings(centre: float, size: float, speed: float) -> slice:
    reach = SURROUNDINGS * size + FORESIGHT_S * abs(speed)
    return slice(max(int(centre - reach), 0), max(int(centre + reach) + 1, 0))


@kernel(types.UniTuple(types.int64, 2)(words_of(types.uint16), types.uint16[::1], types.int64, types.uint16[::1]))
def _thin(words: NDArray, table: NDArray, share: int, kept: NDArray) -> tuple[int, int]:
    """A row's words follow its address. Keep those near a target, and `share` in `_CYCLE` of the rows whole.

    Returns the numbers of words kept and of events dropped. The first and last row go on in other packets, and stay.
    """
    end = len(words) - 1
    while end > 0 and words[end] >> 12 != ADDR_Y:
        end -= 1
    count, shed, row = 0, 0, _ANY | _WHOLE
    for start in range(0, end, _STRETCH):
        whole = _WHOLE * (start // _STRETCH * _GOLDEN_STEP % _CYCLE < share)
        for at in range(start, min(start + _STRETCH, end)):  # with no branch, as none could be predicted
            word = words[uint64(at)]
            entry = int64(table[word])
            row = entry >> _BEGINS | whole if word >> 12 == ADDR_Y else row
            keep = row & entry != 0
            kept[uint64(count)] = word
            count += keep
            shed += (entry >> _EVENTS) * (not keep)
    for word in words[end:]:
        kept[uint64(count)] = word
        count += 1
    return count, shed
