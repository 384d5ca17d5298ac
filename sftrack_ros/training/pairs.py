"""Batches of template and search crops for the compact model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from sftrack_ros.features.crop import CHANNELS, LOOKS, SEARCH_BINS, crop, template_of, thinning
from sftrack_ros.features.graph import GRID, connect
from sftrack_ros.model.graph import Graph
from sftrack_ros.tracking.motion import moved
from sftrack_ros.training.clips import Clip


class Batch(NamedTuple):
    template: Tensor
    search: Tensor
    graph: Graph
    box: Tensor  # the centre's offset, and the log size, in units of the box that was cropped round
    present: Tensor


class Pairs(Dataset[Batch]):
    """Item i is a whole batch, which depends on the seed and i alone."""

    def __init__(self, clips: Sequence[Clip], batch_size: int, points: int, seed: int) -> None:
        self._clips, self._batch_size, self._points, self._seed = clips, batch_size, points, seed

    def __getitem__(self, index: int) -> Batch:
        rng, count = np.random.default_rng([self._seed, index, 1]), self._batch_size
        searches = np.empty((count, CHANNELS, SEARCH_BINS, SEARCH_BINS), np.float32)
        looks = np.empty((count, LOOKS, *searches.shape[1:]), np.float32)
        points = np.empty((count, self._points, 4), np.float32)
        boxes, present = np.zeros((count, 4), np.float32), np.zeros(count, np.float32)
        for i in range(count):
            boxes[i], present[i] = self._pair(rng, looks[i], searches[i], points[i])
        images = [torch.from_numpy(template_of(looks)).flatten(0, 1), torch.from_numpy(searches)]
        if rng.random() < 0.5:
            images = [image.transpose(2, 3) for image in images]
            points[..., :2], boxes = points[..., [1, 0]], boxes[:, [1, 0, 3, 2]]
        images = [image.contiguous(memory_format=torch.channels_last) for image in images]
        mirrored = np.flatnonzero(rng.random(2) < 0.5)
        template, search = (image.flip((3 - mirrored).tolist()) for image in images)
        template = template.unflatten(0, (count, LOOKS))
        points[..., mirrored] *= -1
        boxes[:, mirrored] *= -1
        adjacency = np.empty((count, self._points, self._points), np.float32)
        cells = np.empty((count, GRID**2, self._points), np.float32)
        for i in range(count):
            connect(points[i], adjacency[i], cells[i])
        graph = Graph(*map(torch.from_numpy, (points, adjacency, cells)))
        return Batch(template, search, graph, torch.from_numpy(boxes), torch.from_numpy(present))

    def _any_clip(self, rng: Generator) -> Clip:
        return self._clips[int(rng.integers(len(self._clips)))]

    def _pair(self, rng: Generator, looks: NDArray, search: NDArray, points: NDArray) -> tuple[NDArray, float]:
        clip = self._any_clip(rng)
        first, now = _draw(rng, clip.template_odds), _draw(rng, clip.search_odds)
        slack = np.zeros(4)
        if rng.random() < 0.4:  # people draw boxes loosely, and expect them to stay as drawn
            slack = _disturbance(rng, 0.025, 0.05) + np.array([0, 0, 1, 1]) * rng.exponential(0.1)
        _cut(rng, clip, first, moved(clip.boxes[first], slack), 0.3, looks[0], points)

        error = _disturbance(rng, 0.05, 0.07) if rng.random() < 0.7 else _disturbance(rng, 0.18, 0.24)
        if rng.random() < 0.12:
            looks[1], now = looks[0], min(first + int(rng.integers(25)), len(clip.ends) - 1)
        else:
            _learn_looks(rng, clip, now, slack + error, looks, search, points)

        truth = moved(clip.boxes[now], slack)
        present = min(max((clip.visible[now] - 0.2) / 0.3, 0), 1)
        kind = rng.random()
        shift, growth = (0.05, 0.05) if kind < 0.55 else (0.18, 0.17) if kind < 0.86 else (0.45, 0.3)
        # An error that lasts is in the learned looks too, and only the first look can show it.
        around = moved(truth, _disturbance(rng, shift, growth) + error * (kind < 0.4))
        kind = rng.random()
        if kind < 0.1 and clip.ends[now]:  # wherever something happens, as when searching for a lost target
            sample = clip.samples[max(clip.ends[now] - 1 - rng.integers(300), 0)]
            around[:2] = sample["x"], sample["y"]
        elif kind < 0.18 and (other := self._any_clip(rng)) is not clip:
            clip, now, present = other, _draw(rng, other.template_odds), 0
            around = moved(other.boxes[now], _disturbance(rng, 0.1, 0.12))
            if kind < 0.11:  # the tracker has strayed to it, and learned its look
                recent = max(now - 10, 0)
                _cut(rng, other, recent, other.boxes[recent], 0, looks[1], points)
        _cut(rng, clip, now, around, 0.06, search, points)
        box = np.concatenate([(truth[:2] - around[:2]) / around[2:], np.log(truth[2:] / around[2:])])
        return box, present * (np.abs(box[:2]).max() < 1.15)


def _learn_looks(
    rng: Generator, clip: Clip, now: int, error: NDArray, looks: NDArray, scratch: NDArray, points: NDArray
) -> None:
    """Blend earlier crops into the template as `Appearance` does, given the first look in `looks[0]`."""

    def look(label: int, image: NDArray) -> None:
        _cut(rng, clip, label, moved(clip.boxes[label], error + _disturbance(rng, 0.03, 0.04)), 0, image, points)

    def last_good(before: int) -> int:
        odds = clip.template_odds[max(before, 0)]
        return int(clip.template_odds.searchsorted(odds)) if odds else _draw(rng, clip.template_odds)

    # After a loss, the last good look is from any time.
    recent = last_good(now - int(rng.integers(2, 25))) if rng.random() < 0.75 else _draw(rng, clip.template_odds)
    look(recent, looks[1])
    look(last_good(recent - int(rng.integers(3, 60))), scratch)
    anchor, recent_look, older = template_of(looks[0]), template_of(looks[1]), template_of(scratch)
    if rng.random() < 0.6:
        anchor += rng.uniform(0.2, 0.8) * ((recent_look + older) / 2 - anchor)
    recent_look += rng.uniform(0.1, 0.5) * (older - recent_look)


def _draw(rng: Generator, odds: NDArray) -> int:
    return int(odds.searchsorted(rng.random() * odds[-1], "right"))


def _disturbance(rng: Generator, shift: float, growth: float) -> NDArray:
    x, y, scale, aspect = rng.standard_normal(4)
    return np.array([shift * x, shift * y, growth * (scale + 0.7 * aspect), growth * (scale - 0.7 * aspect)])


def _cut(rng: Generator, clip: Clip, label: int, box: NDArray, young: float, image: NDArray, points: NDArray) -> None:
    """With the chance `young`, as if the stream had only just begun."""
    start = clip.ends[max(label - int(rng.integers(2, 25)), 0)] if rng.random() < young and label > 2 else 0
    crop(clip.samples[start : clip.ends[label]], thinning(box[2], box[3]), box, image, points)
