"""Whether a moving box only moves as everything round it does."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import Samples, stride_of
from sftrack_ros.features.history import History
from sftrack_ros.tracking.filter import Filter
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.path import Path

CELLS, LEAST_CELL = 112, 1.5  # across the surroundings, and in px
REACH = 20  # cells, by which the backdrop's motion may differ from the box's
LEAST_SHIFT = 2.5  # likewise
CLEAR_PEAK = 4.5  # standard deviations of the matches
BLOCKS, LEAST_SPREAD = 8, 6  # across the surroundings, and in which a backdrop must show
FEWEST_CELLS, MOST_EVENTS = 80, 60_000


class BackdropWatch:
    """In clutter a network can take a piece of the backdrop for its target. That piece does not move on its own."""

    def __init__(self, history: History, limits: Parameters, filter: Filter) -> None:
        self._history, self._limits, self._filter, self._box = history, limits, filter, filter.box
        self._alone = 0  # its checks without the backdrop, less twice those with it, while it was not in doubt
        self._doubts = 0  # checks that it has yet to pass
        self._passed = 0  # checks in a row at this place; -1 after one that failed

    @property
    def refutes(self) -> bool:
        return self._passed < 0 < self._doubts

    def moved(self) -> None:
        self._passed, self._box = 0, self._filter.box

    def doubt(self) -> None:
        self._doubts = self._limits.doubt_checks * (self._alone >= 2)

    def check(self, path: Path, at: int, movers: Sequence[Filter]) -> bool:
        """Returns whether it was due."""
        limits, filter = self._limits, self._filter
        travel = math.hypot(*filter.box.at_least(limits.check_side).change_to(self._box)[:2])
        if travel < limits.watch_travel[0 if self._doubts else 1 + (abs(self._alone) > 2)] or filter.passes < 3:
            return False
        self._box, others = filter.box, [other.box for other in movers if other is not filter]
        lead = own_motion(self._history, at, path.latest(limits.check_px), others)
        with_backdrop = lead.backdrop_shows and lead.deviations < limits.least_lead
        if self._doubts:
            self._doubts, self._passed = (
                (limits.doubt_checks, -1) if with_backdrop else (self._doubts - 1, self._passed + 1)
            )
            filter.is_backdrop = with_backdrop or (filter.is_backdrop and self._passed < 2)
        else:
            self._alone = min(max(self._alone + 1 - 3 * with_backdrop, -4), 6)
        return True


class Lead(NamedTuple):
    """Of a box's own motion over the backdrop's, in explaining its events."""

    deviations: float  # standard ones
    backdrop_shows: bool  # otherwise that is taken to rest
    is_distinct: bool  # whether the two differ by more than a turning camera could make them


def own_motion(history: History, at: int, path: list[tuple[int, Rect]], movers: list[Rect]) -> Lead:
    """`path` has the box's times and places. The events of other `movers` are no part of the backdrop."""
    samples, times = history.before(at, history.number_at(path[0][0]))
    box, places = path[-1][1], np.array([(time_us - path[0][0], *place[:2]) for time_us, place in path])
    cell = max(min(max(4 * max(box[2:]) / CELLS, LEAST_CELL), min(history.size) / CELLS), 1.0)
    # The sensor's edge would pass for a backdrop, so the surroundings keep within it.
    half, travel = cell * CELLS / 2, np.subtract(box[:2], path[0][1][:2])
    middle = np.minimum(np.maximum(box[:2], half + travel.clip(0)), history.size + travel.clip(None, 0) - half)
    places[:, 1:] += middle - box[:2]
    moved = _along(samples, times, stride_of(len(samples), MOST_EVENTS), path[0][0], places, cell)
    pictures, boxes = _pictures(moved, 0.0, 0.0), [each.shifted(*-middle) for each in (box, *movers)]
    shift = _backdrop_shift(pictures.copy(), boxes, cell)
    with_backdrop, inside = _pictures(moved, *(shift or -2 / 3 * travel / cell)), _cells_of(boxes[0], cell, 0.45)
    own, other = agreements = np.array([early[inside] * late[inside] for early, late in (pictures, with_backdrop)])
    deviations = float((own - other).sum()) / math.sqrt(np.count_nonzero(agreements) + 2)
    return Lead(deviations, bool(shift), math.hypot(*shift or (0, 0)) > LEAST_SHIFT)


