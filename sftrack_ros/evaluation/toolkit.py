"""What the EventVOT, FE108 and COESOT toolkits do with files of one box a frame, quirks included."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.metrics import Floats, Score, compare, false_share
from sftrack_ros.evaluation.timed import Evaluation

RULE = "benchmark toolkit: one box a frame; PR at 20 px, NPR at 0.2"


def read_absence(truth_path: Path, frames: int) -> NDArray[np.bool_]:
    """Which frames lack the target. A data set's `absent.txt` marks them 0, a toolkit's `absent/NAME.txt` 1."""
    truth_path = truth_path.absolute()
    toolkit_file = truth_path.parent.with_name("absent") / truth_path.name if truth_path.parent.name else truth_path
    in_sequence_folder = truth_path.stem.startswith("groundtruth")
    path, mark = (truth_path.with_name("absent.txt"), 0) if in_sequence_folder else (toolkit_file, 1)
    if not path.is_file():
        return np.zeros(frames, bool)
    flags = re.split(r"[\s,]+", path.read_text(encoding="utf-8-sig", errors="replace").strip())[:frames]
    if len(flags) < frames or set(flags) - {"0", "1"}:
        raise InputError(f"{path} should have a 0 or a 1 for each of the {frames} frames of {truth_path}")
    return np.array(flags, int) == mark


def score_frames(boxes: Floats, truth: Floats, absent: NDArray[np.bool_]) -> Score:
    """`boxes` has at least as many rows as `truth`."""
    boxes = boxes[: len(truth)]
    usable = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    boxes = boxes[np.maximum.accumulate(np.arange(len(boxes)) * usable)]  # an unusable box repeats the one before
    boxes[0] = truth[0]
    false = false_share(boxes[1:], np.where(absent[:, None], 0, truth)[1:], usable[1:])
    comparisons = compare(boxes, truth)
    comparisons[~(truth > 0).all(axis=1)] = -1  # a miss for success, but a hit for precision
    return Score.of(comparisons[~absent], len(truth), false)  # an absent frame is a miss for every tracker


def write_result(folder: Path, tracker: str, name: str, evaluation: Evaluation) -> None:
    """One line of x, y, w and h for each label. The toolkits know no lost state, so a lost target keeps its box."""
    with replacing(folder / f"sftrack_{tracker}_tracking_result" / f"{name}.txt") as draft:
        np.savetxt(draft, evaluation.boxes, "%.3f", "\t")
