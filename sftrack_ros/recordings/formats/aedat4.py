"""iniVation's AEDAT 4: packets of FlatBuffers, with frames and IMU samples between the events."""

import struct
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events, make_events
from sftrack_ros.events.limits import MAX_RECORD_BYTES, Size
from sftrack_ros.recordings.formats.base import Recording
from sftrack_ros.recordings.unpack import read_up_to, unpack

MAGIC = b"#!AER-DAT4.0\r\n"
COMPRESSIONS = ("", "lz4", "lz4", "zstd", "zstd")
RECORD = np.dtype({"names": list("txyp"), "formats": ["<i8", "<i2", "<i2", "u1"], "itemsize": 16})
PACKET = struct.Struct("<iI")  # stream, length
FRAME_FIELDS, EXPOSURE_FIELDS = (1, 2), (3, 4)  # start and end, in a frame's table


class Aedat4Recording(Recording):
    format = "AEDAT 4"

    def _open(self, topic: str | None) -> Size | None:
        with self.path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{self.path} does not start as an AEDAT 4 file does")
            header = read_up_to(file, int.from_bytes(file.read(4), "little"))
            self._data_offset = file.tell()
        try:
            compression, index, description = (_field(header, 0, number) for number in range(3))
            self._compression = COMPRESSIONS[_number("<I", header, compression) if compression else 0]
            self._index_offset = _number("<q", header, index) if index else -1
            start, length = _vector(header, description)
            description_xml = ElementTree.fromstring(header[start : start + length])
            streams, self._frame_streams = _streams(description_xml, "EVTS"), _streams(description_xml, "FRME")
        except (struct.error, IndexError, ValueError, LookupError, ElementTree.ParseError):
            raise InputError(f"{self.path}: its AEDAT 4 header is damaged") from None
        if not streams:
            raise InputError(f"{self.path} has no stream of events")
        self._stream = int(self._choose(topic, list(streams)))
        return streams[str(self.topic)]

    def frame_times(self, exposure: bool) -> NDArray:
        """Rows of each picture's start and end in µs, or of its exposure's."""
        fields = EXPOSURE_FIELDS if exposure else FRAME_FIELDS
        spans = []
        for offset, data in self._packets(min(map(int, self._frame_streams), default=-2)):
            try:
                spans.append([at and _number("<q", data, at) for at in (_field(data, 4, field) for field in fields)])
            except struct.error:
                raise InputError(f"{self.path} has a damaged frame at byte {offset:,}") from None
        return np.array(spans, np.int64).reshape(-1, 2)

    def _read(self) -> Iterator[Events]:
        for offset, data in self._packets(self._stream):
            try:
                elements = _field(data, 4, 0)  # a size comes before the buffer
                start, count = _vector(data, elements) if elements else (0, 0)
                records = np.frombuffer(data, RECORD, count, start)
            except (struct.error, ValueError):
                self._notice(f"left out a damaged packet at byte {offset:,}")
                continue
            yield make_events(*self._on_sensor(records["t"], records["x"], records["y"], records["p"] > 0))

    def _packets(self, wanted: int) -> Iterator[tuple[int, bytes]]:
        size = self.path.stat().st_size
        end = self._index_offset if self._index_offset > 0 else size
        with self.path.open("rb") as file:
            offset = self._data_offset
            while offset < end:
                file.seek(offset)
                stream, length = PACKET.unpack(file.read(PACKET.size).ljust(PACKET.size, b"\xff"))
                if length > min(MAX_RECORD_BYTES, size - offset - PACKET.size) or not length:
                    self._notice(f"it is cut short or damaged; read the first {offset:,} of {size:,} bytes")
                    return
                if stream == wanted:
                    yield offset, unpack(self._compression, file.read(length))
                offset += PACKET.size + length
                self.progress = offset / size


def _number(layout: str, data: bytes, at: int) -> int:
    return int(struct.unpack_from(layout, data, at)[0])


def _field(data: bytes, root: int, number: int) -> int:
    """Return the offset of a field of a FlatBuffer's root table, or 0 if it is absent."""
    table = root + _number("<I", data, root)
    directory = table - _number("<i", data, table)
    entry = 4 + 2 * number
    offset = _number("<H", data, directory + entry) if entry < _number("<H", data, directory) else 0
    return offset and table + offset


def _vector(data: bytes, field: int) -> tuple[int, int]:
    """Return the offset of a vector's items, and their number."""
    at = field + _number("<I", data, field)
    return at + 4, _number("<I", data, at)


def _streams(description: ElementTree.Element, kind: str) -> dict[str, Size | None]:
    streams: dict[str, Size | None] = {}
    for node in description.iterfind("node[@name='outInfo']/node"):
        if node.findtext("attr[@key='typeIdentifier']") == kind:
            width, height = (node.findtext(f"node[@name='info']/attr[@key='size{axis}']") for axis in "XY")
            streams[str(int(node.attrib["name"]))] = (int(width), int(height)) if width and height else None
    return streams
