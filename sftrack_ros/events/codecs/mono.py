"""The older `mono` and `trigger` encodings: 64 bits an event, with an offset in ns. Payloads stand alone."""

import numpy as np
from numba import types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, words_of


@kernel(types.int64(words_of(types.int64), types.int64, types.int64, types.int64, types.int64, SLOTS))
def _fill(words: Words, base_us: int, rest_ns: int, width: int, height: int, slots: Slots) -> int:
    at = 0
    for index in range(len(words)):
        word = words[index]
        x, y = (word >> 32) & 0xFFFF, (word >> 48) & 0x7FFF
        slots[at] = base_us + (rest_ns + (word & 0xFFFFFFFF)) // 1000
        slots[at + 1] = x | y << Y_SHIFT | ((word >> 63) & 1) << P_SHIFT
        at += 2 * ((x < width) & (y < height))
    return at // 2


class MonoDecoder(Decoder):
    word = np.dtype("<i8")

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, *divmod(time_base, 1000), self.width, self.height, slots)


class TriggerDecoder(MonoDecoder):
    """Triggers are not pixel events, so nothing comes out."""

    def _skip_to_start(self, words: Words) -> Words:
        return words[:0]
