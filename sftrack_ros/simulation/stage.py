"""A scene, and its filming into events and labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import Events, join_events
from sftrack_ros.simulation.actor import Actor
from sftrack_ros.simulation.camera import Camera, Image, Sensor
from sftrack_ros.simulation.noise import Patch, noise_at, with_noise

HIDDEN_BELOW = 0.25  # the visible share under which a target counts as absent


@dataclass
class Scene:
    width: int
    height: int
    backdrop: Image
    target: Actor
    sensor: Sensor = field(default_factory=Sensor)
    behind: list[Actor] = field(default_factory=list)
    in_front: list[Actor] = field(default_factory=list)
    pan: ArrayLike = (0, 0)  # per frame: where the backdrop's centre is, from the sensor's centre
    zoom: ArrayLike = 1
    turn: ArrayLike = 0
    light: ArrayLike = 0
    frame_us: int = 1000
    stretch: ArrayLike = 1  # per frame: how many times `frame_us` it lasts, with as much more noise
    noisy: list[Patch] = field(default_factory=list)
    cut: "tuple[int, Scene] | None" = None  # the frame from which another scene is seen, without the target


@dataclass
class Footage:
    """Boxes and visible shares hold at the end of each frame, when `ends` events have come."""

    width: int
    height: int
    events: Events
    ends: NDArray
    times_us: NDArray
    boxes: NDArray
    visible: NDArray
    signal: NDArray  # the events that light caused in the box, in each frame
    noise: NDArray  # the others, as expected for each pixel there
    others: list[NDArray] = field(default_factory=list)  # the boxes of the other actors

    @property
    def label_frames(self) -> NDArray:
        """About 200 frames, from when the target has moved enough to show."""
        return np.arange(min(30, len(self.ends) // 4), len(self.ends), max(len(self.ends) // 200, 1))

    @property
    def labels(self) -> NDArray:
        """Rows of t (s since the first event), x, y, w, h; an absent target has a box of zeros."""
        boxes = self.boxes * (self.visible >= HIDDEN_BELOW)[:, None]
        return np.column_stack([(self.times_us - self.events["t"][0]) / 1e6, boxes])[self.label_frames]

    @property
    def labels_of_all(self) -> dict[int, NDArray]:
        """Likewise by id, for scenes whose other actors are all movers that stay in view."""
        times = self.labels[:, :1]
        return dict(
            enumerate([self.labels, *(np.hstack([times, boxes[self.label_frames]]) for boxes in self.others)], 1)
        )


def film(scene: Scene, rng: np.random.Generator) -> Footage:
    target, count = scene.target, len(scene.target.poses)
    stretch = np.broadcast_to(scene.stretch, count)
    times_us = np.cumsum(np.append(0, np.ceil(stretch * scene.frame_us))).astype(np.int64)
    cut_at, next_scene = scene.cut or (count, None)
    chunks, areas, signal = [], np.zeros(count), np.zeros(count)
    for frame, (events, area) in enumerate(_frames(scene, times_us[: cut_at + 1], rng)):
        chunks.append(events)
        areas[frame], signal[frame] = area, count_inside(events, target.boxes[frame])
    if next_scene:
        chunks += [events for events, _ in _frames(next_scene, times_us[cut_at:], rng)]
    size = scene.width, scene.height
    events = with_noise(join_events(chunks), scene.sensor, scene.noisy, size, times_us[-1], stretch.sum(), rng)
    return Footage(
        *size,
        events,
        events["t"].searchsorted(times_us[1:]),
        times_us[1:],
        target.boxes,
        np.minimum(areas / (target.poses[:, 2] * target.poses[:, 3] * target.sprite.fill), 1),
        signal,
        stretch * noise_at(target.poses[:, :2], scene.sensor, scene.noisy),
        [actor.boxes for actor in (*scene.behind, *scene.in_front, *([next_scene.target] if next_scene else ()))],
    )


def _frames(scene: Scene, times_us: NDArray, rng: np.random.Generator) -> Iterator[tuple[Events, float]]:
    """The events between each two times, and the area of the target that shows."""
    target, count = scene.target, len(scene.target.poses)
    views, light = _views(scene, count), np.broadcast_to(scene.light, count)
    shown = np.zeros((scene.height, scene.width), np.float32)
    for frame, (start_us, end_us) in enumerate(pairwise(times_us.tolist())):
        if frame == 0 or (views[frame] != views[frame - 1]).any():
            backdrop = cv2.warpAffine(scene.backdrop, views[frame], shown.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        image: Image = backdrop.copy()
        for actor in (*scene.behind, target, *scene.in_front):
            actor.paint(frame, image, shown, actor is target)
        x, y, width, height = target.boxes[frame].tolist()
        around = shown[
            max(int(y) - 2, 0) : max(int(y + height) + 3, 0), max(int(x) - 2, 0) : max(int(x + width) + 3, 0)
        ]
        area = float(around.sum())
        around[:] = 0
        if light[frame]:
            image += light[frame]
        if scene.sensor.blur:
            image = cv2.GaussianBlur(image, (5, 5), scene.sensor.blur)
        if frame == 0:
            camera = Camera(scene.sensor, image, rng)
        yield camera.see(image, start_us, end_us), area


@kernel
def count_inside(events: Events, box: NDArray) -> int:
    x, y, width, height = box
    count = 0
    for event in events:
        count += (
            (x - 2 < event["x"]) & (event["x"] < x + width + 1) & (y - 2 < event["y"]) & (event["y"] < y + height + 1)
        )
    return count


def _views(scene: Scene, count: int) -> NDArray:
    """For each frame, the affine map from the backdrop to the sensor."""
    spin = np.broadcast_to(np.asarray(scene.zoom) * np.exp(1j * np.asarray(scene.turn)), count)
    pan = np.broadcast_to(scene.pan, (count, 2)) @ [1, 1j]
    shift = complex(scene.width - 1, scene.height - 1) / 2 + pan - spin * (len(scene.backdrop) - 1) / 2 * (1 + 1j)
    return np.stack([spin.real, -spin.imag, shift.real, spin.imag, spin.real, shift.imag], -1).reshape(count, 2, 3)
