"""Event Stream (.es) files of the DVS and ATIS types."""

import struct
from collections.abc import Iterator

import numpy as np
from numba import types

from sftrack_ros.core.bits import int64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Slots, Words, in_order, words_of
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording

HEADER = struct.Struct("<12sB2xBHH")  # magic, major version, type, width, height
DVS, ATIS = 1, 2
EVENT_BYTES = 5


@kernel(types.UniTuple(types.int64, 3)(words_of(types.uint8), SLOTS, types.boolean, types.int64, types.int64, SLOTS))
def _fill(data: Words, clock: Slots, is_atis: bool, width: int, height: int, slots: Slots) -> tuple[int, int, int]:
    """Return the numbers of events written, of events off the sensor, and of bytes used."""
    at = index = off_sensor = 0
    time = clock[0]
    while index < len(data):
        first = int64(data[index])
        if first >= (0xFC if is_atis else 0xFE):  # time passes, or a marker that means nothing
            time += (first & 3) * 63 if is_atis else (first & 1) * 127
            index += 1
            continue
        if index + EVENT_BYTES > len(data):
            break
        x = int64(data[index + 1]) | int64(data[index + 2]) << 8
        y = int64(data[index + 3]) | int64(data[index + 4]) << 8
        index += EVENT_BYTES
        time += first >> (1 + is_atis)
        if is_atis and first & 1:  # a measurement of brightness, not a change
            continue
        slots[at] = time
        slots[at + 1] = x | (height - 1 - y) << Y_SHIFT | ((first >> is_atis) & 1) << P_SHIFT  # y counts upwards
        on_sensor = x < width and y < height
        at += 2 * on_sensor
        off_sensor += not on_sensor
    clock[0] = time
    return at // 2, off_sensor, index


class EventStreamRecording(BinaryRecording):
    format = "Event Stream"
    _in_order = staticmethod(in_order)
    _data_offset = HEADER.size

    def _open(self, topic: str | None) -> Size | None:
        with self.path.open("rb") as file:
            magic, version, self._type, width, height = HEADER.unpack(file.read(HEADER.size).ljust(HEADER.size))
        if magic != b"Event Stream" or version != 2:
            raise InputError(f"{self.path} does not start as an Event Stream file of version 2 does")
        if self._type not in (DVS, ATIS):
            raise InputError(f"{self.path} is an Event Stream of type {self._type}; sftrack reads DVS and ATIS")
        return width, height

    def _read(self) -> Iterator[Events]:
        clock, rest = np.zeros(1, np.int64), b""
        for block in self._blocks(1):
            data = np.frombuffer(rest + block, np.uint8)
            slots = np.empty(2 * (len(data) // EVENT_BYTES + 1), np.int64)
            count, off_sensor, used = _fill(data, clock, self._type == ATIS, self.width, self.height, slots)
            self._off_sensor_events += off_sensor
            rest = data[used:].tobytes()
            yield slots[: 2 * count].view(EVENT)
        if rest:
            self._notice("it is cut short within its last event")
