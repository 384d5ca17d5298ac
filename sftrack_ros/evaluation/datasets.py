"""Labelled recordings: one, or a folder of them in a known layout."""

import glob
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.results import Result
from sftrack_ros.evaluation.timed import Evaluation, first_label
from sftrack_ros.recordings.recording import Recording, is_recording, open_recording

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    """A recording and its timed labels. A benchmark with other files or another rule overrides the methods."""

    name: str
    recording_path: Path
    labels_path: Path
    topic: str | None = None
    size: tuple[int, int] | None = None
    time_unit: str | None = None

    def open(self) -> Recording:
        return open_recording(self.recording_path, self.topic, self.size, self.time_unit)

    def labels(self) -> Floats:
        return read_labels(self.labels_path)

    def check(self) -> None:
        """Find what faults can be found quickly, before any clip is tracked."""
        first_label(self.labels())

    def frames(self) -> NDArray | None:
        """A benchmark's own frames, one for each label: rows of start and end, in µs on the stream's clock."""
        return None

    def judge(self, evaluation: Evaluation) -> Result:
        return Result.timed(self.name, evaluation)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if str(self.recording_path) in str(error) or str(self.labels_path) in str(error):
                raise
            raise InputError(f"{self.name}: {error}") from error


def recording_beside(labels: Path) -> Path | None:
    """The recording NAME.*, or the bag's folder NAME, that stands beside the labels NAME.csv."""
    namesakes = sorted(labels.parent.glob(f"{glob.escape(labels.stem)}*"))
    found = [path for path in namesakes if _name(path) == labels.stem and path != labels and is_recording(path)]
    found = [path for path in found if path.suffix.lower() != ".txt"] or found  # notes, if there is anything else
    if len(found) > 1:
        raise InputError(f"{labels} could label {found[0].name} or {found[1].name}: keep one of them")
    return found[0] if found else None


def labelled_recordings(folder: Path) -> list[Clip]:
    paths = sorted(folder.glob("[!.]*"))
    tables = (path for path in paths if path.suffix.lower() == ".csv")
    clips = [Clip(labels.stem, recording, labels) for labels in tables if (recording := recording_beside(labels))]
    names = {clip.name for clip in clips}
    if clips and (unpaired := [path.name for path in paths if _name(path) not in names and is_recording(path)]):
        log.warning("left out, as each clip needs a recording and its NAME.csv: %s", ", ".join(unpaired))
    return clips


def find_clips(path: Path, labels: Path | None = None, split: str = "test") -> list[Clip]:
    """The clips of a data set's folder, or the one of a recording, whose labels are by default in NAME.csv."""
    from sftrack_ros.evaluation.layouts import benchmark_clips  # its clips build on ours

    path.stat()
    name = _name(path.resolve())
    if labels is None and path.is_dir():
        for folder in path, path / split:
            if clips := benchmark_clips(folder) or labelled_recordings(folder):
                return clips
    if labels is None:
        labels = path.resolve().parent / f"{name}.csv"
        if not labels.is_file() or labels == path.resolve():
            raise InputError(f"no labels for {path}: give --labels, or a folder with a NAME.csv beside each recording")
    return [Clip(name, path, labels)]


def _name(recording: Path) -> str:
    return recording.name if recording.is_dir() else recording.stem
