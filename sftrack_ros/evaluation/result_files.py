"""Score any tracker's result files, and folders of them, against label files."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import mot, toolkit
from sftrack_ros.evaluation.files import (
    has_several,
    has_times,
    read_frames,
    read_labels,
    read_targets,
    read_targets_tracks,
    read_tracks,
)
from sftrack_ros.evaluation.identities import IdentityEvaluation
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.results import Result, Summary
from sftrack_ros.evaluation.timed import Evaluation, first_label

log = logging.getLogger(__name__)

_BAG_SUFFIXES = (".mcap", ".db3")


def score_paths(
    results: Path, labels: Path, topic: str | None = None, advance: Callable[[float], None] = lambda share: None
) -> list[Summary]:
    """One summary for each tracker: `results` is a file, a bag, a tracker's folder or a folder of such folders."""
    for path in results, labels:
        path.stat()
    label_files = _label_files(labels := mot.boxes_file(labels))
    if results.is_file() or _is_bag(results):
        if labels.is_dir():
            label_files = {results.stem: _pick(label_files, results.stem, labels, "labels")}
        folders = {results: dict.fromkeys(label_files, results)}
    else:
        candidates = [results, *sorted(filter(Path.is_dir, results.iterdir()))]
        found = {folder: files for folder in candidates if (files := _result_files(folder)).keys() & label_files}
        if not found:
            raise InputError(f"{results} has no results named like the labels, such as {next(iter(label_files))}")
        folders = {results: found[results]} if results in found else found

    chosen = [files[name] for files in folders.values() for name in label_files if name in files]
    several = any(has_several(path) for path in [*label_files.values(), *chosen] if not _is_bag(path))
    summaries: list[Summary] = []
    for folder, files in folders.items():
        pairs = [(name, _pick(files, name, folder, "result"), truth) for name, truth in label_files.items()]
        scored = []
        for name, result, truth in pairs:
            scored.append(score_file(name, result, truth, topic, several))
            advance((len(summaries) + len(scored) / len(pairs)) / len(folders))
        if len({result.rule for result in scored}) > 1:
            raise InputError(f"{labels} mixes timed and frame-numbered labels, which have no common mean")
        summaries.append(Summary(folder.resolve().name.removesuffix("_tracking_result"), scored))
    return summaries


def score_file(name: str, results: Path, labels: Path, topic: str | None = None, several: bool = False) -> Result:
    from_bag = _is_bag(results)
    timed = has_times(labels)
    if timed != (from_bag or has_times(results)):
        with_times, without = (labels, results) if timed else (results, labels)
        raise InputError(f"{with_times} has times (t,x,y,w,h), but {without} has one box a frame (x,y,w,h)")
    if not timed:
        boxes, truth = read_frames(results), read_frames(labels)
        if len(boxes) < len(truth):
            raise InputError(f"{results} has {len(boxes)} boxes for the {len(truth)} frames of {labels}")
        if len(boxes) > len(truth):
            log.warning("%s: %d boxes beyond the frames of %s are left out", results, len(boxes) - len(truth), labels)
        return Result.by_frame(name, boxes, truth, toolkit.read_absence(labels, len(truth)))

    tracks: Iterable[Track]
    if from_bag:
        from sftrack_ros.evaluation.recorded import read_recorded_tracks  # loads the compiled decoders

        tracks = read_recorded_tracks(results, labels, topic)
    else:
        tracks = read_targets_tracks(results) if several else read_tracks(results)
    if several:
        targets = read_targets(labels)
        tracks = _meeting(np.vstack(list(targets.values())), tracks, results)
        return Result.several(name, IdentityEvaluation.of(targets, tracks))
    rows = read_labels(labels)
    return Result.timed(name, Evaluation.of(rows, _meeting(rows, tracks, results)))


def _meeting(labels: Floats, tracks: Iterable[Track], path: Path) -> Iterator[Track]:
    """Pass the tracks on, and then refuse them if they are from another time than the labels."""
    start, end = first_label(labels[labels[:, 0].argsort()])[0], float(labels[:, 0].max())
    first, last, within = math.inf, -math.inf, 0
    for track in tracks:
        t = track.t / 1e6
        first, last, within = min(first, t), max(last, t), within + (t <= end + 1e-6)
        yield track
    if first > last:
        raise InputError(f"{path} has no boxes")
    spans = f"the labels run from {start:g} to {end:g} s, but the boxes of {path} from {first:g} to {last:g} s"
    # A tracker may give up early, and labels may cover a short part. A hundredfold difference is a wrong unit.
    other_unit = end > 100 * last or (last > 100 * end and within < len(labels) / 10 + 1)
    if first > end or (last > first and (last < start or other_unit)):
        raise InputError(f"{spans}; both count seconds since the recording's first event")
    if end - last > 0.1 * (end - start):
        log.warning("%s; the last box is held", spans)


def _is_bag(path: Path) -> bool:
    return any(file.suffix.lower() in _BAG_SUFFIXES for file in (path.iterdir() if path.is_dir() else [path]))


def _tables(folder: Path, suffix: str) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob("[!.]*")) if file.suffix.lower() == suffix}


def _label_files(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {path.absolute().parent.name if path.stem.startswith("groundtruth") else path.stem: path}
    in_sequence_folders = {file.parent.name: file for file in sorted(path.glob("*/groundtruth*.txt"))}
    timed = _tables(path, ".csv") | {name: mot.boxes_file(each) for name, each in _tables(path, ".frames").items()}
    files = in_sequence_folders or _tables(path / "gt_rect", ".txt") or timed or _tables(path, ".txt")
    if not files:
        raise InputError(f"{path} has no labels: NAME.csv, NAME.frames, NAME.txt or NAME/groundtruth.txt")
    return files


def _result_files(folder: Path) -> dict[str, Path]:
    bags = {path.stem: path for path in folder.iterdir() if _is_bag(path)}
    return bags | _tables(folder, ".txt") | _tables(folder, ".csv")


def _pick(files: dict[str, Path], name: str, folder: Path, kind: str) -> Path:
    if name not in files:
        raise InputError(f"{folder} has no {kind} for {name}")
    return files[name]
