"""MCAP files. The libraries need at least whole chunks, which a robot that loses power does not leave."""

import io
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.bags.storage import BagMessage, Notice, Storage, Topic, text_of, type_name
from sftrack_ros.recordings.unpack import read_up_to, unpack

MAGIC = b"\x89MCAP0\r\n"
SCHEMA, CHANNEL, MESSAGE, CHUNK, CHUNK_INDEX, DATA_END = 0x03, 0x04, 0x05, 0x06, 0x08, 0x0F
RECORD = struct.Struct("<BQ")  # opcode, length
FOOTER = struct.Struct("<QQI8s")  # where the summary starts and ends, its checksum, the magic
MESSAGE_START = struct.Struct("<H4xQ8x")  # channel, log time
CHUNK_START = struct.Struct("<16xQI")  # unpacked size, checksum

Record = tuple[int, memoryview]


class McapStorage(Storage):
    format = "ROS 2 bag (MCAP)"

    def __init__(self, path: Path, notice: Notice) -> None:
        super().__init__(path, notice)
        self._types: dict[int, str] = {}
        self._channels: dict[int, Topic] = {}
        self._chunk_offsets: list[int] = []
        self._size = path.stat().st_size
        with path.open("rb") as file, suppress(struct.error, OSError, OverflowError, ValueError):
            file.seek(-FOOTER.size, io.SEEK_END)
            start, _, _, magic = FOOTER.unpack(file.read(FOOTER.size))
            if magic == MAGIC and start:
                file.seek(start)
                for opcode, body in _split(read_up_to(file, self._size - start)):
                    self._learn(opcode, body)

    def topics(self) -> list[Topic]:
        return self._learned(self._channels)

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        with self.path.open("rb") as file:
            for opcode, body in self._records(file):
                try:
                    if opcode != MESSAGE:
                        self._learn(opcode, body)
                        continue
                    channel, time_ns = MESSAGE_START.unpack_from(body)
                    name = self._channels[channel].name
                except (struct.error, KeyError):
                    self.notice("left out damaged records")
                    continue
                if name in topics:
                    yield BagMessage(name, time_ns, body[MESSAGE_START.size :])

    def _learn(self, opcode: int, body: memoryview) -> None:
        if opcode == SCHEMA:
            self._types[struct.unpack_from("<H", body)[0]] = type_name(_string(body, 2)[0])
        elif opcode == CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            name, end = _string(body, 4)
            self._channels[channel] = Topic(name, self._types.get(schema, "?"), _string(body, end)[0] == "ros1")
        elif opcode == CHUNK_INDEX:
            self._chunk_offsets.append(struct.unpack_from("<16xQ", body)[0])

    def _records(self, file: BinaryIO) -> Iterator[Record]:
        """Walk the data, opening chunks. Where the file has an index, damage costs only the way to the next chunk."""
        offset = len(MAGIC)
        for stop in sorted({*(start for start in self._chunk_offsets if offset < start < self._size), self._size}):
            while offset < stop:
                file.seek(offset)
                opcode, length = RECORD.unpack(file.read(RECORD.size).ljust(RECORD.size, b"\0"))
                if opcode == DATA_END and length == 4:
                    return
                end = offset + RECORD.size + length
                if opcode == CHUNK:
                    yield from self._open_chunk(read_up_to(file, min(end, stop) - offset - RECORD.size), offset)
                elif opcode in (SCHEMA, CHANNEL, MESSAGE) and end <= stop:
                    yield opcode, memoryview(read_up_to(file, length))
                if not opcode or end > stop:
                    if stop < self._size:
                        self.notice(f"bytes {offset:,} to {stop:,} are damaged")
                    break
                offset = end
                self.progress = offset / self._size
            if stop == self._size:
                self.notice(f"it is cut short or damaged after byte {offset:,} of {self._size:,}")
            offset = stop

    def _open_chunk(self, data: bytes, offset: int) -> Iterator[Record]:
        body = memoryview(data)
        try:
            size, checksum = CHUNK_START.unpack_from(body)
            compression, at = _string(body, CHUNK_START.size)
            (length,) = struct.unpack_from("<Q", body, at)
            packed = body[at + 8 :][:length]
            records = unpack(compression, packed)
        except (struct.error, InputError):
            self.notice(f"left out a damaged chunk at byte {offset:,}")
            return
        if len(packed) == length and len(records) != size:
            self.notice(f"left out the end of a damaged chunk at byte {offset:,}")
        if len(records) == size and checksum and zlib.crc32(records) != checksum:
            self.notice(f"left out a chunk at byte {offset:,} that fails its checksum")
            yield from (record for record in _split(records) if record[0] != MESSAGE and not self._chunk_offsets)
            return
        used = 0
        for record in _split(records):
            used += RECORD.size + len(record[1])
            yield record
        if used < size == len(records):
            self.notice(f"left out the end of a damaged chunk at byte {offset:,}")


def _split(data: bytes) -> Iterator[Record]:
    view, at = memoryview(data), 0
    while at + RECORD.size <= len(view):
        opcode, length = RECORD.unpack_from(view, at)
        at += RECORD.size + length
        if not opcode or at > len(view):
            return
        yield opcode, view[at - length : at]


def _string(body: memoryview, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", body, at)[0]
    return text_of(body[at + 4 : end]), end
