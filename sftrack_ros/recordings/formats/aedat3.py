"""cAER's AEDAT 3.1: packets of libcaer records."""

import struct
from collections.abc import Iterator

import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs.libcaer import WRAP_US, LibcaerDecoder
from sftrack_ros.events.limits import MAX_PACKET_EVENTS, Size
from sftrack_ros.recordings.formats.base import Recording
from sftrack_ros.recordings.formats.binary import read_header
from sftrack_ros.recordings.formats.chips import size_of_chip

PACKET = struct.Struct("<hhIIiIII")  # type, source, record size, time's offset, wraps, capacity, count, valid
POLARITY = 1


class Aedat3Recording(Recording):
    format = "AEDAT 3.1"

    def _open(self, topic: str | None) -> Size | None:
        lines, self._data_offset = read_header(self.path, b"#", ("!end-header",))
        fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
        if lines[:1] != ["!AER-DAT3.1"] or fields.get("Format", "RAW") != "RAW":
            raise InputError(f"{self.path}: of AEDAT 3, sftrack reads only version 3.1 without compression")
        sources = {key.removeprefix("Source "): chip for key, chip in fields.items() if key.startswith("Source ")}
        self._source = self._choose(topic, list(sources)) if len(sources) > 1 else None
        return size_of_chip(sources[self._source] if self._source else " ".join(lines))

    def _read(self) -> Iterator[Events]:
        decoder = LibcaerDecoder(self.width, self.height)
        size, offset = self.path.stat().st_size, self._data_offset
        with self.path.open("rb") as file:
            while offset + PACKET.size <= size:
                file.seek(offset)
                kind, source, record_size, _, wraps, capacity, count, _ = PACKET.unpack(file.read(PACKET.size))
                if (
                    not record_size
                    or not count <= capacity <= MAX_PACKET_EVENTS
                    or (kind == POLARITY and record_size != 8)
                ):
                    break
                if kind == POLARITY and self._source in (None, str(source)):
                    data = file.read(8 * count)
                    records = np.frombuffer(data, "<u8", len(data) // 8)
                    yield decoder.decode(records[records & 1 == 1].tobytes(), 1000 * WRAP_US * wraps)  # bit 0: valid
                offset += PACKET.size + capacity * record_size
                self.progress = min(1.0, offset / size)
        self._off_sensor_events = decoder.off_sensor_events
        if offset != size:
            self._notice(f"it is cut short or damaged; read the first {min(offset, size):,} of {size:,} bytes")
