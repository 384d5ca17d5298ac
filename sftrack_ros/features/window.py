"""The events round the target: thinned to its size, and rid of the noise that would bury it while it rests."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.bits import int64, lowest_one, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.features.crop import SAMPLE, Samples, thinning

RING = 2**16
DEPTH = 2**15  # the rest of the ring is room for a batch that may be taken back
OUTER, INNER = 3.4, 1.5  # the kept and the watched region, in boxes
TURN, GOLDEN_STEP = 2**32, 0x9E3779B9
CELLS = 12
PAUSE_AFTER, TAKE_BACK_AFTER = 0.12, 0.45  # events per pixel without structure; faint motion takes many to show
LOUDEST_NOISE_HZ = 30  # per pixel

STATE = np.dtype(
    [
        *((name, "i8") for name in ("count", "phase", "thinning", "fresh", "evidence", "resting")),
        # The batch: what came since the watched region last showed structure.
        *((name, "i8") for name in ("batch_start", "batch_us", "batch_size", "batch_pairs")),
        ("cell_counts", "i4", CELLS**2),
        ("cell_pixels", "i4", CELLS**2),
        ("outer", "i8", 4),
        ("inner", "i8", 4),
    ]
)


class Window:
    """Noise falls evenly and motion does not, so a batch that spreads evenly over the target is taken back."""

    def __init__(self) -> None:
        self._sensor = 1, 1
        self._samples = np.full(2 * RING, np.zeros((), SAMPLE))  # written twice, as in History
        self._state = np.zeros(1, STATE)
        self._fields = self._state[0]

    def clear(self, width: int, height: int) -> None:
        self._sensor, self._state[:] = (width, height), 0

    def aim(self, box: NDArray) -> None:
        _aim(self._state, box, *self._sensor)

    def feed(self, samples: Samples, times: NDArray, few: float, from_us: int, many: float) -> int:
        """Take events until `few` fresh ones have come and it is `from_us`, or `many` have.

        Returns how many it took by then, or 0 if it took them all without getting there.
        """
        return _feed(samples, times, self._samples, self._state, few, from_us, many)

    @property
    def samples(self) -> Samples:
        count = int(self._fields["count"])
        stop = count % RING + RING
        return self._samples[stop - min(count, DEPTH) : stop]

    @property
    def fresh(self) -> int:
        """Events on the target since `use`; none while it rests."""
        return 0 if self._fields["resting"] else int(self._fields["fresh"])

    @property
    def evidence(self) -> int:
        """Events on the target, since `clear`, that were not noise."""
        return int(self._fields["evidence"])

    def use(self) -> None:
        self._fields["fresh"] = 0


@kernel
def _aim(states: NDArray, box: NDArray, width: int, height: int) -> None:
    state = states[0]
    state["thinning"] = thinning(box[2], box[3])
    for region, factor in ((state["outer"], OUTER), (state["inner"], INNER)):
        for axis, limit in enumerate((width, height)):
            half = factor * box[2 + axis] / 2
            region[axis] = min(max(int(box[axis] - half), 0), limit - 1)
            region[2 + axis] = max(min(int(box[axis] + half + 1), limit) - region[axis], 1)


@kernel(inline="always")
def _within(samples: Samples, region: NDArray) -> int:
    """A bit for each of up to 64 samples. This vectorises, where a branch on each could not be predicted."""
    left, top, width, height = np.uint16(region[0]), np.uint16(region[1]), np.uint16(region[2]), np.uint16(region[3])
    mask = 0
    for i in range(len(samples)):
        mask |= int64((np.uint16(samples[i]["x"] - left) < width) & (np.uint16(samples[i]["y"] - top) < height)) << i
    return mask


@kernel(error_model="numpy")
def _feed(
    samples: Samples, times: NDArray, ring: Samples, states: NDArray, few: float, from_us: int, many: float
) -> int:
    state = states[0]
    inner_left, inner_top, inner_width, inner_height = state["inner"]
    weight = state["thinning"]
    for first in range(0, len(samples), 64):
        mask = _within(samples[first : first + 64], state["outer"])
        while mask:
            i, mask = uint64(first + lowest_one(mask)), mask & (mask - 1)
            # Not every n-th event, which could fall in step with the stream and keep only one edge.
            state["phase"] = (state["phase"] + GOLDEN_STEP) & (TURN - 1)
            if state["phase"] * weight >= TURN:
                continue
            x, y = np.int64(samples[i]["x"]), np.int64(samples[i]["y"])
            at = state["count"] & (RING - 1)
            for place in (np.uint32(at), np.uint32(at + RING)):
                ring[place]["x"], ring[place]["y"], ring[place]["weight"] = x, y, samples[i]["weight"] * weight
            state["count"] += 1
            x, y = x - inner_left, y - inner_top
            if (np.uint64(x) < np.uint64(inner_width)) & (np.uint64(y) < np.uint64(inner_height)):
                cell = int(np.float32(y * CELLS) / np.float32(inner_height)) * CELLS
                cell += int(np.float32(x * CELLS) / np.float32(inner_width))
                pixel = samples[i]["y"] << 16 | samples[i]["x"]
                if state["cell_pixels"][cell] != pixel:  # a warm pixel is no structure
                    state["cell_pixels"][cell] = pixel
                    state["batch_pairs"] += state["cell_counts"][cell]
                    state["cell_counts"][cell] += 1
                state["batch_size"] += 1
                state["fresh"] += weight
                if state["batch_size"] % 8 == 0:
                    _judge(states, times[i])
                if not state["resting"] and state["fresh"] >= (few if times[i] >= from_us else many):
                    return int(i) + 1
            elif state["count"] - state["batch_start"] >= 8192:  # the surroundings are busy, and the target is not
                _close_batch(states, times[i], False)
    return 0


@kernel(error_model="numpy")
def _judge(states: NDArray, now_us: int) -> None:
    state = states[0]
    size, weight, area = state["batch_size"], state["thinning"], state["inner"][2] * state["inner"][3]
    by_chance = size * (size - 1) / 2 / min(CELLS**2, area)
    clustered = state["batch_pairs"] > 1.15 * by_chance + 4.5 * np.sqrt(by_chance) + 2
    share = area / (state["outer"][2] * state["outer"][3])
    even_size = share * (state["count"] - state["batch_start"])
    stands_out = size > 1.4 * even_size + 4.5 * np.sqrt(even_size * (1 - share))
    if clustered or stands_out:
        _close_batch(states, now_us, True)
    elif size >= max(PAUSE_AFTER * area / weight, 48):
        if size * weight * 1e6 > LOUDEST_NOISE_HZ * area * (now_us - state["batch_us"]):
            _close_batch(states, now_us, True)
        elif size >= max(TAKE_BACK_AFTER * area / weight, 200):
            _close_batch(states, now_us, False)
        else:
            state["resting"] = True


@kernel
def _close_batch(states: NDArray, now_us: int, keep: bool) -> None:
    state = states[0]
    if keep:
        state["evidence"] += state["batch_size"] * state["thinning"]
    else:
        state["count"], state["fresh"] = state["batch_start"], 0
    state["resting"] = not keep
    state["batch_start"], state["batch_us"], state["batch_size"], state["batch_pairs"] = state["count"], now_us, 0, 0
    state["cell_counts"][:] = 0
