"""The word machine behind evt3 and libcaer_cmp: 16-bit words that set a line, a time or a base, or emit events.

The type of the next word is unpredictable, so a branch on it costs more than all the work. Here a table gives each
word's effect on one packed register, and the register is stored after every word as the record of the next event.
"""

from typing import ClassVar, NamedTuple

import numpy as np
from numba import types

from sftrack_ros.core.bits import count_ones, int64, lowest_one, uint16, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.codecs.decoder import P_SHIFT, Y_SHIFT, Decoder, Slots, Words, words_of

WORDS = words_of(types.uint16)
NO_TYPE = 16

# The register, from bit 0 up: a mask of events, an address as in an event, the low bits of time, the mask's count.
# A vector word moves the base past itself, so mask bit i stands for the pixel at base - MASK_BITS + i.
# A single event must leave the base alone, so it sets SINGLE and puts its own coordinate and polarity in the mask.
MASK_BITS = ADDRESS_SHIFT = 12
ADDRESS = (2 << P_SHIFT) - 1
SINGLE = 1 << 47
LOW_SHIFT = 48
LOW = 0xFFF << LOW_SHIFT
COUNT_SHIFT = 60
UNSET = 1 << 14  # a coordinate that lies off every sensor
NO_ADDRESS = (UNSET | UNSET << Y_SHIFT) << ADDRESS_SHIFT
OVERFLOWS = 0x8000 | 0x8000 << Y_SHIFT

# The table: what each word adds, what each type keeps, and the shift of the coordinate that vectors run along.
KEEPS = 1 << 16
ALONG = KEEPS + NO_TYPE

BLOCK_WORDS = 1024
COUNT_BLOCK_WORDS = 4096  # few enough to count in 16 bits
SCAN_WORDS = 64


class WordTypes(NamedTuple):
    line: int  # sets the coordinate across the vectors
    single: int
    base: int
    vector_12: int
    vector_8: int
    time_low: int
    unknown: int  # one bit for each type


def make_table(kinds: WordTypes, along_shift: int) -> Slots:
    field = np.arange(1 << 12)
    coordinate, polarity = field & 0x7FF, field >> 11 << (ADDRESS_SHIFT + P_SHIFT)
    along, across = ADDRESS_SHIFT + along_shift, ADDRESS_SHIFT + Y_SHIFT - along_shift
    base = 0xFFFF << along | 1 << (ADDRESS_SHIFT + P_SHIFT)
    additions = np.zeros((NO_TYPE + 1, len(field)), np.int64)
    keeps = np.full(NO_TYPE + 1, ADDRESS << ADDRESS_SHIFT | LOW)
    ones = np.sum([(field >> bit) & 1 for bit in range(MASK_BITS)], axis=0)
    for kind, addition, count, replaced in (
        (kinds.line, coordinate << across, 0, 0xFFFF << across),
        (kinds.single, SINGLE | field, 1, 0),
        (kinds.base, coordinate << along | polarity, 0, base),
        (kinds.vector_12, 12 << along | field, ones, 0),
        (kinds.vector_8, 8 << along | (field & 0xFF) << 4, ones[field & 0xFF], 0),
        (kinds.time_low, field << LOW_SHIFT, 0, LOW),
    ):
        additions[kind] = addition | count << COUNT_SHIFT
        keeps[kind] &= ~replaced
    return np.concatenate([additions[:NO_TYPE].ravel(), keeps[:NO_TYPE], [along_shift]])


@kernel(types.UniTuple(types.int64, 2)(WORDS, types.uint16, types.uint16, types.uint16, types.uint16))
def _count(words: Words, single: int, vector_12: int, vector_8: int, unknown_types: int) -> tuple[int, int]:
    events = unknown = 0
    for start in range(0, len(words), COUNT_BLOCK_WORDS):
        block = words[start : start + COUNT_BLOCK_WORDS]
        block_events = block_unknown = uint16(0)
        for index in range(len(block)):
            word = block[index]
            kind = uint16(word >> 12)
            mask = (0xFFF if kind == vector_12 else 0) | (0xFF if kind == vector_8 else 0)
            block_events = uint16(block_events + count_ones(uint16(word & mask)) + (kind == single))
            block_unknown = uint16(block_unknown + (uint16(unknown_types >> kind) & 1))
        events += block_events
        unknown += block_unknown
    return events, unknown


