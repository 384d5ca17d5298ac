"""Scenes drawn at random, for training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import Actor, Sprite, poses
from sftrack_ros.simulation.camera import Image, Sensor
from sftrack_ros.simulation.motion import log_uniform, pauses, wander, wave
from sftrack_ros.simulation.stage import Scene

FRAMES = 180
SHAPES = ("disc", "block", "block", "blob", "blob", "polygon", "winged", "limbed")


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
        keep=log_uniform(rng, 0.15, 1) if rng.random() < 0.5 else 1.0,
        noise=log_uniform(rng, 2e-5, 1.2e-2),
        noise_on=rng.uniform(0.15, 0.9),
        hot_pixels=int(rng.integers(30)) if rng.random() < 0.3 else 0,
        hot_rate=log_uniform(rng, 0.03, 1),
        blur=rng.uniform(0.5, 1.3) if rng.random() < 0.4 else 0.0,
        lag_spread=rng.uniform(0, 1.3),
    )


def random_sprite(rng: Generator, shape: str, photographs: Sequence[Image] = (), side: int = 64) -> Sprite:
    round_marks = shape == "disc" and rng.random() < 0.4
    pattern = textures.rings(rng, side) if round_marks else textures.surface(rng, side, photographs)
    plain = not round_marks and rng.random() < 0.3
    contrast = rng.choice([-1, 1]) * (log_uniform(rng, 0.5, 3) if plain else rng.uniform(0, 1.3))
    shade = contrast + pattern * (rng.uniform(0, 0.12) if plain else log_uniform(rng, 0.2, 0.9))
    return Sprite(shade, textures.silhouette(rng, side, shape))


def random_scene(rng: Generator, photographs: Sequence[Image] = ()) -> Scene:
    size = log_uniform(rng, 9, 52)
    side = int(np.clip(size * 4, 72, 160))
    is_patch = rng.random() < 0.22
    relief = log_uniform(rng, 0.25, 0.9) if is_patch else log_uniform(rng, 0.04, 0.7)
    backdrop = textures.surface(rng, 224, photographs) * np.float32(relief)
    shape = str(rng.choice(SHAPES))
    target = _mover(rng, random_sprite(rng, shape, photographs), size, side, shape == "winged")
    scene = Scene(side, side, backdrop, target, random_sensor(rng))
    if is_patch:
        scene = _follow_a_patch(rng, scene, size, photographs)
    elif rng.random() < 0.42:
        at = np.arange(FRAMES)
        scene.pan = wander(rng, _speed(rng, log_uniform(rng, 0.08, 1.2)), (-90, -90), (90, 90))
        scene.zoom = rng.uniform(0.7, 1.5) * np.exp(rng.uniform(0, 0.2) * wave(rng, at, 500))
        scene.turn = rng.choice([0, rng.uniform(0, 7)]) + rng.uniform(0, 0.2) * wave(rng, at, 500)
    _add_company(rng, scene, size, photographs)
    if rng.random() < 0.06:
        scene.light = rng.uniform(0.03, 0.2) * np.sin(np.arange(FRAMES) * rng.uniform(0.1, 1))
    return scene


def _speed(rng: Generator, typical: float) -> NDArray:
    speed = typical * np.exp(0.7 * wave(rng, np.arange(FRAMES), 150))
    return speed * pauses(rng, FRAMES) if rng.random() < 0.35 else speed


def _mover(rng: Generator, sprite: Sprite, size: float, side: int, flaps: bool = False) -> Actor:
    margin = -size * 0.7 if rng.random() < 0.1 else size * 0.4
    typical = log_uniform(rng, 0.25, 1.7) * (size / 30) ** 0.5
    speed = _speed(rng, typical)
    centre = wander(rng, speed, (margin, margin), (side - margin, side - margin))
    at = np.cumsum(speed / typical)  # a resting object does not change either
    if rng.random() < 0.15:
        centre += np.column_stack([wave(rng, at, 40), wave(rng, at, 40)]) * rng.uniform(0.5, 3)

    def sometimes(chance: float, most: float, period: float) -> NDArray:
        return (rng.random() < chance) * rng.uniform(0.2, 1) * most * wave(rng, at, period)

    stretch = np.exp(rng.normal(0, 0.22) + sometimes(0.5, 0.35, 200))
    extent = np.clip(size * np.exp(sometimes(0.65, 0.9, 350)), 6, side / 2)[:, None] * np.c_[stretch, 1 / stretch]
    flap = sometimes(0.25, 0.4, 120)
    if flaps or rng.random() < 0.05:
        beat = at * 2 * np.pi / (rng.uniform(35, 110) * (size / 30) ** 0.5) + rng.uniform(0, 7)
        flap = rng.uniform(0.5, 2.2) * np.sin(beat)
        extent *= np.c_[1.2 - rng.uniform(0, 0.35) * (1 + np.cos(beat * rng.integers(1, 3))), np.full(FRAMES, 0.6)]
    angle = rng.choice([0, rng.uniform(0, 7)]) + sometimes(0.5, 0.5, 250) + sometimes(0.15, 3, 500)
    roll, glow = sometimes(0.25, 2, 400), sometimes(0.3, 0.6, 400)
    return Actor(sprite, poses(centre, extent, angle, flap, sometimes(0.25, 0.5, 120), roll, glow))


def _follow_a_patch(rng: Generator, scene: Scene, size: float, photographs: Sequence[Image]) -> Scene:
    """The target is a part of the moving backdrop, which teaches matching rather than finding blobs."""
    size, at = max(size, 14), np.arange(FRAMES)
    reach = (scene.width - size) / 2 * rng.choice([0.3, 1])
    pan = wander(rng, _speed(rng, log_uniform(rng, 0.2, 1.2)), (-reach, -reach), (reach, reach))
    zoom = np.exp(rng.choice([0.05, 0.3, 0.6]) * wave(rng, at, 400))
    turn = rng.uniform(0, 0.3) * wave(rng, at, 400)
    stretch = np.exp(rng.normal(0, 0.15))
    shape = str(rng.choice(["disc", "block"]))
    path = poses(pan + scene.width / 2, size * np.c_[zoom * stretch, zoom / stretch], turn)
    patch = Actor(random_sprite(rng, shape, photographs), path, opacity=float(rng.random() < 0.4))
    scene = replace(scene, target=patch, pan=pan, zoom=zoom * rng.uniform(0.7, 1.5), turn=turn)
    if patch.opacity and rng.random() < 0.5:  # one of many like things on a board
        pitch = size * rng.uniform(1.15, 1.6) * zoom * np.exp(1j * turn)
        for place in (stretch, -stretch, 1j / stretch, -1j / stretch):
            neighbour = path.copy()
            neighbour[:, :2] += np.c_[(pitch * place).real, (pitch * place).imag]
            scene.behind.append(Actor(random_sprite(rng, shape, photographs), neighbour))
    else:
        scene.turn = turn + rng.choice([0, rng.uniform(0, 7)])
    return scene


def _add_company(rng: Generator, scene: Scene, size: float, photographs: Sequence[Image]) -> None:
    """Other movers that cross the target, something that hides it, and lamps."""

    def stranger() -> Sprite:
        return random_sprite(rng, str(rng.choice(SHAPES)), photographs)

    def on_the_path() -> NDArray:
        return scene.target.poses[rng.integers(30, FRAMES), :2] + rng.normal(0, size * 0.5, 2)

    for _ in range(rng.choice(4, p=[0.35, 0.3, 0.2, 0.15])):
        twin = rng.random() < 0.3
        sprite = scene.target.sprite if twin else stranger()
        path = _mover(rng, sprite, size * (1 if twin else log_uniform(rng, 0.5, 1.7)), scene.width).poses
        meeting = rng.integers(30, FRAMES)
        path[:, :2] += scene.target.poses[meeting, :2] + rng.normal(0, size * 0.6, 2) - path[meeting, :2]
        (scene.in_front if rng.random() < 0.35 else scene.behind).append(Actor(sprite, path))
    pan = np.broadcast_to(scene.pan, (FRAMES, 2))
    if rng.random() < 0.22:
        drift = np.arange(-FRAMES // 2, FRAMES // 2)[:, None] * rng.normal(0, 0.5, 2) * (rng.random() < 0.4)
        centre = on_the_path() + drift + (pan - pan[FRAMES // 2]) * (scene.target.opacity > 0)
        extent = (size * rng.uniform(0.3, 2.2), size * rng.uniform(1.5, 3.5))
        wall = random_sprite(rng, "block", photographs)
        scene.in_front.append(Actor(wall, poses(centre, extent, rng.uniform(0, 7))))
    if rng.random() < 0.1:
        glow = rng.uniform(0.3, 1.2) * np.sin(np.arange(FRAMES) * rng.uniform(0.15, 1.2))
        lamp = poses(on_the_path() + pan - pan[FRAMES // 2], size * rng.uniform(0.2, 0.9, 2), glow=glow)
        scene.behind.insert(0, Actor(stranger(), lamp))
