"""Smooth random signals and paths, one value per frame."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wave(rng: Generator, at: NDArray, period: float) -> NDArray:
    """A smooth signal within -1 and 1, whose slowest part has about this period."""
    pace = 2 * np.pi / period * np.array([1, 2.3, 4.1]) * rng.uniform(0.7, 1.4, 3)
    return np.sin(at[:, None] * pace + rng.uniform(0, 7, 3)) @ [0.65, 0.25, 0.1]


def wander(rng: Generator, speed: NDArray, low: ArrayLike, high: ArrayLike) -> NDArray:
    """Points between two corners, `speed` pixels apart."""
    travelled, span = np.cumsum(speed), np.subtract(high, low)
    at = np.linspace(0, 2 + 2 * travelled[-1] / span.max(), 2000)
    curve = np.add(low, span * (1 + np.column_stack([wave(rng, at, 2), wave(rng, at, 2)])) / 2)
    length = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(curve, axis=0).T))])
    return np.column_stack([np.interp(travelled, length, axis) for axis in curve.T])


def pauses(rng: Generator, frames: int) -> NDArray:
    """A factor on speed that falls to 0 now and then, gently or at once."""
    signal = wave(rng, np.arange(frames), rng.uniform(50, 200)) + rng.uniform(0, 0.4)
    return np.clip(signal * log_uniform(rng, 2, 15), 0, 1)


def bounce(rng: Generator, speed: NDArray, low: ArrayLike, high: ArrayLike) -> NDArray:
    """As `wander`, on straight or curved lines that end in a bounce off a side, a sharp turn or a reversal."""
    turns = (rng.random(len(speed)) < rng.uniform(0, 0.03)) * rng.choice([np.pi, 1.5, -1.5, 2.4, -2.4], len(speed))
    heading = rng.uniform(0, 7) + np.cumsum(turns + rng.normal(0, 0.01) * speed)
    span = np.subtract(high, low)
    unfolded = rng.random(2) * span + np.cumsum(speed[:, None] * np.c_[np.cos(heading), np.sin(heading)], 0)
    return np.add(high, -np.abs(unfolded % (2 * span) - span))


def rest_between(frames: int, start: float, end: float, braking: float) -> NDArray:
    """A factor on speed that is 0 from `start` to `end`, and 1 from `braking` frames outside them."""
    at = np.arange(frames)
    return np.clip(np.maximum(start - at, at - end) / braking, 0, 1)
