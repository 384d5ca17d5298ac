"""Prophesee .raw files, in EVT2, EVT2.1, EVT3 or EVT4."""

from collections.abc import Iterator

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, Events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.events.codecs.decoder import in_order
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording
from sftrack_ros.recordings.formats.prophesee import Header
from sftrack_ros.recordings.order import is_shuffled

VERSIONS = {"2": "EVT2", "21": "EVT2.1", "3": "EVT3", "4": "EVT4"}
FIRST_LITTLE_ENDIAN_SYSTEM = 55


class RawRecording(BinaryRecording):
    _in_order = staticmethod(in_order)

    def _open(self, topic: str | None) -> Size | None:
        header = Header(self.path)
        self._data_offset = header.data_offset
        header.encoding = header.encoding or self._guess_encoding()
        if header.encoding not in VERSIONS:
            found = f"is in the encoding {header.encoding[:20]!r}" if header.encoding else "names no encoding"
            raise InputError(f"{self.path} {found}; sftrack reads .raw files in {', '.join(VERSIONS.values())}")
        self.format = f"Prophesee {VERSIONS[header.encoding]}"
        self._encoding = f"evt{header.encoding}"
        older = header.system is not None and header.system < FIRST_LITTLE_ENDIAN_SYSTEM
        if header.encoding == "21" and header.fields.get("endianness", "legacy" if older else "") == "legacy":
            self._encoding += "_legacy"
        return header.size

    def _guess_encoding(self) -> str:
        """Without a header: the one encoding in which the first words are of known types, and time runs forwards."""
        fitting = []
        for version in "2", "3", "4":
            decoder = make_decoder(f"evt{version}", MAX_SENSOR_SIDE, MAX_SENSOR_SIDE)
            times = decoder.decode(next(self._blocks(1), b""))["t"]
            if decoder.unknown_words < len(times) // 100 and times[0] < times[-1] and not is_shuffled(times):
                fitting.append(version)
        return fitting[0] if len(fitting) == 1 else ""

    def _read(self) -> Iterator[Events]:
        return self._decode(make_decoder(self._encoding, self.width, self.height), 4 * (self._encoding == "evt4"))
