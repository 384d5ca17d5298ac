"""Sensors, sprites and movers drawn at random."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import GLOW, OPACITY, Actor, Sprite, poses
from sftrack_ros.simulation.camera import Image, Sensor
from sftrack_ros.simulation.motion import bounce, log_uniform, pauses, wander, wave

FRAMES = 240
AT = np.arange(FRAMES)
SHAPES = ("disc", "block", "block", "blob", "blob", "polygon", "winged", "limbed")
# Bundled with scikit-image, in the public domain or under CC0.
PHOTOGRAPHS = "astronaut brick camera chelsea coffee coins grass gravel rocket text"


@cache
def _photographs() -> list[Image]:
    from skimage import data

    photos = (getattr(data, name)() for name in PHOTOGRAPHS.split())
    greys = (cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if photo.ndim == 3 else photo for photo in photos)
    return [textures.normalised(np.log(grey + 15.0)) for grey in greys]


def random_surface(rng: Generator, side: int) -> Image:
    return textures.surface(rng, side, _photographs())


def random_sensor(rng: Generator) -> Sensor:
    threshold, bias = log_uniform(rng, 0.13, 0.55), np.exp(rng.normal(0, 0.17))
    slow = rng.random() < 0.35
    tail_rates = (log_uniform(rng, 0.05, 0.6), float(rng.choice([1, log_uniform(rng, 0.05, 0.6)], p=[0.7, 0.3])))
    tail_rise, tail_fall = rng.permutation(tail_rates)
    return Sensor(
        threshold_on=threshold * bias,
        threshold_off=threshold / bias,
        threshold_spread=rng.uniform(0.03, 0.3),
        rise=log_uniform(rng, 0.25, 1) if slow else 1.0,
        fall=log_uniform(rng, 0.25, 1) if slow else 1.0,
        tail=rng.uniform(0.1, 1) if rng.random() < 0.5 else 0.0,
        tail_rise=float(tail_rise),
        tail_fall=float(tail_fall),
        burst=int(rng.choice([1, 2, 4, 8])),
        keep=log_uniform(rng, 0.07, 1) if rng.random() < 0.5 else 1.0,
        noise=log_uniform(rng, 2e-5, 4e-2),
        noise_on=rng.uniform(0.15, 0.95),
        hot_pixels=int(rng.integers(30)) if rng.random() < 0.3 else 0,
        hot_rate=log_uniform(rng, 0.01, 1),
        blur=rng.uniform(0.5, 1.3) if rng.random() < 0.4 else 0.0,
        lag_spread=rng.uniform(0, 1.3),
    )


def random_sprite(rng: Generator, shape: str = "", side: int = 64) -> Sprite:
    shape = shape or str(rng.choice(SHAPES))
    round_marks = shape == "disc" and rng.random() < 0.4
    pattern = textures.rings(rng, side) if round_marks else random_surface(rng, side)
    plain = not round_marks and rng.random() < 0.3
    contrast = rng.choice([-1, 1]) * (log_uniform(rng, 0.5, 3) if plain else rng.uniform(0, 1.3))
    shade = contrast + pattern * (rng.uniform(0, 0.12) if plain else log_uniform(rng, 0.2, 0.9))
    if rng.random() < 0.3:  # some parts are faint
        shade *= cv2.resize(rng.uniform(-0.2, 1.4, (3, 3)).clip(0.15), (side, side))
    return Sprite(shade, textures.silhouette(rng, side, shape))


def random_speed(rng: Generator) -> NDArray:
    """A factor for each frame."""
    speed = np.exp(0.7 * wave(rng, AT, 150))
    if rng.random() < 0.15:  # a kick, or a sudden braking
        speed *= np.where(rng.integers(40, FRAMES) > AT, *rng.permutation([0.3, 1.8]))
    return speed * pauses(rng, FRAMES) if rng.random() < 0.35 else speed


def random_mover(rng: Generator, sprite: Sprite, size: float, side: int, speed: NDArray, flaps: bool = False) -> Actor:
    margin = -size * 0.7 if rng.random() < 0.1 else min(size * 0.4 + 3, side * 0.4)
    typical = log_uniform(rng, 0.2, 1.7) * (max(size, 9) / 30) ** 0.5 * rng.choice([1, 0.2], p=[0.9, 0.1])
    path = bounce if rng.random() < 0.25 else wander
    centre = path(rng, typical * speed, (margin, margin), (side - margin, side - margin))
    at = np.cumsum(speed) * min(3 * typical, 1)  # a resting object does not change either
    if rng.random() < 0.15:
        centre += np.column_stack([wave(rng, at, 40), wave(rng, at, 40)]) * rng.uniform(0.5, 3)

    def sometimes(chance: float, most: float, period: float) -> NDArray:
        return (rng.random() < chance) * rng.uniform(0.2, 1) * most * wave(rng, at, period)

    stretch = np.exp(rng.normal(0, 0.22) + sometimes(0.5, 0.35, 200))
    extent = np.clip(size * np.exp(sometimes(0.65, 0.9, 350)), min(size, 6), max(side / 2, 1.1 * size))
    extent = extent[:, None] * np.c_[stretch, 1 / stretch]
    flap = sometimes(0.25, 0.4, 120)
    if flaps or rng.random() < 0.05:
        beat = at * 2 * np.pi / (rng.uniform(35, 110) * (size / 30) ** 0.5) + rng.uniform(0, 7)
        flap = rng.uniform(0.5, 2.2) * np.sin(beat)
        extent *= np.c_[1.2 - rng.uniform(0, 0.35) * (1 + np.cos(beat * rng.integers(1, 3))), np.full(FRAMES, 0.6)]
    angle = rng.choice([0, rng.uniform(0, 7)]) + sometimes(0.5, 0.5, 250) + sometimes(0.15, 3, 500)
    roll, glow = sometimes(0.25, 2, 400), sometimes(0.3, 0.6, 400)
    return Actor(sprite, poses(centre, extent, angle, flap, sometimes(0.25, 0.5, 120), roll, glow))


def random_speck(rng: Generator, size: float, side: int, speed: NDArray) -> Actor:
    """A few pixels, which may blink and fade."""
    shade = np.full((16, 16), rng.choice([-1, 1]) * log_uniform(rng, 0.4, 2))
    sprite = Sprite(shade, textures.silhouette(rng, 16, str(rng.choice(["blob", "disc", "block"]))))
    path = random_mover(rng, sprite, size, side, speed).poses
    path[:, GLOW] += (rng.random() < 0.4) * rng.uniform(0, 0.5) * rng.standard_normal(FRAMES)
    if rng.random() < 0.5:
        path[:, OPACITY] = np.clip(rng.uniform(0.5, 1.2) + wave(rng, AT, rng.uniform(40, 300)), 0, 1)
    return Actor(sprite, path)
