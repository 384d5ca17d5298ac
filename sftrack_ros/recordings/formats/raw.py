"""Prophesee .raw files, in EVT2, EVT2.1 or EVT3."""

from collections.abc import Iterator

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording
from sftrack_ros.recordings.formats.prophesee import Header

VERSIONS = {"2": "EVT2", "21": "EVT2.1", "3": "EVT3"}
FIRST_LITTLE_ENDIAN_SYSTEM = 55


class RawRecording(BinaryRecording):
    def _open(self, topic: str | None) -> Size | None:
        header = Header(self.path)
        if header.encoding not in VERSIONS:
            found = f"is in the encoding {header.encoding[:20]!r}" if header.encoding else "names no encoding"
            raise InputError(f"{self.path} {found}; sftrack reads .raw files in {', '.join(VERSIONS.values())}")
        self.format = f"Prophesee {VERSIONS[header.encoding]}"
        self._data_offset = header.data_offset
        self._encoding = f"evt{header.encoding}"
        older = header.system is not None and header.system < FIRST_LITTLE_ENDIAN_SYSTEM
        if header.encoding == "21" and header.fields.get("endianness", "legacy" if older else "") == "legacy":
            self._encoding += "_legacy"
        return header.size

    def _read(self) -> Iterator[Events]:
        return self._decode(make_decoder(self._encoding, self.width, self.height))
