"""Prophesee .dat files: a header, then eight bytes an event."""

from collections.abc import Iterator

import numpy as np
from numba import types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, in_order, words_of
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording
from sftrack_ros.recordings.formats.prophesee import Header
from sftrack_ros.recordings.times import WRAP_SLACK

PIXEL_EVENTS = (b"\x0c\x08", b"\x00\x08")  # the type and size bytes after the header
WRAP_US = 1 << 32
ADDRESS_BITS = {"1": (9, 8), "2": (14, 14)}  # of x and y, by version


@kernel(types.int64(words_of(types.int64), SLOTS, types.int64, types.int64, types.int64, types.int64, SLOTS))
def _fill(words: Words, clock: Slots, x_bits: int, y_bits: int, width: int, height: int, slots: Slots) -> int:
    at, time = 0, clock[0] if clock[1] else words[:1].sum() & (WRAP_US - 1)
    for index in range(len(words)):
        word = words[index]
        step = (word & (WRAP_US - 1)) - (time & (WRAP_US - 1))
        if abs(step) > WRAP_US - WRAP_SLACK:
            step -= WRAP_US * np.sign(step)
        time += step
        x, y = (word >> 32) & ((1 << x_bits) - 1), (word >> (32 + x_bits)) & ((1 << y_bits) - 1)
        slots[at] = time
        slots[at + 1] = x | y << Y_SHIFT | ((word >> (32 + x_bits + y_bits)) & 1) << P_SHIFT
        at += 2 * ((x < width) & (y < height))
    clock[0], clock[1] = time, len(words)
    return at // 2


class DatDecoder(Decoder):
    word = np.dtype("<i8")

    def __init__(self, width: int, height: int, address_bits: tuple[int, int]) -> None:
        super().__init__(width, height)
        self._address_bits = address_bits
        self._clock = np.zeros(2, np.int64)  # the time, and whether it is known

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, self._clock, *self._address_bits, self.width, self.height, slots)


class DatRecording(BinaryRecording):
    format = "Prophesee DAT"
    _in_order = staticmethod(in_order)

    def _open(self, topic: str | None) -> Size | None:
        header = Header(self.path)
        with self.path.open("rb") as file:
            file.seek(header.data_offset)
            kind = file.read(2)
        if not header.fields:
            raise InputError(f"{self.path} lacks the header of a Prophesee .dat file")
        if kind not in PIXEL_EVENTS:
            raise InputError(f"{self.path} holds no pixel events: its type and size bytes are {kind.hex(' ')!r}")
        version = header.fields.get("version", "1")
        if version not in ADDRESS_BITS:
            raise InputError(f"{self.path} is a .dat file of version {version[:20]!r}; sftrack reads 1 and 2")
        self._address_bits = ADDRESS_BITS[version]
        self._data_offset = header.data_offset + 2
        return header.size

    def _read(self) -> Iterator[Events]:
        return self._decode(DatDecoder(self.width, self.height, self._address_bits))
