"""The compact model's inputs, built from recent events. Training and tracking both use this."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel

# An event as the window keeps it. Only its order tells its age. The weight's sign is the polarity, and its size is
# how many events it stands for.
SAMPLE = np.dtype([("x", "<u2"), ("y", "<u2"), ("weight", "<i2")])
Samples = NDArray
Centred = tuple[float, float, float, float]  # a Rect as a plain tuple, which numba takes faster

# A crop is stretched so that the box always covers the same bins.
BOX_BINS = 20
SEARCH_BINS = 48
TEMPLATE_BINS = 32
SEARCH_FACTOR = SEARCH_BINS / BOX_BINS
SMALLEST_VIEW = 12.0  # px; a smaller box is cropped as if it had this size, so that it cannot leave its crop at once
TEMPLATE_CROPS = 2  # the first, which says what the box means, and a recent one

# Windows are counted in events, not in time, so one setting serves any speed. Each of these holds the crop's
# newest events, so many per pixel of the crop.
WINDOWS = (0.007, 0.028, 0.11, 0.44)
# Each block of bins also keeps its own newest events, so many per pixel, so that quiet edges survive beside busy ones.
LOCAL_WINDOWS = (0.2, 0.8)
BLOCK = 4
LOOK_BACK = 1.2
LAYERS = len(WINDOWS) + len(LOCAL_WINDOWS)
CHANNELS = 2 * LAYERS  # activity and polarity

FULL_DETAIL_AREA = 32 * 32  # events of a larger box are thinned, which keeps a crop's cost the same
MOST_SCANNED = 60_000
RUN = 128  # samples binned at a time

_SCATTER = (np.outer([0.75487767, 0.56984029], np.arange(1024)) % 1).astype(np.float32)  # spreads any run evenly


@kernel
def thinning(width: float, height: float) -> int:
    """One event in this many is enough for a box of this size."""
    return max(int(width * height / FULL_DETAIL_AREA + 0.5), 1)


@kernel
def stride_of(count: int, most: int) -> int:
    """A step that takes at most `most` of `count` events. It is odd, as two edges may fire in turn."""
    return -(-count // most) | 1


@kernel(fastmath=True, error_model="numpy")
def crop(samples: Samples, stride: int, box: Centred, image: NDArray, points: NDArray) -> None:
    """Fill `image` (CHANNELS x SEARCH_BINS x SEARCH_BINS) and `points` from every `stride`-th sample.

    `box` is centre x, centre y, width, height. `points` gets an even sample of the second window as rows of x, y (from
    -1 to 1), age (0 to 1) and polarity (0 in unused rows).
    """
    bin_area = box[2] * box[3] / BOX_BINS**2
    area = bin_area * SEARCH_BINS**2
    counts = image.reshape(2, LAYERS, SEARCH_BINS**2)  # OFF and ON, until _squash
    counts[:] = 0
    points[:] = 0
    blocks = np.zeros((SEARCH_BINS // BLOCK) ** 2, np.float32)
    near, far = np.float32(LOCAL_WINDOWS[0] * BLOCK**2 * bin_area), np.float32(LOCAL_WINDOWS[1] * BLOCK**2 * bin_area)
    point_gap = WINDOWS[1] * area / max(len(points), 1)
    parts = min(int(1 / bin_area + 1), 16)
    hits = np.empty((RUN * parts + 1, 3), np.float32)

    mass, layer, layer_end, placed = np.float32(0), 0, np.float32(WINDOWS[0] * area), 0
    for newest in range(len(samples) - 1, max(len(samples) - MOST_SCANNED * stride, 0) - 1, -RUN * stride):
        for hit in range(_bin(samples, newest, stride, parts, box, hits)):
            u, v, on, weight = hits[hit, 0], hits[hit, 1], np.uint32(hits[hit, 2] > 0), abs(hits[hit, 2])
            column, row = np.uint32(u), np.uint32(v)
            at = np.uint32(row * SEARCH_BINS + column)
            block = np.uint32(row // BLOCK * (SEARCH_BINS // BLOCK) + column // BLOCK)
            if layer < len(WINDOWS):
                counts[on, np.uint32(layer), at] += weight
                if placed < len(points) and mass >= placed * point_gap:
                    points[placed, 0], points[placed, 1] = u * 2 / SEARCH_BINS - 1, v * 2 / SEARCH_BINS - 1
                    points[placed, 2], points[placed, 3] = mass / (WINDOWS[1] * area), 2.0 * on - 1
                    placed += 1
            held = blocks[block]
            counts[on, np.uint32(len(WINDOWS) + (held >= near)), at] += weight * np.float32(held < far)
            blocks[block] = held + weight
            mass += weight
            if mass >= layer_end:
                layer += 1
                layer_end = np.float32((WINDOWS[layer] if layer < len(WINDOWS) else LOOK_BACK) * area)
        if layer > len(WINDOWS):
            break
    _squash(counts, bin_area)


@kernel(fastmath=True, error_model="numpy")
def _bin(samples: Samples, newest: int, stride: int, parts: int, box: Centred, hits: NDArray) -> int:
    """List the u, v and signed weight of a run of samples' hits on the crop. Returns how many there are.

    An event is scattered within its pixel, in parts where that covers several bins, or the pixel grid would show.
    Misses are overwritten rather than skipped, as a branch on them cannot be predicted.
    """
    scale_x, scale_y = np.float32(BOX_BINS / box[2]), np.float32(BOX_BINS / box[3])
    left, top = np.float32(box[0] - SEARCH_FACTOR * box[2] / 2), np.float32(box[1] - SEARCH_FACTOR * box[3] / 2)
    share, count, side = np.float32(stride / parts), np.uint32(0), np.float32(SEARCH_BINS)
    for i in range(newest, max(newest - RUN * stride, -1), -stride):
        sample = samples[np.uint32(i)]
        x, y, weight = np.float32(sample["x"]) - left, np.float32(sample["y"]) - top, np.float32(sample["weight"])
        if parts > 1 and not ((x > -1) & (x * scale_x < side) & (y > -1) & (y * scale_y < side)):
            continue
        for part in range(i * parts, (i + 1) * parts):
            spot = np.uint32(part & 1023)
            u, v = (x + _SCATTER[0, spot]) * scale_x, (y + _SCATTER[1, spot]) * scale_y
            hits[count, 0], hits[count, 1], hits[count, 2] = u, v, weight * share
            count = np.uint32(count + ((min(u, v) >= 0) & (max(u, v) < side)))
    return int(count)


@kernel(fastmath=True, error_model="numpy")
def _squash(counts: NDArray, bin_area: float) -> None:
    """Turn each window's own OFF and ON counts into saturating activity and polarity that include the newer windows."""
    for layer in range(1, LAYERS):
        if layer != len(WINDOWS):
            for on in range(2):
                newer, older = counts[on, layer - 1], counts[on, layer]
                for i in range(SEARCH_BINS**2):
                    older[i] += newer[i]
    for layer in range(LAYERS):
        density = (
            3 * WINDOWS[layer] + 0.25 if layer < len(WINDOWS) else 1.5 * LOCAL_WINDOWS[layer - len(WINDOWS)] + 0.25
        )
        half = np.float32(density * bin_area)
        off, on_counts = counts[0, layer], counts[1, layer]
        for i in range(SEARCH_BINS**2):
            total, balance = on_counts[i] + off[i], on_counts[i] - off[i]
            gain = np.float32(1) / (total + half)
            off[i], on_counts[i] = total * gain, balance * gain


def template_of(image: NDArray) -> NDArray:
    margin = (SEARCH_BINS - TEMPLATE_BINS) // 2
    return image[..., margin:-margin, margin:-margin]


def to_samples(events: NDArray) -> Samples:
    samples = np.empty(len(events), SAMPLE)
    samples["x"], samples["y"], samples["weight"] = events["x"], events["y"], events["p"].astype(np.int16) * 2 - 1
    return samples
