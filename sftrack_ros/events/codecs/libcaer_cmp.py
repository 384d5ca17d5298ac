"""libcaer_driver's compressed encoding: 16-bit words, with vectors along y. Payloads stand alone."""

from numba import types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.codecs import vectors
from sftrack_ros.events.codecs.decoder import SLOTS, Y_SHIFT, Slots, Words

TIME_HIGH = 0x0
KINDS = vectors.WordTypes(
    time_low=0x1, line=0x2, single=0x3, base=0x4, vector_8=0x5, vector_12=vectors.NO_TYPE, unknown=0xFFC0
)
TABLE = vectors.make_table(KINDS, Y_SHIFT)


@kernel(types.int64(vectors.WORDS, SLOTS, types.int64, types.int64, SLOTS, SLOTS))
def _fill(words: Words, table: Slots, base_us: int, margins: int, records: Slots, slots: Slots) -> int:
    register, high, start, kept = vectors.NO_ADDRESS, 0, 0, 0
    while start < len(words):
        end = vectors.next_change(words, start, TIME_HIGH << 12 | high)
        time, free = base_us + (high << 12), slots[2 * kept :]
        register, count = vectors.run_words(words[start:end], table, register, time, margins, records, free)
        if end < len(words):
            high = words[end] & 0xFFF
        start, kept = end + 1, kept + count
    return kept


class LibcaerCmpDecoder(vectors.VectorDecoder):
    kinds = KINDS

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, TABLE, time_base // 1000, self._margins, self._records, slots)
