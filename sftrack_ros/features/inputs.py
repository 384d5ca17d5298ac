"""The compact model's inputs by name, each as a batch of one. Training and tracking both get them here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import CHANNELS, SEARCH_BINS, SEARCH_FACTOR, Centred, Samples, crop
from sftrack_ros.features.graph import GRID, connect

type Arrays = dict[str, NDArray]

NEW_POINTS = 48
POINT_FEATURES = 7
NEAR = 0.75  # boxes from the target's centre, within which an event is a point of accumulation
MOST_SCANNED = 1024

# The sizes of the presence model's inputs, which `tracking.presence` fills.
EVIDENCE, MEMORY = 33, 64


def log_error_of(third: Any) -> Any:
    """Accumulation gives a shift, and a third number for the error that it expects to leave, in boxes."""
    return 10 * third - 2.5


def search_inputs(samples: Samples, view: Rect, count: int, stride: int = 1) -> Arrays:
    """The crop round `view`, and a graph of `count` of its newest events."""
    image = np.empty((1, CHANNELS, SEARCH_BINS, SEARCH_BINS), np.float32)
    points = np.empty((1, count, 4), np.float32)
    crop(samples, stride, tuple(view), image[0], points[0])
    adjacency, grid = _graph(points)
    return {"image": image, "points": points, "adjacency": adjacency, "grid": grid}


def accumulation_inputs(samples: Samples, view: Rect, box: Rect, predicted: Rect) -> Arrays:
    """A graph of the newest of the events since a pass, which cropped round `view` and put the target at `box`.

    Each is moved back along the predicted path, so that it lies on the edge that made it if the prediction is right.
    """
    points = _new_points(samples, tuple(view), box.x, box.y, predicted.x - box.x, predicted.y - box.y)
    return {"new_points": points, "new_adjacency": _graph(points)[0]}


@kernel
def _graph(points: NDArray) -> tuple[NDArray, NDArray]:
    count = points.shape[1]
    adjacency, grid = np.empty((1, count, count), np.float32), np.empty((1, GRID**2, count), np.float32)
    connect(points[0], adjacency[0], grid[0])
    return adjacency, grid


@kernel(fastmath=True, error_model="numpy")
def _new_points(samples: Samples, view: Centred, x: float, y: float, across: float, down: float) -> NDArray:
    """Rows of x, y, age and polarity as in `crop`; then the predicted shift in boxes, and how many events came."""
    points, count, total = np.zeros((1, NEW_POINTS, POINT_FEATURES), np.float32), 0, len(samples)
    for back in range(min(total, MOST_SCANNED)):
        sample, age = samples[total - 1 - back], (back + 0.5) / total
        at_x, at_y = sample["x"] + 0.5 - (1 - age) * across, sample["y"] + 0.5 - (1 - age) * down
        u, v = (at_x - view[0]) / view[2] * 2 / SEARCH_FACTOR, (at_y - view[1]) / view[3] * 2 / SEARCH_FACTOR
        if abs(at_x - x) < NEAR * view[2] and abs(at_y - y) < NEAR * view[3] and max(abs(u), abs(v)) < 0.999:
            row = points[0, count]
            row[0], row[1], row[2], row[3] = u, v, age, np.sign(sample["weight"])
            row[4], row[5] = across / view[2], down / view[3]
            row[6] = np.log(total * abs(sample["weight"]) / (view[2] * view[3])) / 3
            count += 1
            if count == NEW_POINTS:
                break
    return points
