"""jAER's AEDAT 1 and 2: big-endian pairs of an address and a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording, read_header
from sftrack_ros.recordings.formats.chips import size_of_chip
from sftrack_ros.recordings.formats.columns import ColumnRecording

RECORDS = {"1": np.dtype([("address", ">u2"), ("t", ">u4")]), "2": np.dtype([("address", ">u4"), ("t", ">u4")])}
DAVIS_OTHER = 1 << 31 | 1 << 10  # frame and IMU samples, and external signals
DVS128_OTHER = 1 << 31 | 1 << 15


class Aedat2Recording(BinaryRecording, ColumnRecording):
    def _open(self, topic: str | None) -> Size | None:
        lines, self._data_offset = read_header(self.path, b"#", ("end of ascii header",))
        if not lines or not lines[0].startswith(("!AER-DAT1", "!AER-DAT2")):
            raise InputError(f"{self.path} does not start as an AEDAT file does")
        version = lines[0].removeprefix("!AER-DAT")[0]
        self.format, self._record = f"AEDAT {version}", RECORDS[version]
        chip = next((line for line in lines if line.startswith("AEChip")), "")
        first: NDArray = np.frombuffer(next(self._blocks(self._record.itemsize), b""), self._record)
        # The header may name no chip, or the wrong one; only a DAVIS sets bits 16 to 30 throughout.
        self._is_davis = np.count_nonzero(first["address"] > 0xFFFF) > len(first) / 2
        self._is_mirrored = "dvxplorer" not in chip.lower()
        if not self._is_davis:
            return 128, 128
        return size_of_chip(chip) if "dvs128" not in chip.lower() else None

    def _read(self) -> Iterator[Events]:
        time = None
        for block in self._blocks(self._record.itemsize):
            records = np.frombuffer(block, self._record)
            address = records["address"].astype(np.uint32)
            is_pixel = address & np.uint32(DAVIS_OTHER if self._is_davis else DVS128_OTHER) == 0
            address, t = address[is_pixel], records["t"][is_pixel].astype(np.uint32)
            if not len(t):
                continue
            time = int(t[0]) if time is None else time
            steps = np.diff(t, prepend=np.uint32(time & 0xFFFFFFFF)).view(np.int32)  # signed, so wraps vanish
            times = time + np.cumsum(steps, dtype=np.int64)
            time = int(times[-1])
            if self._is_davis:
                yield self._events(times, address >> 12 & 0x3FF, address >> 22, address >> 11 & 1)
            else:
                yield self._events(times, address >> 1 & 0x7F, address >> 8 & 0x7F, ~address & 1)

    def _orient(self, events: Events) -> Events:
        events["y"] = self.height - 1 - events["y"]
        if self._is_mirrored:
            events["x"] = self.width - 1 - events["x"]
        return events
