"""ROS 1 bags. They are walked from the start, so a bag that was never closed needs no reindexing."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.bags.storage import BagMessage, Notice, Storage, Topic, text_of, type_name
from sftrack_ros.recordings.unpack import read_up_to, unpack

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"
MAX_FIELDS_BYTES = 1 << 20

Fields = dict[bytes, bytes]


class Ros1Storage(Storage):
    format = "ROS 1 bag"

    def __init__(self, path: Path, notice: Notice) -> None:
        super().__init__(path, notice)
        self._connections: dict[bytes | None, Topic] = {}
        self._size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            index_offset = _number(_fields(file.read(min(_number(file.read(4)), 4096))).get(b"index_pos", b""))
            if 0 < index_offset < self._size:
                file.seek(index_offset)
                for _ in self._walk(file, self._size, ()):
                    pass

    def topics(self) -> list[Topic]:
        return self._learned(self._connections)

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            for message in self._walk(file, self._size, topics):
                self.progress = file.tell() / self._size
                yield message

    def _walk(self, file: BinaryIO, size: int, topics: Collection[str], chunk: int = 0) -> Iterator[BagMessage]:
        """Walk the file, or the chunk that was found at the given offset in it."""
        while (offset := file.tell()) < size:
            fields = _fields(file.read(min(_number(file.read(4)), MAX_FIELDS_BYTES)))
            kind, length = fields.get(b"op"), _number(file.read(4))
            end = file.tell() + length
            if kind == CHUNK and not chunk:
                yield from self._walk_chunk(fields, read_up_to(file, length), topics, offset)
            if kind is None or end > size:
                self.notice(f"it is cut short or damaged after byte {chunk or offset:,} of {self._size:,}")
                return
            if kind == CONNECTION:
                name, details = text_of(fields.get(b"topic", b"")), _fields(read_up_to(file, length))
                self._connections[fields.get(b"conn")] = Topic(
                    name, type_name(text_of(details.get(b"type", b"?"))), True
                )
            elif kind == MESSAGE:
                topic, time = self._connections.get(fields.get(b"conn")), fields.get(b"time", b"")
                if topic is None:
                    self.notice("left out damaged records")
                elif topic.name in topics:
                    time_ns = _number(time[:4]) * 10**9 + _number(time[4:8])
                    yield BagMessage(topic.name, time_ns, read_up_to(file, length))
            file.seek(end)

    def _walk_chunk(self, fields: Fields, data: bytes, topics: Collection[str], offset: int) -> Iterator[BagMessage]:
        try:
            records = unpack(text_of(fields.get(b"compression", b"")), data)
        except InputError:
            records = b""
        if len(records) != _number(fields.get(b"size", b"")):
            self.notice(f"it is cut short or damaged after byte {offset:,} of {self._size:,}")
        yield from self._walk(io.BytesIO(records), len(records), topics, offset)


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _fields(data: bytes) -> Fields:
    fields, at = {}, 0
    while length := _number(data[at : at + 4]):
        name, _, fields[name] = data[at + 4 : at + 4 + length].partition(b"=")
        at += 4 + length
    return fields
