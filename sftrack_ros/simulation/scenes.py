"""Named scenes: the demo, and the hard ones and traps that designs are judged on. Training never sees them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import Actor, Sprite, poses
from sftrack_ros.simulation.camera import Sensor
from sftrack_ros.simulation.motion import bounce, log_uniform, rest_between, wander, wave
from sftrack_ros.simulation.noise import Patch
from sftrack_ros.simulation.stage import Footage, Scene, film

WIDTH, HEIGHT, FRAMES = 346, 260, 600
AT = np.arange(FRAMES)


def _sprite(rng: Generator, shape: str = "", side: int = 96) -> Sprite:
    shade = rng.choice([-1, 1]) * rng.uniform(0.7, 1.2) + rng.uniform(0.25, 0.5) * textures.clutter(rng, side)
    return Sprite(shade, textures.silhouette(rng, side, shape or str(rng.choice(["blob", "block", "disc", "polygon"]))))


def _path(rng: Generator, speed: ArrayLike = 0.7, margin: float = 40, corner: ArrayLike = (WIDTH, HEIGHT)) -> NDArray:
    speeds = np.broadcast_to(speed, np.shape(speed) or FRAMES)
    return wander(rng, speeds, (margin, margin), np.subtract(corner, margin))


def _actor(rng: Generator, path: NDArray, size: ArrayLike = 38, shape: str = "") -> Actor:
    stretch, turn = np.exp(rng.normal(0, 0.15)), 0.3 * wave(rng, np.arange(len(path)), 700)
    return Actor(_sprite(rng, shape), poses(path, np.multiply.outer(size, [stretch, 1 / stretch]), turn))


def _scene(rng: Generator, target: Actor, relief: float = 0.25, width: int = WIDTH, height: int = HEIGHT) -> Scene:
    backdrop = relief * textures.normalised(textures.clutter(rng, 512) + 0.5 * textures.clouds(rng, 512))
    on, off = rng.uniform(0.18, 0.32, 2)
    sensor = Sensor(
        on, off, 0.15, tail=rng.uniform(0, 0.4), keep=rng.uniform(0.5, 1), noise=4e-4, hot_pixels=5, blur=0.6
    )
    return Scene(width, height, backdrop, target, sensor)


def demo(rng: Generator) -> Scene:
    """A drone-like shape weaves, nears and recedes, past two other movers."""
    at = np.arange(2000)
    size = 52 * np.exp(0.35 * np.sin(at / 260))
    scene = _scene(rng, _actor(rng, _path(rng, np.full(len(at), 0.5), 45), size, "limbed"), 0.12)
    scene.behind = [_actor(rng, _path(rng, np.full(len(at), 0.15), 0), 26) for _ in range(2)]
    return replace(scene, frame_us=2000)


def camera_motion(rng: Generator) -> Scene:
    scene = _scene(rng, _actor(rng, _path(rng)), 0.4)
    return replace(
        scene, pan=wander(rng, np.full(FRAMES, 0.6), (-150, -150), (150, 150)), turn=0.1 * wave(rng, AT, 900)
    )


def look_alikes(rng: Generator) -> Scene:
    scene = _scene(rng, _actor(rng, _path(rng), 32))
    for meeting in (150, 300, 450):
        twin = scene.target.poses.copy()
        heading = (twin[meeting + 1, :2] - twin[meeting, :2]) @ [1, 1j] * np.exp(1j * rng.uniform(1.2, 5))
        twin[:, :2] = twin[meeting, :2] + rng.normal(0, 8, 2) + np.outer(AT - meeting, [heading.real, heading.imag])
        scene.behind.append(Actor(scene.target.sprite, twin))
    return scene


def rest(rng: Generator) -> Scene:
    """The target stops for 10 s in sensor noise."""
    at = np.arange(1400)
    path = _path(rng, np.clip((np.abs(at - 700) - 500) / 20, 0, 0.9))
    scene = _scene(rng, Actor(_sprite(rng), poses(path, 36)))
    return replace(scene, sensor=scene.sensor._replace(noise=0.01), frame_us=10_000)


def growth(rng: Generator) -> Scene:
    return _scene(rng, _actor(rng, _path(rng, 0.6, 70), 20 * 5 ** (AT / FRAMES)))


def shrinking(rng: Generator) -> Scene:
    return _scene(rng, _actor(rng, _path(rng, 0.6, 70), 100 / 5 ** (AT / FRAMES)))


def shape_change(rng: Generator) -> Scene:
    size = np.exp(np.outer(0.3 * wave(rng, AT, 300), [1, -1])) * [56, 26]
    path = poses(_path(rng), size, 0.5 * wave(rng, AT, 500), flap=1.4 * np.sin(AT / 16))
    return _scene(rng, Actor(_sprite(rng, "winged"), path))


def occlusion(rng: Generator) -> Scene:
    """The target crosses behind a wall, while another object stays in view."""
    path = np.c_[np.linspace(30, WIDTH - 30, FRAMES), 150 + 40 * wave(rng, AT, 700)]
    scene = _scene(rng, _actor(rng, path, 32))
    wall = Sprite(0.3 * textures.clouds(rng, 96), np.ones((96, 96), np.float32))
    scene.in_front = [Actor(wall, poses(np.tile([WIDTH / 2, HEIGHT / 2], (FRAMES, 1)), (90, 2 * HEIGHT)))]
    scene.in_front.append(_actor(rng, _path(rng, 0.5, 20, (WIDTH, 80)), 32))
    return scene


def leaving(rng: Generator) -> Scene:
    """The target leaves on the right and returns on the left, while another object stays in view."""
    x = np.where(AT < 330, 200 + 0.8 * AT, 0.8 * (AT - 330) - 40)
    scene = _scene(rng, _actor(rng, np.c_[x, 170 + 50 * wave(rng, AT, 700)], 34))
    scene.behind = [_actor(rng, _path(rng, 0.5, 20, (WIDTH, 100)), 34)]
    return scene


def flicker(rng: Generator) -> Scene:
    """Lamps on mains power stand along the target's way, and the room's light flickers too."""
    scene = _scene(rng, _actor(rng, _path(rng)))
    mains = np.sin(2 * np.pi * AT / 10)
    for passing in (120, 280, 440):
        place = np.tile(scene.target.poses[passing, :2] + rng.normal(0, 15, 2), (FRAMES, 1))
        scene.behind.append(Actor(_sprite(rng, "disc"), poses(place, 22, glow=0.6 * mains)))
    return replace(scene, light=0.06 * mains)


def dim_light(rng: Generator) -> Scene:
    scene = _scene(rng, _actor(rng, _path(rng)))
    return replace(
        scene, sensor=Sensor(0.45, 0.4, 0.3, rise=0.3, fall=0.2, keep=0.5, noise=0.008, hot_pixels=40, blur=1)
    )


def tiny_ball(rng: Generator) -> Scene:
    scene = _scene(rng, _actor(rng, _path(rng, np.full(400, 1.5), 100, (1280, 720)), 10, "disc"), 0.2, 1280, 720)
    return replace(scene, sensor=scene.sensor._replace(noise=1e-4), frame_us=500)


def large_object(rng: Generator) -> Scene:
    return _scene(rng, _actor(rng, _path(rng, np.full(240, 2.0), 170, (1280, 720)), 300), 0.2, 1280, 720)


def _unlike(rng: Generator, other: Actor, path: NDArray, size: float) -> Actor:
    """Of another shape, and bright where that is dark."""
    sign = -np.sign(other.sprite.levels[0][..., 0].mean())
    shade = sign * rng.uniform(0.7, 1.2) + rng.uniform(0.25, 0.5) * textures.tiles(rng, 96)
    return Actor(Sprite(shade, textures.silhouette(rng, 96, "limbed")), poses(path, size, rng.uniform(0, 7)))


def passer(rng: Generator) -> Scene:
    """The target rests, and an unlike object passes in front of it."""
    path = _path(rng, 0.7 * rest_between(FRAMES, 150, 480, 20), 70)
    scene, heading = _scene(rng, Actor(_sprite(rng), poses(path, 34))), rng.uniform(0, 7)
    crossing = path[300] + rng.normal(0, 5, 2) + np.outer(0.8 * (AT - 300), [np.cos(heading), np.sin(heading)])
    scene.in_front = [_unlike(rng, scene.target, crossing, 44)]
    return scene


def newcomer(rng: Generator) -> Scene:
    """The target leaves for good, and an unlike object comes."""
    scene = _scene(rng, _actor(rng, np.c_[170 + 0.7 * AT, 130 + 50 * wave(rng, AT, 700)], 34))
    scene.behind = [_unlike(rng, scene.target, np.c_[0.8 * (AT - 380), 130 + 70 * wave(rng, AT, 700)], 36)]
    return scene


def cut(rng: Generator) -> Scene:
    """The view cuts to another place, seen through a moving camera."""
    return replace(_scene(rng, _actor(rng, _path(rng))), cut=(FRAMES // 2, camera_motion(rng)))


def creeping(rng: Generator) -> Scene:
    """A faint 9 px target creeps in noise."""
    faint = Sprite(np.full((96, 96), rng.choice([-0.6, 0.6])), textures.silhouette(rng, 96, "disc"))
    scene = _scene(rng, Actor(faint, poses(_path(rng, 0.1), 9)), 0.1)
    return replace(scene, sensor=scene.sensor._replace(noise=3e-3), frame_us=10_000)


def bouncing(rng: Generator) -> Scene:
    return _scene(rng, _actor(rng, bounce(rng, np.full(FRAMES, 1.5), (100, 80), (240, 180)), 12, "disc"))


def speck(rng: Generator) -> Scene:
    """A 4 px target makes about a hundred events a second, and fades now and then."""
    dark = Sprite(np.full((96, 96), -0.8), textures.silhouette(rng, 96, "blob"))
    fading = np.clip(0.9 + wave(rng, AT, 200), 0.3, 1)
    scene = _scene(rng, Actor(dark, poses(_path(rng, 0.4), 4, opacity=fading)), 0.1)
    return replace(scene, sensor=scene.sensor._replace(keep=0.5), frame_us=10_000)


def _several(rng: Generator, actors: list[Actor], relief: float = 0.25) -> Scene:
    return replace(_scene(rng, actors[0], relief), behind=actors[1:], frame_us=2000)


def unlike(rng: Generator) -> Scene:
    """Five different objects wander and cross."""
    return _several(rng, [_actor(rng, _path(rng, rng.uniform(0.4, 1)), rng.uniform(18, 42)) for _ in range(5)])


def alike(rng: Generator) -> Scene:
    """Six identical balls do."""
    ball = _sprite(rng, "disc")
    return _several(rng, [Actor(ball, poses(_path(rng, rng.uniform(0.5, 1), 50), 15)) for _ in range(6)])


def panning(rng: Generator) -> Scene:
    """Three objects do, before a moving camera."""
    others = [_actor(rng, _path(rng), rng.uniform(22, 40)) for _ in range(2)]
    return replace(camera_motion(rng), behind=others, frame_us=2000)


def circling(rng: Generator) -> Scene:
    """Sixteen balls circle, each in its own part of the view."""
    ball, middles = _sprite(rng, "disc"), (np.indices((4, 4)).reshape(2, 16).T + 0.5) * [WIDTH / 4, HEIGHT / 4]
    turns = (rng.uniform(0, 7) + AT * rng.choice([-1, 1]) * rng.uniform(0.02, 0.04) for _ in middles)
    paths = (middle + 20 * np.c_[np.cos(turn), np.sin(turn)] for middle, turn in zip(middles, turns, strict=True))
    return _several(rng, [Actor(ball, poses(path, 16)) for path in paths])


def noisy_corner(rng: Generator) -> Scene:
    """Most events come from a region of dense noise."""
    x, y = rng.choice([0.15, 0.85], 2) * [WIDTH, HEIGHT]
    return replace(_scene(rng, _actor(rng, _path(rng), 28)), noisy=[Patch(x, y, 30, 0.1)], frame_us=2000)


def flying_ball(rng: Generator) -> Scene:
    """A small ball flies before a moving camera."""
    return replace(camera_motion(rng), target=_actor(rng, _path(rng, 0.9), 14, "disc"), frame_us=2000)


def lamp(rng: Generator) -> Scene:
    """A large lamp glows at 100 Hz."""
    place, glow = np.tile(rng.uniform(50, 200, 2), (FRAMES, 1)), 0.8 * np.sin(2 * np.pi * AT / 10)
    return replace(
        _scene(rng, _actor(rng, _path(rng), 28)), behind=[Actor(_sprite(rng, "disc"), poses(place, 44, glow=glow))]
    )


def curving(rng: Generator) -> Scene:
    """A ball swings on a curved path, at 100 to 1,000 px/s, and nears or recedes."""
    turns = np.outer(AT, rng.uniform(0.004, 0.012, 2)) + rng.uniform(0, 7, 2)
    path = np.array([WIDTH, HEIGHT]) / 2 + rng.uniform(50, 100, 2) * np.sin(turns)
    size = rng.uniform(16, 30) * np.exp(rng.uniform(-0.4, 0.4) * (2 * AT / FRAMES - 1))
    frame_us = 1e6 * np.hypot(*np.diff(path, axis=0).T).mean() / log_uniform(rng, 100, 1000)
    return replace(_scene(rng, Actor(_sprite(rng, "disc"), poses(path, size[:, None]))), frame_us=int(frame_us))


HARD_SCENES: dict[str, Callable[[Generator], Scene]] = {
    scene.__name__: scene
    for scene in (
        *(camera_motion, look_alikes, rest, growth, shrinking, shape_change),
        *(occlusion, leaving, flicker, dim_light, tiny_ball, large_object),
    )
}
TRAPS: dict[str, Callable[[Generator], Scene]] = {
    scene.__name__: scene for scene in (passer, newcomer, cut, creeping, bouncing, speck)
}
CROWDS: dict[str, Callable[[Generator], Scene]] = {
    scene.__name__: scene for scene in (unlike, alike, panning, circling)
}
# Each has one mover, which is hard to find without a box.
DECOYS: dict[str, Callable[[Generator], Scene]] = {scene.__name__: scene for scene in (noisy_corner, flying_ball, lamp)}
SCENES = {"demo": demo, **HARD_SCENES, **TRAPS, **CROWDS, **DECOYS, "curving": curving}


def make_scene(name: str, seed: int = 0) -> Footage:
    if name not in SCENES:
        raise InputError(f"unknown scene {name!r}; choose from {', '.join(SCENES)}")
    rng = np.random.default_rng([seed, *name.encode()])
    return film(SCENES[name](rng), rng)
