"""Tiles of random crowds, with what the proposal network should find in them. It needs no torch."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from safetensors.numpy import save

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW, Samples
from sftrack_ros.features.history import History
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.features.tile import (
    CELL_BINS,
    COARSEST_TRAINED_BIN,
    FINEST_BIN,
    NEWEST_EVENTS,
    TILE_BINS,
    TILE_WINDOWS,
    WINDOW_RATIO,
    Tile,
)
from sftrack_ros.simulation.actor import OPACITY
from sftrack_ros.simulation.motion import log_uniform
from sftrack_ros.simulation.noise import noise_at
from sftrack_ros.simulation.random_crowds import Parts, random_crowd
from sftrack_ros.simulation.random_scenes import random_scene
from sftrack_ros.simulation.stage import Footage, Scene, film
from sftrack_ros.training.recorder import as_bytes
from sftrack_ros.training.truth import Truth

TILES_PER_SCENE = 16
LARGEST_BINS = 44  # a larger object is for a coarser tile, and its parts are not objects
LOOK_BACK = 40  # frames
CELLS = TILE_BINS // CELL_BINS


class Label(NamedTuple):
    box: Rect
    is_shown: bool  # by its recent events; an object that is not may be found or missed
    is_mover: bool


def write_tiles(path: Path, scenes: int, seed: Sequence[int]) -> None:
    rng, history, tiles = np.random.default_rng(seed), History(1, 1), list[Arrays]()
    for _ in range(scenes):
        tiles += _of_a_target(rng, history) if rng.random() < 0.15 else _of_a_crowd(rng, history)
    order = rng.permutation(len(tiles))
    with replacing(path) as draft:
        draft.write_bytes(save({name: np.stack([tiles[i][name] for i in order]) for name in tiles[0]}))


def _of_a_crowd(rng: Generator, history: History) -> Iterator[Arrays]:
    crowd = random_crowd(rng)
    footage = film(crowd.scene, rng)
    objects = [(parts, True) for parts in crowd.movers] + [(parts, False) for parts in crowd.fixtures]
    for frame in rng.integers(4, len(footage.ends), TILES_PER_SCENE).tolist():
        samples, times = _events_at(frame, footage, history, rng)
        clicked = int(rng.integers(len(objects))) if objects and rng.random() < 0.55 else None
        tile = _any_tile(rng, footage.width) if clicked is None else _tile_on(rng, _box(objects[clicked][0], frame))
        held = _held(tile, samples, footage.times_us.searchsorted(times))
        labels = [_label(*each, crowd.scene, frame, held) for each in objects]
        yield {
            "tile": as_bytes(tile.image(samples, history.size)[0]),
            "wanted": wanted_cells(tile, labels),
            "click": np.zeros(5, np.float32) if clicked is None else _wanted_click(tile, *labels[clicked][:2]),
        }


def _of_a_target(rng: Generator, history: History) -> Iterator[Arrays]:
    """People also click on a head, a marking or one of a row, which the tracker's own scenes have."""
    scene = random_scene(rng)
    footage = film(scene, rng)
    truth, frames = Truth(footage), np.arange(len(footage.ends))
    frames = frames[(truth.shown > 0.8) & (footage.visible > 0.8) & scene.target.poses[:, OPACITY].any()]
    for frame in rng.permutation(frames)[:TILES_PER_SCENE].tolist():
        box, samples = Rect.of(footage.boxes[frame]).at_least(2), _events_at(frame, footage, history, rng)[0]
        tile = _tile_on(rng, box)
        yield {
            "tile": as_bytes(tile.image(samples, history.size)[0]),
            "wanted": np.zeros((8, CELLS, CELLS), np.float32),
            "click": _wanted_click(tile, box, True),
        }


def _events_at(frame: int, footage: Footage, history: History, rng: Generator) -> tuple[Samples, NDArray]:
    """A busy sensor's tile does not reach as far back, nor does that of a young stream."""
    history.reset(footage.width, footage.height)
    history.add(footage.events[: footage.ends[frame]][-int(np.exp(rng.uniform(7.5, 12.5))) :])
    return history.before(history.count)


def _wanted_click(tile: Tile, box: Rect, is_shown: bool) -> NDArray:
    cell = Rect(tile.left + tile.side / 2, tile.top + tile.side / 2, *[tile.bin * CELL_BINS] * 2)
    return np.array([*cell.change_to(box), is_shown], np.float32)


