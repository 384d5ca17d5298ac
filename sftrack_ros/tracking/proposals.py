"""What the proposal network finds: in a sweep of the sensor, round a box, or under a point."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW, Samples, stride_of
from sftrack_ros.features.history import History
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.features.tile import CELL_BINS, FINEST_BIN, TILE_BINS, Tile
from sftrack_ros.inference.model import Model

# An object's longer side, in bins: the least that a coarser tile is asked for, the best, and the most.
FEWEST_BINS, BEST_BINS, MOST_BINS = 7, 16, 30
LEVEL_RATIO = 3  # between the bins of one level of tiles and the next
TILE_STEP = 44  # bins; tiles overlap, so that each small object lies whole in one
FRESH_EVENTS = 12  # new events that make one of the finest tiles worth another look
SMALLEST_SIDE = 2.0  # px
LEAST_LOGIT, SHOWN_LOGIT = -3.0, -1.5
SURE_ERROR = -0.7  # the log error under which the box for a click is better than that of a cell


class Proposal(NamedTuple):
    box: Rect
    object_logit: float
    mover_logit: float  # of its moving on its own


class Proposals:
    def __init__(self, model: Model, history: History) -> None:
        self._model, self._history, self._bins = model, history, [FINEST_BIN]
        while 2 * MOST_BINS * self._bins[-1] < max(history.size):
            self._bins.append(LEVEL_RATIO * self._bins[-1])
        # For each level: its tiles' columns and rows, and the number of its first.
        grids = [
            [max(math.ceil((side / bin - TILE_BINS) / TILE_STEP), 0) + 1 for side in history.size] for bin in self._bins
        ]
        firsts = np.cumsum([0, *np.prod(grids, 1)])
        self._levels = np.column_stack([self._bins, grids, firsts[:-1]])
        self._tiles = [
            Tile.around((column + 0.5) * history.width / columns, (row + 0.5) * history.height / rows, bin)
            for bin, (columns, rows) in zip(self._bins, grids, strict=True)
            for row in range(rows)
            for column in range(columns)
        ]
        self._fresh, self._waits, self._counted = np.zeros(len(self._tiles)), np.zeros(len(self._tiles)), 0

    def sweep(self, at: int, taken: list[Rect]) -> list[Proposal]:
        """Look at one more tile: the one whose events outside the `taken` boxes are most, and have waited longest."""
        samples, self._counted = self._history.before(at, self._counted)[0], at
        boxes = np.array(taken).reshape(-1, 4)
        number = _next_tile(samples, boxes, *self._history.size, self._levels, self._fresh, self._waits)
        if number < 0:
            return []
        tile = self._tiles[number]
        return [each for each in self._look(tile, at) if _suits(each.box, tile)]

    def around(self, box: Rect, at: int) -> Proposal | None:
        """The object at this box, from a tile of its own."""
        tile = Tile.around(box.x, box.y, max(round(max(box[2:]) / BEST_BINS), FINEST_BIN))
        outputs, view = self._run(tile, at), box.at_least(SMALLEST_VIEW)
        near = (each for each in self._read(tile, outputs) if view.share_with(each.box.at_least(SMALLEST_VIEW)) > 0.4)
        found, (error, whole) = next(near, None), _clicked(tile, outputs)
        return found._replace(box=whole) if found and error < SURE_ERROR else found

    def beside(self, box: Rect, at: int) -> list[Rect]:
        """The objects of about this size, within three boxes of this one."""
        tile, view = Tile.around(box.x, box.y, max(round(max(box[2:]) / 11), FINEST_BIN)), box.at_least(SMALLEST_VIEW)
        shown = (each.box for each in self._look(tile, at) if each.object_logit > SHOWN_LOGIT)
        return [each for each in shown if 1 / 3 < each.at_least(SMALLEST_VIEW).area / view.area < 3]

    def under(self, x: float, y: float, at: int, reach: float) -> Proposal | None:
        """What a click there means, by the tile that is surest of it.

        Its logits are those of the likeliest object whose centre is within `reach` of its sizes.
        """
        guesses, bin, shown = list[tuple[float, Rect]](), FINEST_BIN, list[Proposal]()
        while not guesses or MOST_BINS * bin < max(self._history.size):
            tile, bin = Tile.around(x, y, bin), bin * 3 // 2
            guesses.append(_clicked(tile, outputs := self._run(tile, at)))
            shown += self._read(tile, outputs)
        point = Rect(x, y, 1, 1)
        near = (each for each in shown if max(map(abs, each.box.at_least(SMALLEST_VIEW).change_to(point)[:2])) < reach)
        best = max(near, key=lambda each: each.object_logit, default=None)
        return best and best._replace(box=min(guesses)[1])

    def _look(self, tile: Tile, at: int) -> list[Proposal]:
        return self._read(tile, self._run(tile, at))

    def _run(self, tile: Tile, at: int) -> Arrays:
        return self._model.run("propose", [{"tile": tile.image(self._history.before(at)[0], self._history.size)}])[0]

    def _read(self, tile: Tile, outputs: Arrays) -> list[Proposal]:
        votes = _votes(outputs["objects"][0], *tile)
        votes = votes[np.argsort(-votes[:, 4], kind="stable")]
        return [
            Proposal(Rect(*vote[:4]).at_least(SMALLEST_SIDE), *vote[4:])
            for vote in votes[: _merge(votes, 2.5 * tile.bin)].tolist()
        ]


def _clicked(tile: Tile, outputs: Arrays) -> tuple[float, Rect]:
    """The log error and the box of the object at the tile's centre."""
    (*change, error), cell = outputs["clicked"][0].tolist(), CELL_BINS * tile.bin
    return error, Rect(tile.left + tile.side / 2, tile.top + tile.side / 2, cell, cell).changed(change).at_least(
        SMALLEST_SIDE
    )


