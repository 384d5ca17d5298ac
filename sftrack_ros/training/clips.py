"""Labelled event sequences, in the form that training cuts its pairs from."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import Events
from sftrack_ros.features.crop import to_samples
from sftrack_ros.simulation.camera import Image
from sftrack_ros.simulation.random_scenes import random_scene
from sftrack_ros.simulation.stage import film
from sftrack_ros.simulation.textures import normalised

# Bundled with scikit-image, in the public domain or under CC0.
PHOTOGRAPHS = "astronaut brick camera chelsea coffee coins grass gravel rocket text".split()  # noqa: SIM905


class Clip:
    """Label i, a box as x, y, w, h and the share of it that is visible, holds when `ends[i]` events have come."""

    def __init__(self, events: Events, ends: NDArray, boxes: NDArray, visible: NDArray) -> None:
        self.samples, self.ends, self.visible = to_samples(events), ends, visible
        self.boxes = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, np.maximum(boxes[:, 2:], 4)])  # by their centres
        self.activity = _activity(events, ends, boxes)
        # The tracker steps when events come, so moments without any matter little.
        telling = np.minimum(self.activity / (0.4 * self.activity.mean() + 1e-9), 1) * (
            ends > ends[min(5, len(ends) - 1)] / 2
        )
        self.search_odds = np.cumsum(telling + 0.05 + 0.3 * (visible < 0.5))
        self.template_odds = np.cumsum(telling * (visible > 0.75))


@kernel
def _activity(events: Events, ends: NDArray, boxes: NDArray) -> NDArray:
    """Events per pixel of each box, since the label before."""
    activity = np.zeros(len(ends))
    for i in range(1, len(ends)):
        x, y, width, height = boxes[i]
        inside = 0
        for event in events[ends[i - 1] : ends[i]]:
            inside += (
                (x - 1 <= event["x"]) & (event["x"] < x + width) & (y - 1 <= event["y"]) & (event["y"] < y + height)
            )
        activity[i] = inside / max(width * height, 1)
    return activity


class SimulatedClips(Sequence[Clip]):
    """Each is simulated when first asked for, from the seed and its number alone."""

    def __init__(self, count: int, seed: int) -> None:
        self._seed = seed
        self._clips: list[Clip | None] = [None] * count

    def __len__(self) -> int:
        return len(self._clips)

    def __getitem__(self, index: int) -> Clip:  # type: ignore[override]
        clip = self._clips[index] = self._clips[index] or self._simulate(np.random.default_rng([self._seed, index]))
        return clip

    def _simulate(self, rng: np.random.Generator) -> Clip:
        while True:
            scene = random_scene(rng, self._photographs)
            footage = film(scene, rng)
            clip = Clip(footage.events, footage.ends, footage.boxes, footage.visible)
            if clip.activity.mean() > max(3 * scene.sensor.noise, 0.008) and clip.template_odds[-1] > 10:
                return clip

    @cached_property
    def _photographs(self) -> list[Image]:
        from skimage import data

        photos = (getattr(data, name)() for name in PHOTOGRAPHS)
        greys = (cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if photo.ndim == 3 else photo for photo in photos)
        return [normalised(np.log(grey + 15.0)) for grey in greys]
