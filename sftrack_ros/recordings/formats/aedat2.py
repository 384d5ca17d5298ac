"""jAER's AEDAT 1 and 2: big-endian pairs of an address and a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events, make_events
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import BinaryRecording, read_header
from sftrack_ros.recordings.formats.chips import size_of_chip
from sftrack_ros.recordings.times import Unwrapper

RECORDS = {"1": np.dtype([("address", ">u2"), ("t", ">u4")]), "2": np.dtype([("address", ">u4"), ("t", ">u4")])}
DAVIS_OTHER = 1 << 31 | 1 << 10  # frame and IMU samples, and external signals
# Where jAER puts the camera's number when it records several. A single DVS128 marks its sync signals with that bit.
DAVIS_CAMERA, DVS128_CAMERA = 0xF, 1 << 15
MAX_CAMERAS, MIN_PIXELS = 4, 16


class Aedat2Recording(BinaryRecording):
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
        self._other_bits, camera_bits = (DAVIS_OTHER, DAVIS_CAMERA) if self._is_davis else (1 << 31, DVS128_CAMERA)
        addresses = np.unique(first["address"][first["address"] & np.uint32(self._other_bits) == 0])
        numbers, pixels = np.unique(addresses & camera_bits, return_counts=True)
        cameras = numbers[pixels > MIN_PIXELS].tolist() or [0]
        names = [str(number) for number in range(len(cameras))]
        self._camera = cameras[int(self._choose(topic, names)) if 1 < len(cameras) <= MAX_CAMERAS else 0]
        self._camera_bits = camera_bits if len(cameras) <= MAX_CAMERAS else 0
        if not self._is_davis:
            return 128, 128
        return size_of_chip(chip) if "dvs128" not in chip.lower() else None

    def _read(self) -> Iterator[Events]:
        unwrap, others = Unwrapper(), 0
        for block in self._blocks(self._record.itemsize):
            records = np.frombuffer(block, self._record)
            address = records["address"].astype(np.uint32)
            is_any_pixel = address & np.uint32(self._other_bits) == 0
            is_pixel = is_any_pixel & (address & self._camera_bits == self._camera & self._camera_bits)
            others += int(np.count_nonzero(is_any_pixel) - np.count_nonzero(is_pixel))
            address, t = address[is_pixel], unwrap(records["t"][is_pixel])
            if self._is_davis:
                x, y, p = address >> 12 & 0x3FF, address >> 22, address >> 11 & 1
            else:
                x, y, p = address >> 1 & 0x7F, address >> 8 & 0x7F, ~address & 1
            yield make_events(*self._on_sensor(t, x, y, p))
        if others and self.topic is None:
            self._notice(f"sync signals, or events of a camera that joined late, left out: {others:,}")

    def _orient(self, events: Events) -> Events:
        events["y"] = self.height - 1 - events["y"]
        if self._is_mirrored:
            events["x"] = self.width - 1 - events["x"]
        return events