def _suits(box: Rect, tile: Tile) -> bool:
    return FEWEST_BINS * (tile.bin > FINEST_BIN) <= max(box[2:]) / tile.bin <= MOST_BINS


@kernel
def _next_tile(
    samples: Samples, taken: NDArray, width: int, height: int, levels: NDArray, fresh: NDArray, waits: NDArray
) -> int:
    stride = stride_of(len(samples), 256)
    for sample in samples[::stride]:
        x, y, free = sample["x"], sample["y"], True
        for box in taken:
            free &= abs(x - box[0]) > 0.6 * box[2] + 2 or abs(y - box[1]) > 0.6 * box[3] + 2
        for bin, columns, rows, first in levels:
            fresh[first + y * rows // height * columns + x * columns // width] += free * stride * FINEST_BIN / bin
    waits += 1
    best = np.argmax(fresh * waits * (fresh >= FRESH_EVENTS))
    if fresh[best] < FRESH_EVENTS:
        return -1
    fresh[best] = waits[best] = 0
    return int(best)


@kernel
def _votes(cells: NDArray, left: int, top: int, bin: int) -> NDArray:
    """A row of a box and two logits for each cell that may show an object."""
    side, size, count = cells.shape[-1], CELL_BINS * bin, 0
    votes = np.empty((side * side, 6))
    for row in range(side):
        for column in range(side):
            is_object, moves, across, down, wide, high = cells[:, row, column]
            if is_object > LEAST_LOGIT:
                vote, count = votes[count], count + 1
                vote[0], vote[1] = left + size * (column + 0.5 + across), top + size * (row + 0.5 + down)
                vote[2], vote[3], vote[4], vote[5] = size * np.exp(wide), size * np.exp(high), is_object, moves
    return votes[:count]


@kernel
def _merge(votes: NDArray, slack: float) -> int:
    """Of rows of a box and two logits, likeliest first, average those that name one object. Returns how many stay."""
    count, totals = 0, np.ones(len(votes))
    for i in range(len(votes)):
        vote, kept = votes[i], 0
        while kept < count and not _name_the_same(votes[kept], vote, slack):
            kept += 1
        weight = np.exp(vote[4] - votes[kept, 4])
        totals[kept] += weight * (kept < count)
        for value in range(4 if kept < count else 6):
            votes[kept, value] += (vote[value] - votes[kept, value]) * (weight / totals[kept] if kept < count else 1)
        count = max(count, kept + 1)
    return count


@kernel(inline="always")
def _name_the_same(best: NDArray, vote: NDArray, slack: float) -> bool:
    across = abs(vote[0] - best[0]) / (max(vote[2], best[2]) + slack)
    down = abs(vote[1] - best[1]) / (max(vote[3], best[3]) + slack)
    return bool(max(across, down) < 0.35 and vote[2] * vote[3] < 5 * best[2] * best[3])