def wanted_cells(tile: Tile, labels: Sequence[Label]) -> NDArray:
    """For each cell, the network's six outputs; then the weights of the two logits' losses, and of the box's."""
    wanted, cell = np.zeros((8, CELLS, CELLS), np.float32), tile.bin * CELL_BINS
    wanted[6], (rows, columns) = 1, np.indices((CELLS, CELLS)) + 0.5
    for box, is_shown, is_mover in sorted(labels, key=lambda label: (label.is_shown, -label.box.area)):
        if max(box[2:]) > LARGEST_BINS * tile.bin:
            continue
        across, down = (box.x - tile.left) / cell - columns, (box.y - tile.top) / cell - rows
        width, height = box.width / cell, box.height / cell
        inside, core = (
            (abs(across) <= max(share * width, least)) & (abs(down) <= max(share * height, least))
            for share, least in ((0.5, 0.8), (0.3, 0.55))
        )
        wanted[6, inside & (wanted[0] == 0)] = 0
        hidden = any(other.box.area > box.area < 2 * other.box.shared_area(box) for other in labels if other.is_shown)
        if is_shown and core.any() and not (hidden and max(box[2:]) > SMALLEST_VIEW):
            wanted[0, core], wanted[1, core], wanted[6, core] = 1, is_mover, 2 / core.sum() ** 0.5
            wanted[2:4, inside] = across[inside], down[inside]
            wanted[4:6, inside], wanted[7, inside] = np.log([[width], [height]]), (1 + 2 * core[inside]) / inside.sum()
    return wanted


def _any_tile(rng: Generator, side: int) -> Tile:
    bin = int(rng.choice({128: [2, 2, 2, 2, 2, 2, 3, 6], 192: [2, 2, 3, 3, 4, 6], 320: [2, 4, 5, 6, 6, 6]}[side]))
    x, y = rng.normal(side / 2, max(abs(side - bin * TILE_BINS) / 3, 10), 2)
    return Tile.around(x, y, bin)


def _tile_on(rng: Generator, box: Rect) -> Tile:
    """Round a point of the object, mostly near its centre."""
    bin = int(np.clip(round(max(box[2:]) / log_uniform(rng, 8, 56)), FINEST_BIN, COARSEST_TRAINED_BIN))
    x, y = rng.normal(box[:2], np.multiply(box[2:], rng.choice([0.04, 0.1, 0.25])) + 0.5)
    return Tile.around(x, y, bin)


def _held(tile: Tile, samples: Samples, frames: NDArray) -> NDArray:
    """The x, y and frame (3 x N) of the events that the tile shows."""
    x, y = samples["x"].astype(np.int32), samples["y"].astype(np.int32)
    inside = (tile.left <= x) & (x < tile.left + tile.side) & (tile.top <= y) & (y < tile.top + tile.side)
    most = NEWEST_EVENTS * WINDOW_RATIO ** (TILE_WINDOWS - 1) * tile.bin // FINEST_BIN
    return np.stack([values[inside][-most:] for values in (x, y, frames)])


def _box(parts: Parts, frame: int) -> Rect:
    corners = np.array([part.boxes[frame] for part in parts])
    low, high = corners[:, :2].min(0), (corners[:, :2] + corners[:, 2:]).max(0)
    return Rect(*((low + high) / 2).tolist(), *(high - low).clip(2).tolist())


def _label(parts: Parts, is_mover: bool, scene: Scene, frame: int, held: NDArray) -> Label:
    """It shows if it has lately moved, a mover against the backdrop, and made more events than are found all over."""
    box, path = _box(parts, frame), parts[0].poses[: frame + 1, :2]
    travels = np.hypot(*(path - path[-1]).T)[-LOOK_BACK:][::-1]
    back = min(int(np.append(travels > max(0.3 * max(box[2:]), 6), True).argmax()), len(travels) - 1)
    back = min(back, frame - held[2, 0]) if held.size else 0
    step, (x, y, _) = path[-1] - path[frame - back], held[:, held[2].searchsorted(frame - back + 1) :]
    own = step - is_mover * np.subtract(*np.asarray(scene.pan)[[frame, frame - back]])
    centre, size = box[:2] - step / 2 - 0.5, box[2:] + abs(step) + 2
    count = np.count_nonzero((abs(x - centre[0]) < size[0] / 2) & (abs(y - centre[1]) < size[1] / 2))
    noise = noise_at(path[-1:], scene.sensor, scene.noisy)[0] * back
    expected = max(noise, 0.8 * len(x) / scene.width**2) * size.prod()
    stands_out = count > expected + 3.5 * expected**0.5 + 4 + 0.4 * max(box[2:])
    in_view = box.share_in_view(scene.width, scene.height) > 0.6
    return Label(box, bool(stands_out and in_view and min(np.hypot(*own), travels[back]) > 1), is_mover)
