"""Scenes of many objects or of none, drawn at random, from which the proposal network learns."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import GLOW, OPACITY, Actor, Sprite, poses
from sftrack_ros.simulation.motion import log_uniform, wander, wave
from sftrack_ros.simulation.noise import Patch
from sftrack_ros.simulation.random_parts import (
    AT,
    FRAMES,
    random_mover,
    random_sensor,
    random_speck,
    random_speed,
    random_sprite,
    random_surface,
)
from sftrack_ros.simulation.stage import Scene

type Parts = list[Actor]  # of one object

# Sensors by their side: how often each is drawn, and the frames that it films. A large one skips some, to save time.
SENSORS = {128: (0.55, slice(0, 120)), 192: (0.3, slice(0, 140, 2)), 320: (0.15, slice(0, 150, 3))}


class Crowd(NamedTuple):
    scene: Scene
    movers: list[Parts]
    fixtures: list[Parts]  # objects that only the camera's motion moves


def random_crowd(rng: Generator) -> Crowd:
    side = int(rng.choice(list(SENSORS), p=[share for share, _ in SENSORS.values()]))
    sky, pan = side < 320 and rng.random() < 0.35, np.zeros((FRAMES, 2))
    if rng.random() < 0.6:
        pan = wander(rng, log_uniform(rng, 0.08, 1.2) * random_speed(rng), (-90, -90), (90, 90))
        pan += (rng.random() < 0.3) * rng.uniform(0.3, 2) * np.c_[wave(rng, AT, 50), wave(rng, AT, 50)]
    backdrop, sensor = (
        random_surface(rng, 224) * np.float32(log_uniform(rng, 0.1 if pan.any() else 0.04, 0.7)),
        random_sensor(rng),
    )
    if sky or rng.random() < 0.25:
        backdrop *= (textures.clouds(rng, 224) > rng.uniform(-0.5, 1.5)).astype(np.float32)
    if sky:
        sensor = sensor._replace(blur=rng.uniform(0.3, 1), noise=log_uniform(rng, 2e-5, 1e-2))
    count = int(rng.choice(7, p=[0.1, 0.33, 0.25, 0.14, 0.08, 0.06, 0.04]))
    if sky:
        movers = [[random_speck(rng, log_uniform(rng, 1.5, 10), side, random_speed(rng))] for _ in range(count)]
    else:
        movers = _twins(rng, side, 2 * count) if rng.random() < 0.12 else _unlike(rng, side, count)
    for parts in movers[1:]:  # or all would crowd the middle, and the network would learn to split objects
        shift = rng.uniform(-0.25, 0.25, 2) * side
        for part in parts:
            part.poses[:, :2] += shift
    fixtures = _fixtures(rng, side, pan, sky) if pan.any() and rng.random() < 0.3 else []
    lamps = [_lamp(rng, side, pan) for _ in range(rng.choice(6, p=[0.65, 0.15, 0.08, 0.05, 0.04, 0.03]))]

    frames = SENSORS[side][1]
    movers, fixtures, (lamps,) = (
        [[Actor(part.sprite, part.poses[frames]) for part in parts] for parts in group]
        for group in (sorted(movers, key=lambda parts: -parts[0].poses[0, 2]), fixtures, [lamps])
    )
    nobody = Actor(random_sprite(rng, "disc", 16), poses(np.zeros((FRAMES, 2))[frames], 1, opacity=0))
    scene = Scene(side, side, backdrop, nobody, sensor, sum([*fixtures, lamps, *movers], []), pan=pan[frames])
    scene.zoom = rng.uniform(0.7, 1.6) * side**0.5 / 11
    scene.turn = rng.choice([0, rng.uniform(0, 7)])
    if pan.any() and not fixtures:
        scene.zoom = scene.zoom * np.exp(rng.uniform(0, 0.2) * wave(rng, AT, 500))[frames]
        scene.turn = scene.turn + rng.uniform(0, 0.2) * wave(rng, AT, 500)[frames]
    for _ in range(rng.choice(5, p=[0.6, 0.18, 0.1, 0.07, 0.05])):
        rate, (x, y) = min(sensor.noise * log_uniform(rng, 3, 1000), 0.2), rng.uniform(0, side, 2)
        scene.noisy.append(Patch(x, y, log_uniform(rng, 1, 30), rate))
    if rng.random() < 0.08:
        scene.light = rng.uniform(0.03, 0.2) * np.sin(AT * rng.uniform(0.1, 1))[frames]
    return Crowd(scene, movers, fixtures)


def _unlike(rng: Generator, side: int, count: int) -> list[Parts]:
    """A large object comes alone."""
    sizes = np.array([log_uniform(rng, side / 20, side / 1.9) for _ in range(count)])
    return [_mover(rng, size, side) for size in sizes[np.cumsum(sizes) < 0.6 * side]]


def _mover(rng: Generator, size: float, side: int) -> Parts:
    kind, speed = rng.random(), random_speed(rng)
    if kind < 0.15:
        return _walker(rng, max(size / 2, 7), side, speed)
    sprite = random_sprite(rng, "winged" * (kind < 0.27), 64 if size < 52 else 128)
    if rng.random() < 0.35:  # only patches of it show
        shade, coverage = np.moveaxis(sprite.levels[0], 2, 0)
        patches = textures.clutter(rng, len(shade)) * (textures.clouds(rng, len(shade)) > rng.uniform(-0.8, 0.3))
        sprite = Sprite(rng.uniform(0.1, 0.5) * shade + rng.uniform(0.5, 1.2) * patches, coverage)
    path = random_mover(rng, sprite, size, side, speed, flaps=kind < 0.27).poses
    if kind > 0.7:  # long, as a car is
        path[:, 3] /= rng.uniform(1.3, 2.8)
    return [Actor(sprite, path)]


def _walker(rng: Generator, size: float, side: int, speed: NDArray) -> Parts:
    """A trunk with a head and four limbs, which swing."""
    at, path = np.cumsum(speed), random_mover(rng, random_sprite(rng), size, side, speed).poses
    place, lean = path[:, :2] @ [1, 1j], rng.choice([-np.pi / 2, rng.uniform(0, 7)]) + 0.15 * wave(rng, at, 200)
    up, period, swing = size * np.exp(1j * lean), rng.uniform(30, 120), rng.uniform(0.2, 0.9)

    def part(shape: str, centre: NDArray, heading: NDArray, length: float, girth: float) -> Actor:
        extent = size * length, size * girth
        return Actor(random_sprite(rng, shape), poses(np.c_[centre.real, centre.imag], extent, np.angle(heading)))

    parts = [part("block", place, up, 1, rng.uniform(0.4, 0.8)), part("disc", place + 0.7 * up, up, 0.42, 0.35)]
    for joint in [0.4 + 0.25j, 0.4 - 0.25j, -0.45 + 0.12j, -0.45 - 0.12j][: rng.choice([2, 4, 4])]:
        limb = -up * np.exp(1j * swing * np.sign(joint.imag) * np.sin(2 * np.pi * at / period + 7 * joint.real))
        parts.append(part("block", place + joint * up + 0.45 * limb, limb, 0.9, 0.2))
    return parts


def _twins(rng: Generator, side: int, count: int) -> list[Parts]:
    sprite, size = random_sprite(rng, str(rng.choice(["disc", "disc", ""]))), log_uniform(rng, side / 22, side / 6)
    return [[random_mover(rng, sprite, size, side, random_speed(rng))] for _ in range(count)]


def _fixtures(rng: Generator, side: int, pan: NDArray, sky: bool) -> list[Parts]:
    """Scattered, as lights and signs are, or in a grid, as on a board."""
    size = log_uniform(rng, 1.5, 8) if sky else log_uniform(rng, side / 14, side / 3.5)
    if sky or rng.random() < 0.6:
        count = rng.integers(2, 9 if size < side / 8 else 4)
        places, sizes = rng.uniform(0, side, (count, 2)), size * rng.uniform(0.6, 1.4, (count, 2))
        shape, turn = "", rng.uniform(0, 7)
    else:
        shape, turn = str(rng.choice(["block", "disc"])), rng.normal(0, 0.2)
        grid = (np.add.outer([-1, 0, 1], [-1j, 0, 1j]) * size * rng.uniform(1.2, 1.8) * np.exp(1j * turn)).ravel()
        places, sizes = np.c_[grid.real, grid.imag] + rng.uniform(0.3, 0.7, 2) * side, np.full((9, 2), size)
    shift = pan - pan[FRAMES // 4]
    return [
        [Actor(random_sprite(rng, shape), poses(place + shift, extent, turn))]
        for place, extent in zip(places, sizes, strict=True)
    ]


def _lamp(rng: Generator, side: int, pan: NDArray) -> Actor:
    """It flickers, and its halo may pulse with it."""
    pulse = np.sin(AT * rng.uniform(0.15, 1.3) + rng.uniform(0, 7))
    size = log_uniform(rng, 1.5, float(rng.choice([8, side / 3]))) * np.exp(
        rng.choice([0, rng.uniform(0, 0.3)]) * pulse
    )
    path = poses(rng.uniform(0, side, 2) + pan - pan[FRAMES // 4], np.outer(size, rng.uniform(0.7, 1.3, 2)))
    path[:, :2] += (rng.random() < 0.4) * rng.uniform(0.1, 0.8) * rng.standard_normal((FRAMES, 2))  # it twinkles
    path[:, GLOW], path[:, OPACITY] = log_uniform(rng, 0.2, 2) * pulse, rng.uniform(0.4, 1)
    return Actor(random_sprite(rng), path)
