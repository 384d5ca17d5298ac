"""Batches of template and search crops for the base model, drawn as the paper's are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import default_collate

from sftrack_ros.core.rect import Rect
from sftrack_ros.features import frames
from sftrack_ros.features.frames import SEARCH, TEMPLATE, Scale, Square
from sftrack_ros.model.pixel_graph import Points
from sftrack_ros.training.plan import Work
from sftrack_ros.training.recordings import Prepared

MOST_APART = 100  # frames
CENTRE_JITTER, SCALE_JITTER, BRIGHTNESS_JITTER = 3, 0.25, 0.2
GREY_CHANCE, GREY = 0.05, (0.299, 0.587, 0.114)


class FrameBatch(NamedTuple):
    template: Tensor
    search: Tensor
    graph: Points
    template_graph: Points
    box: Tensor  # the centre and the size, as shares of the search crop


class FramePairs:
    """Item i is a whole batch, which depends on the seed and i alone."""

    def __init__(self, recordings: Sequence[Prepared], work: Work, points: int, workers: int) -> None:
        self._recordings, self._batch_size, self._points, self._seed = recordings, work.batch, points, work.seed
        self.workers = workers

    def prepare(self, step: int) -> None:
        """The pairs do not depend on the model."""

    def close(self) -> None:
        """Nothing is held open."""

    def __getitem__(self, index: int) -> FrameBatch:
        rng = np.random.default_rng([self._seed, index])
        return FrameBatch(*default_collate([self._pair(rng) for _ in range(self._batch_size)]))

    def _pair(self, rng: Generator) -> tuple[object, ...]:
        recording = self._recordings[int(rng.integers(len(self._recordings)))]
        present = np.flatnonzero(recording.present)
        first = int(rng.choice(present[:-1]))
        later = present[present > first]
        now = int(rng.choice(later[later <= max(first + MOST_APART, later[0])]))

        first_box, box = Rect.of(recording.boxes[first]), Rect.of(recording.boxes[now])
        size = np.exp(SCALE_JITTER * rng.standard_normal(2)) * np.array(box[2:])
        centre = box[:2] + CENTRE_JITTER * np.sqrt(size.prod()) * (rng.random(2) - 0.5)
        square = Square.around(Rect(*centre, *size), SEARCH)

        mirrored, grey = rng.random(2) < 0.5, rng.random() < GREY_CHANCE
        template, template_graph = self._cut(
            recording, first, Square.around(first_box, TEMPLATE), TEMPLATE, mirrored[0]
        )
        search, graph = self._cut(recording, now, square, SEARCH, mirrored[1])
        shares = square.to_shares(box).astype(np.float32)
        if mirrored[1]:
            shares[0] = 1 - shares[0]
        return _recoloured(rng, template, grey), _recoloured(rng, search, grey), graph, template_graph, shares

    def _cut(
        self, recording: Prepared, label: int, square: Square, scale: Scale, mirrored: bool
    ) -> tuple[NDArray, Points]:
        inputs = frames.frame_inputs(recording.frame(label), recording.sensor, square, scale, self._points)
        image, points = inputs["image"][0], inputs["points"][0]
        if mirrored:
            image, points[:, 0] = image[:, ::-1], recording.sensor[0] - 1 - points[:, 0]
        return image, Points(*map(torch.tensor, (points, recording.sensor)))


def _recoloured(rng: Generator, image: NDArray, grey: bool) -> NDArray:
    image = np.repeat((image @ GREY)[..., None], 3, 2) if grey else image
    brightness = np.float32(1 + BRIGHTNESS_JITTER * rng.uniform(-1, 1))
    return np.minimum(image * brightness + 0.5, 255).astype(np.uint8)
