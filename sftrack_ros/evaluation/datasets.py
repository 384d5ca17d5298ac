"""Labelled recordings: one, or a folder of them in a known layout."""

import glob
import logging
from pathlib import Path

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import mot
from sftrack_ros.evaluation.clip import Clip
from sftrack_ros.evaluation.layouts import benchmark_clips
from sftrack_ros.recordings.recording import is_recording

log = logging.getLogger(__name__)


def recording_beside(labels: Path) -> Path | None:
    """The recording NAME.*, or the bag's folder NAME, that stands beside the labels NAME.csv or NAME.frames."""
    namesakes = sorted(labels.parent.glob(f"{glob.escape(labels.stem)}*"))
    found = [path for path in namesakes if _name(path) == labels.stem and path != labels and is_recording(path)]
    found = [path for path in found if path.suffix.lower() not in (".txt", ".csv")] or found  # notes, or labels
    if len(found) > 1:
        raise InputError(f"{labels} could label {found[0].name} or {found[1].name}: keep one of them")
    return found[0] if found else None


def labelled_recordings(folder: Path) -> list[Clip]:
    paths = sorted(folder.glob("[!.]*"))
    tables = (path for path in paths if path.suffix.lower() == ".csv" or mot.is_sequence(path))
    clips = [Clip(each.stem, found, mot.boxes_file(each)) for each in tables if (found := recording_beside(each))]
    names = [clip.name for clip in clips]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{folder} has two sets of labels for {twice[0]}: keep one of them")
    if clips and (unpaired := [path.name for path in paths if _name(path) not in names and is_recording(path)]):
        log.warning("left out, as each clip needs a recording and its NAME.csv: %s", ", ".join(unpaired))
    return clips


def find_clips(path: Path, labels: Path | None = None, split: str = "test") -> list[Clip]:
    """The clips of a data set's folder, or the one of a recording, whose labels are by default in NAME.csv."""
    path.stat()
    name = _name(path.resolve())
    if labels is None and path.is_dir():
        for folder in path, path / split:
            if clips := benchmark_clips(folder) or labelled_recordings(folder):
                return clips
    if labels is None:
        labels = path.resolve().parent / f"{name}.csv"
        labels = labels if labels.exists() else labels.with_suffix(".frames")
        if not labels.exists() or labels == path.resolve():
            raise InputError(f"no labels for {path}: give --labels, or a folder with a NAME.csv beside each recording")
    return [Clip(name, path, mot.boxes_file(labels))]


def _name(recording: Path) -> str:
    return recording.name if recording.is_dir() else recording.stem
