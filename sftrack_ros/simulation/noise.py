"""The events that no light causes: background noise, patches of more, and hot pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sftrack_ros.events.array import EVENT, Events, join_events, make_events, plain
from sftrack_ros.simulation.camera import Sensor


class Patch(NamedTuple):
    """A bell of noise, as from glare."""

    x: float
    y: float
    radius: float
    rate: float  # at its centre, for each pixel and frame


def noise_at(places: NDArray, sensor: Sensor, patches: Sequence[Patch]) -> NDArray:
    bells = (rate * np.exp(-np.square((places - (x, y)) / radius).sum(1) / 2) for x, y, radius, rate in patches)
    return sum(bells, np.full(len(places), sensor.noise))


def with_noise(
    events: Events,
    sensor: Sensor,
    patches: Sequence[Patch],
    size: tuple[int, int],
    span_us: int,
    frames: float,
    rng: Generator,
) -> Events:
    places = [rng.random((rng.poisson(sensor.noise * frames * size[0] * size[1]), 2)) * size]
    for x, y, radius, rate in patches:
        bell = rng.normal((x, y), radius, (rng.poisson(rate * frames * 2 * np.pi * radius**2), 2))
        places.append(bell[((bell >= 0) & (bell < size)).all(1)])
    on = [rng.random(sum(map(len, places))) < sensor.noise_on]
    for place in rng.random((sensor.hot_pixels, 1, 2)) * size:
        places.append(place.repeat(rng.poisson(sensor.hot_rate * frames), 0))
        on.append(np.full(len(places[-1]), rng.random() < 0.5))
    x, y = np.concatenate(places).T
    noise = make_events(rng.integers(span_us, size=len(x)), x, y, np.concatenate(on))
    events = join_events([events, noise])
    return plain(events)[np.argsort(events["t"], kind="stable")].view(EVENT)
