"""Labelled recordings: one, or a folder of them in a known layout."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.results import Result
from sftrack_ros.evaluation.timed import Evaluation
from sftrack_ros.events.recording import Recording, is_recording, open_recording

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    """A recording and its timed labels. A benchmark with other files or another rule overrides the methods."""

    name: str
    recording_path: Path
    labels_path: Path
    topic: str | None = None
    size: tuple[int, int] | None = None

    def open(self) -> Recording:
        return open_recording(self.recording_path, self.topic, self.size)

    def labels(self) -> Floats:
        return read_labels(self.labels_path)

    def judge(self, evaluation: Evaluation) -> Result:
        return Result.timed(self.name, evaluation)


def labelled_recordings(folder: Path) -> list[Clip]:
    """Each NAME.csv that stands beside a recording NAME.*, or beside a bag's folder NAME."""
    paths = sorted(folder.glob("[!.]*"))
    tables = [path for path in paths if path.suffix.lower() == ".csv"]
    recordings: dict[str, list[Path]] = {}
    for path in paths:
        if path not in tables and is_recording(path):
            recordings.setdefault(_name(path), []).append(path)
    clips = []
    for labels in tables:
        candidates = recordings.pop(labels.stem, [])
        if len(candidates) > 1:
            raise InputError(f"{labels} could label {candidates[0].name} or {candidates[1].name}: keep one of them")
        clips += [Clip(labels.stem, recording, labels) for recording in candidates]
    unpaired = [path.name for path in tables if all(path != clip.labels_path for clip in clips)]
    unpaired += [path.name for candidates in recordings.values() for path in candidates]
    if clips and unpaired:
        log.warning("left out, as they are not a recording with its NAME.csv: %s", ", ".join(sorted(unpaired)))
    return clips


# Each gives a folder's clips, or none if the folder is not laid out its way.
LAYOUTS: list[Callable[[Path], list[Clip]]] = [labelled_recordings]


def find_clips(path: Path, labels: Path | None = None) -> list[Clip]:
    """The clips of a data set's folder, or the one of a recording, whose labels are by default in NAME.csv."""
    path.stat()
    name = _name(path.resolve())
    if labels is None and path.is_dir():
        for layout in LAYOUTS:
            if clips := layout(path):
                return clips
    if labels is None:
        labels = path.resolve().parent / f"{name}.csv"
        if not labels.is_file() or labels == path.resolve():
            raise InputError(f"no labels for {path}: give --labels, or a folder with a NAME.csv beside each recording")
    return [Clip(name, path, labels)]


def _name(recording: Path) -> str:
    return recording.name if recording.is_dir() else recording.stem
