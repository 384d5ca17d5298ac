"""A scene, and its filming into events and labels."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.events.array import Events, join_events
from sftrack_ros.simulation.actor import Actor
from sftrack_ros.simulation.camera import Camera, Image, Sensor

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

    @property
    def label_frames(self) -> NDArray:
        """About 200 frames, from when the target has moved enough to show."""
        return np.arange(min(30, len(self.ends) // 4), len(self.ends), max(len(self.ends) // 200, 1))

    @property
    def labels(self) -> NDArray:
        """Rows of t (s since the first event), x, y, w, h; an absent target has a box of zeros."""
        boxes = self.boxes * (self.visible >= HIDDEN_BELOW)[:, None]
        return np.column_stack([(self.times_us - self.events["t"][0]) / 1e6, boxes])[self.label_frames]


def film(scene: Scene, rng: np.random.Generator) -> Footage:
    target, count = scene.target, len(scene.target.poses)
    views, light = _views(scene, count), np.broadcast_to(scene.light, count)
    shown = np.zeros((scene.height, scene.width), np.float32)
    chunks, areas = [], np.zeros(count)
    for frame in range(count):
        if frame == 0 or (views[frame] != views[frame - 1]).any():
            backdrop = cv2.warpAffine(scene.backdrop, views[frame], shown.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        image: Image = backdrop.copy()
        for actor in (*scene.behind, target, *scene.in_front):
            actor.paint(frame, image, shown, actor is target)
        x, y, width, height = target.boxes[frame]
        around = shown[
            max(int(y) - 2, 0) : max(int(y + height) + 3, 0), max(int(x) - 2, 0) : max(int(x + width) + 3, 0)
        ]
        areas[frame] = around.sum()
        around[:] = 0
        if light[frame]:
            image += light[frame]
        if scene.sensor.blur:
            image = cv2.GaussianBlur(image, (5, 5), scene.sensor.blur)
        if frame == 0:
            camera = Camera(scene.sensor, image, scene.frame_us, rng)
        chunks.append(camera.see(image))
    return Footage(
        scene.width,
        scene.height,
        join_events(chunks),
        np.cumsum([len(chunk) for chunk in chunks]),
        np.arange(1, count + 1) * scene.frame_us,
        target.boxes,
        np.minimum(areas / (target.poses[:, 2] * target.poses[:, 3] * target.sprite.fill), 1),
    )


def _views(scene: Scene, count: int) -> NDArray:
    """For each frame, the affine map from the backdrop to the sensor."""
    spin = np.broadcast_to(np.asarray(scene.zoom) * np.exp(1j * np.asarray(scene.turn)), count)
    pan = np.broadcast_to(scene.pan, (count, 2)) @ [1, 1j]
    shift = complex(scene.width - 1, scene.height - 1) / 2 + pan - spin * (len(scene.backdrop) - 1) / 2 * (1 + 1j)
    return np.stack([spin.real, -spin.imag, shift.real, spin.imag, spin.real, shift.imag], -1).reshape(count, 2, 3)
