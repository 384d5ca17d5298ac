"""libcaer's polarity records: an address and a 31-bit time in µs. Payloads stand alone."""

import numpy as np
from numba import types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, words_of

WRAP_US = 1 << 31


@kernel(types.int64(words_of(types.int64), types.int64, types.int64, types.int64, SLOTS))
def _fill(words: Words, base_us: int, width: int, height: int, slots: Slots) -> int:
    at = previous = 0
    for index in range(len(words)):
        word = words[index]
        time = (word >> 32) & (WRAP_US - 1)
        if previous - time > WRAP_US // 2:  # a short fall is disorder, not 36 minutes gone
            base_us += WRAP_US
        previous = time
        x, y = (word >> 17) & 0x7FFF, (word >> 2) & 0x7FFF
        slots[at] = base_us + time
        slots[at + 1] = x | y << Y_SHIFT | ((word >> 1) & 1) << P_SHIFT
        at += 2 * ((x < width) & (y < height))
    return at // 2


class LibcaerDecoder(Decoder):
    word = np.dtype("<i8")

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, time_base // 1000, self.width, self.height, slots)
