"""An event sensor: log-intensity frames in, events out, with the flaws of real ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import EVENT, Events

Image = NDArray  # of float32

TICKS = 64  # distinct event times within a frame


class Sensor(NamedTuple):
    """Rates are per frame; a response rate of 1 follows the light at once."""

    threshold_on: float = 0.25
    threshold_off: float = 0.25
    threshold_spread: float = 0.1
    rise: float = 1.0
    fall: float = 1.0
    tail: float = 0.0  # the share of a change that arrives late, as a trail
    tail_rise: float = 0.1
    tail_fall: float = 1.0
    burst: int = 4  # most events of one pixel in a frame, as a refractory period allows
    keep: float = 1.0
    noise: float = 1e-4  # events per pixel
    noise_on: float = 0.5
    hot_pixels: int = 0
    hot_rate: float = 0.3
    blur: float = 0.0  # of the lens, in pixels
    lag_spread: float = 0.0  # pixels differ in their response rates, which scatters a trail


class Camera:
    """Gives the events that light causes. `noise` adds the others."""

    def __init__(self, sensor: Sensor, first: Image, rng: np.random.Generator) -> None:
        self._sensor, self._width = tuple(sensor), first.shape[1]
        gain = np.exp(sensor.threshold_spread * rng.standard_normal((2, first.size), np.float32))
        self._thresholds = gain * np.array([[sensor.threshold_on], [sensor.threshold_off]], np.float32)
        # Rows: the quick and the late response, their mix now and a frame ago, and the level of the last event.
        self._pixels = np.tile(first.ravel(), (5, 1))
        self._pixels[4] += rng.uniform(-0.6, 0.6, first.size) * self._thresholds.min(axis=0)
        self._paces = np.exp(-sensor.lag_spread * np.abs(rng.standard_normal(first.size, np.float32)))
        self._fired = np.empty(first.size * sensor.burst, np.int64)
        _seed(rng.integers(2**31))

    def see(self, frame: Image, start_us: int, end_us: int) -> Events:
        """The events between the previous frame and this one."""
        count = _fire(frame.ravel(), self._pixels, self._thresholds, self._paces, self._sensor, self._fired)
        events = np.zeros(count, EVENT)
        _sort(self._fired[:count], self._width, start_us, end_us - start_us, events)
        return events


@kernel
def _seed(seed: int) -> None:
    np.random.seed(seed)


@kernel(fastmath=True)
def _fire(light: Image, pixels: Image, thresholds: Image, paces: Image, sensor: tuple, fired: NDArray) -> int:
    """Write each event as (pixel, polarity, tick) packed into one number."""
    rise, fall, tail, tail_rise, tail_fall = np.array(sensor[3:8], np.float32)
    burst, keep = sensor[8:10]
    quick, late, level, before, reference = pixels[0], pixels[1], pixels[2], pixels[3], pixels[4]
    for i in range(light.size):
        quick[i] += (light[i] - quick[i]) * (rise if light[i] > quick[i] else fall)
    for i in range(light.size):
        late[i] += (light[i] - late[i]) * (tail_rise if light[i] > late[i] else tail_fall) * paces[i]
    for i in range(light.size):
        before[i] = level[i]
        level[i] = quick[i] + tail * (late[i] - quick[i])
    count = 0
    for i in range(light.size):
        change = level[i] - reference[i]
        if -thresholds[1, i] < change < thresholds[0, i]:
            continue
        on = change > 0
        step = thresholds[0, i] if on else -thresholds[1, i]
        crossings = int(change / step)
        for k in range(min(crossings, burst)):
            if keep == 1 or np.random.random() < keep:
                when = (reference[i] + (k + 1) * step - before[i]) / (level[i] - before[i] + 1e-9)
                fired[count] = (2 * i + on) * TICKS + min(max(int(when * TICKS), 0), TICKS - 1)
                count += 1
        reference[i] += crossings * step
    return count


@kernel
def _sort(fired: NDArray, width: int, start_us: int, frame_us: int, events: Events) -> None:
    places = np.zeros(TICKS + 1, np.int64)
    for code in fired:
        places[code % TICKS + 1] += 1
    places = np.cumsum(places)
    for code in fired:
        tick, pixel = code % TICKS, np.uint32(code // (2 * TICKS))
        event = events[places[tick]]
        places[tick] += 1
        event["t"] = start_us + tick * frame_us // TICKS
        event["x"], event["y"], event["p"] = pixel % np.uint32(width), pixel // np.uint32(width), code // TICKS % 2