def _backdrop_shift(pictures: NDArray, boxes: list[Rect], cell: float) -> tuple[float, float] | None:
    """In cells, from the one picture to the other, outside the boxes."""
    for box in boxes:
        rows, columns = _cells_of(box, cell, 0.7)
        pictures[:, rows, columns] = 0
    if np.count_nonzero(pictures) < FEWEST_CELLS:
        return None
    early, late = (cv2.blur(picture, (2, 2)) - cv2.blur(picture, (12, 12)) for picture in pictures)
    matches = cv2.matchTemplate(late, early[REACH:-REACH, REACH:-REACH], cv2.TM_CCORR)
    _, peak, _, (column, row) = cv2.minMaxLoc(matches)
    across, down = column - REACH, row - REACH
    if (
        peak <= CLEAR_PEAK * matches.std() + 1
        or _spread(early * np.roll(late, (-down, -across), (0, 1))) < LEAST_SPREAD
    ):
        return None
    return float(across), float(down)


def _spread(agreement: NDArray) -> float:
    """Over how many blocks in effect. Another object, or a part of this one that its box misses, fills only a few."""
    blocks = cv2.resize(agreement, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA).clip(0)
    return float(blocks.sum() ** 2 / (np.square(blocks).sum() + 1e-12))


def _cells_of(box: Rect, cell: float, reach: float) -> tuple[slice, slice]:
    """The rows and columns within so many of its sizes of its centre, and a cell more."""
    ends = [
        [max(round((at + sign * reach * side) / cell + CELLS / 2 + sign), 0) for sign in (-1, 1)]
        for at, side in (box[1::2], box[::2])
    ]
    return slice(*ends[0]), slice(*ends[1])


@kernel(fastmath=True, error_model="numpy")
def _along(samples: Samples, times: NDArray, stride: int, start_us: int, path: NDArray, cell: float) -> NDArray:
    """Rows of x and y in cells, time and polarity of the events near a path of times and places, moved to its end."""
    moved, count, leg = np.empty((len(samples) // stride + 1, 4), np.float32), 0, 1
    for i in range(0, len(samples) * (len(path) > 1), stride):
        time = times[i] - start_us
        while leg < len(path) - 1 and path[leg, 0] < time:
            leg += 1
        share = (time - path[leg - 1, 0]) / max(path[leg, 0] - path[leg - 1, 0], 1)
        x = (samples[i]["x"] - path[leg - 1, 1] - share * (path[leg, 1] - path[leg - 1, 1])) / cell
        y = (samples[i]["y"] - path[leg - 1, 2] - share * (path[leg, 2] - path[leg - 1, 2])) / cell
        row = moved[count]
        row[0], row[1], row[2], row[3] = x + CELLS / 2, y + CELLS / 2, time, samples[i]["weight"]
        count += max(abs(x), abs(y)) < CELLS / 2
    return moved[:count]


@kernel(fastmath=True, error_model="numpy")
def _pictures(moved: NDArray, across: float, down: float) -> NDArray:
    """Each cell's polarity in the first third of the events and in the last, if they move so much more between the two.

    Where events fall would not do: a textured object fills its box with them, whichever way they are moved.
    """
    pictures, count = np.zeros((2, CELLS, CELLS), np.float32), len(moved)
    for half, first in enumerate((0, count - count // 3)):
        for i in range(first, first + count // 3):
            early, late = moved[count // 6, 2], moved[count - 1 - count // 6, 2]
            age = (late - moved[i, 2]) / max(late - early, 1)
            x, y = moved[i, 0] + age * across, moved[i, 1] + age * down
            if min(x, y) >= 0 and max(x, y) < CELLS:
                pictures[half, int(y), int(x)] += moved[i, 3]
    return np.sign(pictures)
