"""Scenes drawn at random, for training: a kind of target, then company, hazards and a pace."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import OPACITY, Actor, Sprite, poses
from sftrack_ros.simulation.motion import log_uniform, rest_between, wander, wave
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

MOST_NOISE = 10  # events for each pixel, over a whole scene


def random_scene(rng: Generator) -> Scene:
    speed = random_speed(rng)
    if rng.random() < 0.25:  # a long rest, perhaps from the start or to the end
        start = rng.uniform(-50, 150)
        speed *= rest_between(FRAMES, start, start + rng.uniform(50, 180), log_uniform(rng, 3, 30))
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    scene = kind(rng, speed)
    _add_hazards(rng, scene)
    scene.frame_us = int(log_uniform(rng, 300, 20_000) if rng.random() < 0.75 else log_uniform(rng, 10, 100_000))
    scene.stretch = np.exp(rng.choice([0, rng.uniform(0, 1.5)]) * wave(rng, AT, 150))
    if rng.random() < 0.6 and (speed == 0).any():
        longest = max(MOST_NOISE / scene.sensor.noise / (speed == 0).sum(), 1)
        scene.stretch *= np.where(speed == 0, min(log_uniform(rng, 2, 200), longest), 1)
    return scene


def _scene(rng: Generator, target: Actor, side: int, relief: float, pans: float) -> Scene:
    scene = Scene(side, side, random_surface(rng, 224) * np.float32(relief), target, random_sensor(rng))
    if rng.random() < pans:
        scene.pan = wander(rng, log_uniform(rng, 0.05, 1.2) * random_speed(rng), (-90, -90), (90, 90))
        scene.zoom = rng.uniform(0.7, 1.5) * np.exp(rng.uniform(0, 0.2) * wave(rng, AT, 500))
        scene.turn = rng.choice([0, rng.uniform(0, 7)]) + rng.uniform(0, 0.2) * wave(rng, AT, 500)
    return scene


def _an_object(rng: Generator, speed: NDArray) -> Scene:
    size = log_uniform(rng, 9, 52) if rng.random() < 0.9 else rng.uniform(52, 120)
    side = int(np.clip(size * 4, 80, max(160, size * rng.uniform(1.4, 2.2))))
    flaps = rng.random() < 0.12
    target = random_mover(rng, random_sprite(rng, "winged" * flaps, 64 if size < 52 else 128), size, side, speed, flaps)
    scene = _scene(rng, target, side, log_uniform(rng, 0.04, 0.7), pans=0.38)
    _add_company(rng, scene, size)
    return scene


def _a_speck(rng: Generator, speed: NDArray) -> Scene:
    """A few pixels against the sky, among others of its kind."""
    size = log_uniform(rng, 1.3, 9)
    scene = _scene(rng, random_speck(rng, size, 96, speed), 96, log_uniform(rng, 0.03, 0.6), pans=0.5)
    scene.backdrop *= (textures.clouds(rng, 224) > rng.uniform(-0.5, 1.5)).astype(np.float32)
    for _ in range(rng.integers(4)):
        scene.behind.append(random_speck(rng, size * log_uniform(rng, 0.6, 1.6), 96, random_speed(rng)))
    noise, keep = log_uniform(rng, 2e-5, 1e-2), log_uniform(rng, 0.15, 1)
    scene.sensor = scene.sensor._replace(blur=rng.uniform(0.3, 1), noise=noise, keep=keep)
    return scene


def _a_patch(rng: Generator, speed: NDArray) -> Scene:
    """A part of the moving backdrop, which teaches matching rather than finding blobs."""
    size = log_uniform(rng, 14, 56)
    side, at = int(np.clip(size * 4, 80, 160)), np.cumsum(speed)
    reach = (side - size) / 2 * rng.choice([0.3, 1])
    pan = wander(rng, log_uniform(rng, 0.2, 1.2) * speed, (-reach, -reach), (reach, reach))
    zoom = np.exp(rng.choice([0.05, 0.3, 0.6]) * wave(rng, at, 400))
    turn, stretch = rng.uniform(0, 0.3) * wave(rng, at, 400), np.exp(rng.normal(0, 0.15))
    shape, opaque = str(rng.choice(["disc", "block"])), rng.random() < 0.55
    path = poses(pan + side / 2, size * np.c_[zoom * stretch, zoom / stretch], turn, opacity=opaque)
    scene = _scene(rng, Actor(random_sprite(rng, shape), path), side, log_uniform(rng, 0.25, 0.9), pans=0)
    scene = replace(scene, pan=pan, zoom=zoom * rng.uniform(0.7, 1.5), turn=turn)
    if opaque and rng.random() < 0.5:  # one of many like things on a board
        pitch = size * rng.uniform(1.15, 1.6) * zoom * np.exp(1j * turn)
        for place in (stretch, -stretch, 1j / stretch, -1j / stretch):
            neighbour = path.copy()
            neighbour[:, :2] += np.c_[(pitch * place).real, (pitch * place).imag]
            scene.behind.append(Actor(random_sprite(rng, shape), neighbour))
    else:
        scene.turn = turn + rng.choice([0, rng.uniform(0, 7)])
    if rng.random() < 0.5:
        _add_company(rng, scene, size)
    return scene


def _a_body(rng: Generator, speed: NDArray) -> Scene:
    """A trunk with a head and swinging limbs. The target is the quiet head, or the trunk within which they move."""
    head_is_target, up = rng.random() < 0.65, np.exp(1j * rng.choice([-np.pi / 2, rng.uniform(0, 7)]))
    unit = log_uniform(rng, 10, 30) if head_is_target else log_uniform(rng, 9, 22)
    at = np.cumsum(speed)
    place = wander(rng, log_uniform(rng, 0.05, 0.7) * speed, (35, 35), (93, 93)) @ [1, 1j]
    scale = unit * np.exp(rng.uniform(0, 0.6) * wave(rng, at, 400))
    axis = scale * up * np.exp(0.2j * wave(rng, at, 200))

    def part(shape: str, centre: NDArray, heading: NDArray, length: float, girth: float) -> Actor:
        extent = np.outer(scale, [length, girth])
        return Actor(random_sprite(rng, shape), poses(np.c_[centre.real, centre.imag], extent, np.angle(heading)))

    place = place - 1.7 * axis * head_is_target
    head = part("disc", place + 1.75 * axis + 0.1j * axis * wave(rng, at, 90), axis, 1.2, rng.uniform(0.85, 1.1))
    trunk, limbs = part("block", place, axis, 2.6, rng.uniform(1.5, 2.2)), []
    for side in 1j, -1j:
        own_time = np.cumsum(random_speed(rng))  # limbs move while the body rests
        heading = axis * side * np.exp(1j * rng.uniform(0.5, 2) * wave(rng, own_time, rng.uniform(60, 200)))
        length = 2.2 if head_is_target else 1.2
        shoulder = place + axis * (0.9 + 0.8 * side) * (1 if head_is_target else 0.4)
        limbs.append(part("blob", shoulder + heading * length / 2, heading, length, 0.45))
    scene = _scene(rng, head if head_is_target else trunk, 128, log_uniform(rng, 0.04, 0.5), pans=0.1)
    return replace(scene, behind=[trunk] if head_is_target else [], in_front=limbs)


def _one_of_a_row(rng: Generator, speed: NDArray) -> Scene:
    """Identical things in a row. The target swings out and back, and as it hits them the farthest takes over."""
    size, count = log_uniform(rng, 10, 30), int(rng.integers(2, 5))
    along = np.exp(1j * rng.choice([0, rng.uniform(0, 7)])) * size * rng.uniform(1, 1.15)
    reach = rng.uniform(0.5, 3.5)
    swing = reach * np.sin(AT * 2 * np.pi / (rng.uniform(100, 200) * max(reach, 1) ** 0.5) + rng.uniform(-1.5, 1))
    jiggle, start = rng.choice([0, 0.6]) * rng.random() * wave(rng, AT, 200), rng.uniform(0, 45) * along / size
    sprite, row = random_sprite(rng, str(rng.choice(["disc", "disc", "block"]))), []
    for i in range(count):
        out = swing.clip(0) if i == 0 else swing.clip(None, 0) * (i == count - 1)
        centre = 64 + 64j + start + along * (out + jiggle - i + 0.07j * out**2)
        row.append(Actor(sprite, poses(np.c_[centre.real, centre.imag], size)))
    return replace(_scene(rng, row[0], 128, log_uniform(rng, 0.04, 0.5), pans=0.1), behind=row[1:])


def _a_marking(rng: Generator, speed: NDArray) -> Scene:
    """A pattern on a larger thing, whose own edges move with it."""
    size = log_uniform(rng, 14, 60)
    side = int(np.clip(size * 4, 80, 140))
    target = random_mover(rng, random_sprite(rng, str(rng.choice(["block", "block", "disc"]))), size, side, speed)
    carrier = target.poses.copy()
    carrier[:, :2] += carrier[:, 2:4] * rng.normal(0, 0.12, 2)
    carrier[:, 2:4] *= rng.uniform(1.35, 2.4) * rng.uniform(0.9, 1.1, 2)
    shade = rng.normal(0, 0.8) + log_uniform(rng, 0.02, 0.4) * random_surface(rng, 64)
    behind = Actor(Sprite(shade, textures.silhouette(rng, 64, str(rng.choice(["block", "blob"])))), carrier)
    return replace(_scene(rng, target, side, log_uniform(rng, 0.04, 0.5), pans=0.15), behind=[behind])


def _crossing(rng: Generator, sprite: Sprite, size: float, frame: float, place: ArrayLike, spread: float) -> NDArray:
    """Poses that pass near a place at this frame."""
    path, heading = random_mover(rng, sprite, size, 128, np.ones(FRAMES)).poses, np.exp(1j * rng.uniform(0, 7))
    line = heading * (rng.uniform(0.7, 1.6) * (AT - frame) + 1j * spread * (rng.normal() + wave(rng, AT, 300)))
    path[:, :2] = np.c_[line.real, line.imag] + place
    return path


def _passed_by(rng: Generator, speed: NDArray) -> Scene:
    """The target rests, and a stranger passes over or under it."""
    size, start = log_uniform(rng, 10, 40), rng.uniform(50, 90)
    speed[:] = rest_between(FRAMES, start, rng.uniform(190, 260), log_uniform(rng, 3, 30))
    target, stranger = random_mover(rng, random_sprite(rng), size, 128, speed), random_sprite(rng)
    frame, own_size = start + rng.uniform(45, 80), size * log_uniform(rng, 0.7, 1.6)
    scene = _scene(rng, target, 128, log_uniform(rng, 0.04, 0.5), pans=0)
    passer = Actor(stranger, _crossing(rng, stranger, own_size, frame, target.poses[int(frame), :2], size / 5))
    (scene.in_front if rng.random() < 0.7 else scene.behind).append(passer)
    return scene


def _a_leaver(rng: Generator, speed: NDArray) -> Scene:
    """The target leaves. Strangers come, and it may come back."""
    size, side = log_uniform(rng, 9, 36), 128
    crossing = partial(_crossing, rng, place=side / 2, spread=12)
    sprite = random_sprite(rng)
    path = crossing(sprite, size, rng.uniform(5, 25))
    if rng.random() < 0.65:
        path[115:, :2] = crossing(sprite, size, rng.uniform(195, 220))[115:, :2]
    scene = _scene(rng, Actor(sprite, path), side, log_uniform(rng, 0.04, 0.5), pans=0.2)
    for stranger in (random_sprite(rng) for _ in range(rng.integers(3))):
        scene.behind.append(
            Actor(stranger, crossing(stranger, size * log_uniform(rng, 0.7, 1.4), rng.uniform(150, 240)))
        )
    return scene


_KINDS: dict[Callable[[Generator, NDArray], Scene], float] = {
    _an_object: 0.27,
    _a_speck: 0.22,
    _a_patch: 0.1,
    _a_marking: 0.07,
    _a_body: 0.11,
    _one_of_a_row: 0.05,
    _passed_by: 0.08,
    _a_leaver: 0.1,
}


def _add_company(rng: Generator, scene: Scene, size: float) -> None:
    """Other movers that cross the target, and something that hides it."""
    path = scene.target.poses
    for _ in range(rng.choice(4, p=[0.3, 0.35, 0.2, 0.15])):
        twin, meeting = rng.random() < 0.25, rng.integers(50, FRAMES)
        sprite, own_size = scene.target.sprite if twin else random_sprite(rng), size * log_uniform(rng, 0.5, 1.7)
        other = random_mover(rng, sprite, size if twin else own_size, scene.width, random_speed(rng)).poses
        other[:, :2] += path[meeting, :2] + rng.normal(0, size * 0.45, 2) - other[meeting, :2]
        (scene.in_front if rng.random() < 0.45 else scene.behind).append(Actor(sprite, other))
    if rng.random() < 0.22:
        pan = np.broadcast_to(scene.pan, (FRAMES, 2))
        drift = (AT - FRAMES // 2)[:, None] * rng.normal(0, 0.5, 2) * (rng.random() < 0.4)
        centre = path[rng.integers(60, FRAMES), :2] + drift + (pan - pan[FRAMES // 2]) * (path[0, OPACITY] > 0)
        extent = (size * rng.uniform(0.3, 2.2), size * rng.uniform(1.5, 3.5))
        scene.in_front.append(Actor(random_sprite(rng, "block"), poses(centre, extent, rng.uniform(0, 7))))


def _add_hazards(rng: Generator, scene: Scene) -> None:
    """Lamps, glare, flicker and cuts."""
    size = max(scene.target.boxes[0, 2:].mean(), 12)

    def near_the_path() -> NDArray:
        return scene.target.poses[rng.integers(30, FRAMES), :2] + rng.normal(0, size, 2)

    if rng.random() < 0.1:
        glow = rng.uniform(0.3, 1.2) * np.sin(AT * rng.uniform(0.15, 1.2))
        pan = np.broadcast_to(scene.pan, (FRAMES, 2))
        lamp = poses(near_the_path() + pan - pan[FRAMES // 2], size * rng.uniform(0.2, 0.9, 2), glow=glow)
        scene.behind.insert(0, Actor(random_sprite(rng), lamp))
    for _ in range(rng.choice(4, p=[0.82, 0.1, 0.05, 0.03])):
        rate, (x, y) = min(scene.sensor.noise * log_uniform(rng, 3, 300), 0.1), near_the_path()
        scene.noisy.append(Patch(x, y, log_uniform(rng, 1.5, 25), rate))
    if rng.random() < 0.06:
        scene.light = rng.uniform(0.03, 0.2) * np.sin(AT * rng.uniform(0.1, 1))
    if rng.random() < 0.1:
        mover = random_mover(rng, random_sprite(rng), size, scene.width, random_speed(rng))
        other = _scene(rng, mover, scene.width, log_uniform(rng, 0.1, 0.7), pans=0.7)
        scene.cut = int(rng.integers(90, 210)), replace(other, sensor=scene.sensor)
