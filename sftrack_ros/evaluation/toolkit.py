"""The rule of the EventVOT, FE108 and COESOT toolkits for files with one box a frame, quirks included."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.metrics import Floats, Score, compare
from sftrack_ros.tables import Table

RULE = "benchmark toolkit: one box a frame; PR at 20 px, NPR at 0.2"


def read_frames(path: Path, columns: int = 4) -> Floats:
    """One row of x, y, w, h for each frame."""
    table = Table(path)
    rows = []
    for line, cells in table.rows():
        if len(cells) != columns:
            raise InputError(f"{path}, line {line}: {len(cells)} values, where each frame has {columns}")
        rows.append([table.number(cell, line) if cell else math.nan for cell in cells])
    if not rows:
        raise InputError(f"{path} has no frames")
    return np.array(rows)


def read_absence(truth_path: Path, frames: int) -> NDArray[np.bool_]:
    """Which frames lack the target. A data set's `absent.txt` marks them 0, a toolkit's `absent/NAME.txt` 1."""
    truth_path = truth_path.absolute()
    toolkit_file = truth_path.parent.with_name("absent") / truth_path.name if truth_path.parent.name else truth_path
    in_sequence_folder = truth_path.stem.startswith("groundtruth")
    path, mark = (truth_path.with_name("absent.txt"), 0) if in_sequence_folder else (toolkit_file, 1)
    if not path.is_file():
        return np.zeros(frames, bool)
    flags = read_frames(path, columns=1)[:, 0]
    if len(flags) < frames:
        raise InputError(f"{path} has {len(flags)} flags for the {frames} frames of {truth_path}")
    return flags[:frames] == mark


def score_frames(boxes: Floats, truth: Floats, absent: NDArray[np.bool_]) -> Score:
    """`boxes` has at least as many rows as `truth`."""
    boxes = boxes[: len(truth)]
    usable = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    boxes = boxes[np.maximum.accumulate(np.arange(len(boxes)) * usable)]  # an unusable box repeats the one before
    boxes[0] = truth[0]
    comparisons = compare(boxes, truth)
    comparisons[~(truth > 0).all(axis=1)] = -1  # a miss for success, but a hit for precision
    return Score.of(comparisons[~absent], len(truth))  # an absent frame is a miss for every tracker
