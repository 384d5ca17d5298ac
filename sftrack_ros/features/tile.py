"""The proposal network's input: a square of the sensor, in windows that are counted in events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.features.crop import Samples, stride_of

TILE_BINS, CELL_BINS = 64, 4  # the network answers for each cell
FINEST_BIN, COARSEST_TRAINED_BIN = 2, 6  # px; a coarser tile is thinned to look like one of a smaller sensor
TILE_WINDOWS, NEWEST_EVENTS, WINDOW_RATIO = 7, 24, 3
TILE_CHANNELS = 2 * TILE_WINDOWS + 2  # activity and polarity; then where the sensor is, and how fine the bins are
MOST_SCANNED = 100_000


class Tile(NamedTuple):
    left: int
    top: int
    bin: int  # px

    @classmethod
    def around(cls, x: float, y: float, bin: int) -> "Tile":
        return cls(round(x - bin * TILE_BINS / 2), round(y - bin * TILE_BINS / 2), bin)

    @property
    def side(self) -> int:
        return self.bin * TILE_BINS

    def image(self, samples: Samples, sensor: tuple[int, int]) -> NDArray:
        """As a batch of one."""
        image = np.zeros((1, TILE_CHANNELS, TILE_BINS, TILE_BINS), np.float32)
        trained = min(self.bin, COARSEST_TRAINED_BIN)
        stride = stride_of(self.bin**2, trained**2)
        _fill(samples, stride, stride * FINEST_BIN * trained / self.bin**2, *self, image[0])
        columns, rows = (
            slice(max(-at, 0) // self.bin, -((at - end) // self.bin)) for at, end in zip(self[:2], sensor, strict=True)
        )
        image[0, -2, rows, columns], image[0, -1] = 1, FINEST_BIN / trained
        return image


@kernel(fastmath=True, error_model="numpy")
def _fill(samples: Samples, stride: int, weight: float, left: int, top: int, bin: int, image: NDArray) -> None:
    side, scale = np.uint32(bin * TILE_BINS), np.float32(1 / bin)
    window, room = 0, int(NEWEST_EVENTS / weight)
    for i in range(len(samples) - 1, max(len(samples) - MOST_SCANNED * stride, 0) - 1, -stride):
        sample = samples[np.uint32(i)]
        x, y = np.uint32(sample["x"] - left), np.uint32(sample["y"] - top)
        if max(x, y) < side:
            row, column = np.uint32((y + np.float32(0.5)) * scale), np.uint32((x + np.float32(0.5)) * scale)
            image[np.uint32(2 * window + (sample["weight"] > 0)), row, column] += weight
            room -= 1
            if not room:
                window, room = window + 1, int(NEWEST_EVENTS * (WINDOW_RATIO - 1) * WINDOW_RATIO**window / weight)
                if window == TILE_WINDOWS:
                    break
    for layer in range(min(window + 1, TILE_WINDOWS)):
        half = np.float32(1 + NEWEST_EVENTS * WINDOW_RATIO**layer / 1200)
        off, on = image[2 * layer].ravel(), image[2 * layer + 1].ravel()
        for i in range(TILE_BINS**2):
            total, balance = on[i] + off[i], on[i] - off[i]
            off[i], on[i] = total / (total + half), balance / (total + half)