@kernel(inline="always")
def _differs(word: int, like: int) -> bool:
    """Whether the words are of one type but not equal."""
    return bool(uint16(uint16(word ^ like) - 1) < 0xFFF)


@kernel(_nrt=False)
def next_change(words: Words, start: int, like: int) -> int:
    """Return the index of the next word of the same type as `like` but another value, or the length."""
    while start + SCAN_WORDS <= len(words):
        found = False
        for offset in range(SCAN_WORDS):
            found |= _differs(words[uint64(start + offset)], like)
        if found:
            break
        start += SCAN_WORDS
    while start < len(words) and not _differs(words[start], like):
        start += 1
    return start


@kernel(inline="always")
def _record(words: Words, table: Slots, register: int, records: Slots) -> tuple[int, int]:
    """Leave a record in the place of each word's first event. Return the register and the number of events."""
    count = uint64(0)
    for index in range(len(words)):
        word = uint64(words[index])
        addition = table[word]
        register = (register & table[uint64(KEEPS) + (word >> uint64(12))]) + addition
        records[count] = register
        count += uint64(addition) >> uint64(COUNT_SHIFT)
    records[count] = 0
    return register, int64(count)


@kernel(inline="always")
def _emit(records: Slots, along: int, time: int, margins: int, slots: Slots) -> int:
    """Turn records into events, leaving the records zero. Return the number of events on the sensor."""
    record = overflows = 0
    line = 0xFFFF << (Y_SHIFT - along)
    has_vectors = False
    for index in range(len(records)):
        has_vectors |= records[index] == 0
    for index in range(len(records) * has_vectors):  # a vector's later events take its record, less the bits used
        record = records[index] or record & (record - 1)
        records[index] = record
    for index in range(len(records)):
        record, records[index] = records[index], 0
        base = (record >> ADDRESS_SHIFT) & ADDRESS
        single = base & line | (record & 0x7FF) << along | (record & 0x800) << (P_SHIFT - 11)
        address = single if record & SINGLE else base + ((lowest_one(record) - MASK_BITS) << along)
        slots[2 * index] = time + ((record & LOW) >> LOW_SHIFT)
        slots[2 * index + 1] = address
        overflows |= address + margins
    if not overflows & OVERFLOWS:
        return len(records)
    kept = 0
    for index in range(len(records)):
        slots[2 * kept], slots[2 * kept + 1] = slots[2 * index], slots[2 * index + 1]
        kept += not (slots[2 * index + 1] + margins) & OVERFLOWS
    return kept


@kernel(_nrt=False)
def run_words(
    words: Words, table: Slots, register: int, time: int, margins: int, records: Slots, slots: Slots
) -> tuple[int, int]:
    """Decode words whose times all count from `time`. Return the register and the number of events."""
    along, kept = table[ALONG] & 63, 0
    for start in range(0, len(words), BLOCK_WORDS):
        register, count = _record(words[start : start + BLOCK_WORDS], table, register, records)
        kept += _emit(records[:count], along, time, margins, slots[2 * kept :])
        base = (register >> (ADDRESS_SHIFT + along)) & 0xFFFF
        register -= max(0, base - UNSET) << (ADDRESS_SHIFT + along)  # endless vectors must not overflow the field
    return register, kept


class VectorDecoder(Decoder):
    word = np.dtype("<u2")
    kinds: ClassVar[WordTypes]

    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self._records = np.zeros(MASK_BITS * BLOCK_WORDS + 1, np.int64)
        self._margins = OVERFLOWS - (width | height << Y_SHIFT)  # added to an address, they overflow off the sensor

    def _count(self, words: Words) -> tuple[int, int]:
        return _count(words, self.kinds.single, self.kinds.vector_12, self.kinds.vector_8, self.kinds.unknown)
