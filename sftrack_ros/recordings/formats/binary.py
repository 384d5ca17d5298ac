"""Files that are a text header, then one long run of words."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sftrack_ros.events.array import Events
from sftrack_ros.recordings.formats.base import Recording

if TYPE_CHECKING:
    from sftrack_ros.events.codecs.decoder import Decoder

BLOCK_BYTES = 1 << 16  # small enough for a block's events to stay in the processor's cache
MAX_HEADER_BYTES = 1 << 24

_TEXT_LINE = re.compile(rb"[^\x00-\x08\x0e-\x1f]*\n")


def read_header(path: Path, mark: bytes, last_lines: tuple[str, ...] = ()) -> tuple[list[str], int]:
    """Return the lines that open with `mark`, without it, and the offset of the data after them."""
    lines: list[str] = []
    offset = 0
    with path.open("rb") as file:
        while offset < MAX_HEADER_BYTES and not (lines and lines[-1].lower() in last_lines):
            line = file.readline(BLOCK_BYTES)
            if not line.startswith(mark) or not _TEXT_LINE.fullmatch(line):  # data may begin with the mark too
                break
            lines.append(line[len(mark) :].decode(errors="replace").strip())
            offset += len(line)
    return lines, offset


class BinaryRecording(Recording):
    _data_offset: int

    def _blocks(self, word_bytes: int) -> Iterator[memoryview]:
        """Yield the data in whole words. Each block overwrites the one before."""
        buffer = memoryview(bytearray(BLOCK_BYTES // word_bytes * word_bytes))
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            done = file.seek(self._data_offset)
            while count := file.readinto(buffer):
                done += count
                self.progress = done / max(size, done)
                if count % word_bytes:
                    self._notice("it is cut short within its last event")
                yield buffer[: count - count % word_bytes]

    def _decode(self, decoder: "Decoder", word_bytes: int = 0) -> Iterator[Events]:
        yield from map(decoder.decode, self._blocks(word_bytes or decoder.word.itemsize))
        self._off_sensor_events = decoder.off_sensor_events
        if decoder.unknown_words:
            self._notice(f"skipped {decoder.unknown_words:,} words of no known type")
