"""One labelled recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import has_several, read_labels, read_targets
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.results import Result
from sftrack_ros.evaluation.timed import Evaluation, first_label, is_present
from sftrack_ros.recordings.recording import Recording, open_recording


@dataclass(frozen=True)
class Clip:
    """A recording and its timed labels. A benchmark with other files or another rule overrides the methods."""

    name: str
    recording_path: Path
    labels_path: Path
    topic: str | None = None
    size: tuple[int, int] | None = None
    time_unit: str | None = None
    target: int | None = None  # the id that is meant, where the labels have several

    def open(self) -> Recording:
        return open_recording(self.recording_path, self.topic, self.size, self.time_unit)

    def labels(self) -> Floats:
        return read_labels(self.labels_path) if self.target is None else read_targets(self.labels_path)[self.target]

    def each_target(self) -> list["Clip"]:
        """A clip for each target that has labels enough to follow it."""
        with self.named_in_errors():
            targets = read_targets(self.labels_path) if has_several(self.labels_path) else {}
        return [replace(self, target=each) for each, rows in targets.items() if is_present(rows).sum() > 1] or [self]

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
