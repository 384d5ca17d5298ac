"""EventVOT, FE108 or FE240hz, and COESOT, as they lie on disk."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.clip import Clip
from sftrack_ros.evaluation.files import read_frames
from sftrack_ros.evaluation.metrics import Floats, Score
from sftrack_ros.evaluation.results import Result
from sftrack_ros.evaluation.timed import Evaluation, first_label
from sftrack_ros.evaluation.toolkit import read_absence
from sftrack_ros.recordings.recording import Recording, open_recording

EVENTVOT_SENSOR = 1280, 720
_TRUTH_FILES = "groundtruth.txt", "groundtruth_rect.txt"


@dataclass(frozen=True)
class FramedClip(Clip):
    """A sequence with one box a frame. A box holds at its frame's end."""

    def check(self) -> None:
        first_label(np.column_stack([np.zeros(len(self._truth)), self._boxes]))
        self.open()

    def frames(self) -> NDArray:
        return self._frames

    def labels(self) -> Floats:
        origin_us = next(iter(self.open()))["t"][0]
        return np.column_stack([np.maximum(self._frames[:, 1] - origin_us, 0) / 1e6, self._boxes])

    def judge(self, evaluation: Evaluation) -> Result:
        result = Result.by_frame(self.name, evaluation.boxes, self._truth, self._absent)
        assert isinstance(result.score, Score)
        score = replace(result.score, false_share=evaluation.false_share)
        return replace(result, score=score, evaluation=evaluation)

    def _find_frames(self, count: int) -> NDArray:
        raise NotImplementedError

    @cached_property
    def _frames(self) -> NDArray:
        return self._find_frames(len(self._truth))

    @cached_property
    def _truth(self) -> Floats:
        return read_frames(self.labels_path)

    @cached_property
    def _absent(self) -> NDArray:
        return read_absence(self.labels_path, len(self._truth))

    @property
    def _boxes(self) -> Floats:
        usable = np.isfinite(self._truth).all(axis=1) & (self._truth[:, 2:] > 0).all(axis=1) & ~self._absent
        return np.where(usable[:, None], self._truth, 0)


class EventVotClip(FramedClip):
    def open(self) -> Recording:
        return open_recording(self.recording_path, self.topic, self.size or EVENTVOT_SENSOR, self.time_unit or "us")

    def _find_frames(self, count: int) -> NDArray:
        """Those of the images that were labelled: equal slices, one more than there are boxes, less the first."""
        spans = np.array([(events["t"][0], events["t"].max()) for events in self.open()])
        first_us, last_us = spans[0, 0], spans[:, 1].max()
        edges = first_us + (last_us - first_us) * np.arange(1, count + 2) // (count + 1)
        return np.column_stack([edges[:-1], edges[1:]])


class CoesotClip(FramedClip):
    def _find_frames(self, count: int) -> NDArray:
        return _camera_frames(self.recording_path, True, 0, count)


class Fe108Clip(FramedClip):
    def check(self) -> None:
        super().check()
        self._first_frame()

    def _find_frames(self, count: int) -> NDArray:
        return _camera_frames(self.recording_path, False, self._first_frame(), count)

    def _first_frame(self) -> int:
        folder = self.recording_path.absolute().parent
        tables = [parent / "pair.txt" for parent in folder.parents[:2] if (parent / "pair.txt").is_file()]
        if not tables:
            raise InputError(f"{folder.parent} needs FE108's pair.txt, which says at which frame the labels start")
        for name, *rest in (re.split(r"[\s,;]+", line) for line in _lines(tables[0])):
            if name == self.name and rest and rest[0].isdecimal():
                return int(rest[0])
        raise InputError(f"{tables[0]} has no line with this name and its first frame")


def benchmark_clips(folder: Path) -> list[Clip]:
    """The sequences of a split, or one alone; none if the folder is of another kind."""
    if _truth_file(folder):
        return [_clip(folder)]
    sequences = sorted(filter(Path.is_dir, folder.glob("[!.]*")))
    if not any(map(_truth_file, sequences)):
        return []
    if (folder / "list.txt").is_file():
        sequences = [folder / name for name in dict.fromkeys(_lines(folder / "list.txt"))]
    return [_clip(sequence) for sequence in sequences]


def _clip(folder: Path) -> Clip:
    name, truth = Path(os.path.abspath(folder)).name, _truth_file(folder)
    kinds = {f"{name}.csv": EventVotClip, f"{name}.aedat4": CoesotClip, "events.aedat4": Fe108Clip}
    if not truth:
        raise InputError(
            f"{name}: {folder} " + (f"has no {' or '.join(_TRUTH_FILES)}" if folder.is_dir() else "is missing")
        )
    for file, kind in kinds.items():
        if (folder / file).is_file():
            return kind(name, folder / file, truth)
    raise InputError(f"{name}: {folder} has no events, in {' or '.join(kinds)}; images alone are not enough")


def _truth_file(folder: Path) -> Path | None:
    return next((folder / name for name in _TRUTH_FILES if (folder / name).is_file()), None)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def _camera_frames(path: Path, exposure: bool, first: int, count: int) -> NDArray:
    from sftrack_ros.recordings.formats.aedat4 import Aedat4Recording

    spans = Aedat4Recording(path, None, None, None).frame_times(exposure)
    if len(spans) < first + count:
        raise InputError(f"{path} has {len(spans)} frames, but the labels need {first + count}")
    return spans[first : first + count]
