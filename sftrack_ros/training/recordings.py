"""Labelled recordings, decoded once into files that training reads in parts: a data set need not fit in memory."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.outputs import replacing
from sftrack_ros.evaluation import datasets
from sftrack_ros.evaluation.timed import check_span, is_present
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.features.crop import Samples, to_samples
from sftrack_ros.features.history import DEPTH
from sftrack_ros.simulation.stage import Footage, count_inside

PACKED = np.dtype([(name, EVENT[name]) for name in "txyp"])
EXCERPT_LABELS, EXCERPT_EVENTS = 240, 4_000_000  # at most


@dataclass(frozen=True)
class Prepared:
    """Label i's frame is the events from number `spans[i, 0]` up to `spans[i, 1]`."""

    name: str
    path: Path
    sensor: tuple[int, int]
    spans: NDArray
    boxes: NDArray  # x, y, w, h
    present: NDArray
    times_us: NDArray  # of the labels

    def frame(self, label: int) -> Samples:
        return to_samples(self._events(*self.spans[label]))

    def excerpt(self, rng: np.random.Generator) -> Footage:
        """From a random label that has the target. An absent one keeps the box where it was last seen."""
        seen = np.flatnonzero(self.present)
        first = max(int(rng.choice(seen)) - 2, 0)
        ends = self.spans[first : first + EXCERPT_LABELS, 1]
        ends = ends[: max(ends.searchsorted(ends[0] + EXCERPT_EVENTS), 4)]
        labels, start = first + np.arange(len(ends)), max(ends[0] - DEPTH, 0)
        boxes = self.boxes[seen[np.maximum(seen.searchsorted(labels, "right") - 1, 0)]]
        events, times_us, visible = self._events(start, ends[-1]), self.times_us[labels], 1.0 * self.present[labels]
        parts = np.split(events, ends - start)
        signal = np.array([count_inside(part, box) for part, box in zip(parts, boxes, strict=False)])
        return Footage(*self.sensor, events, ends - start, times_us, boxes, visible, signal, np.zeros(len(ends)))

    def _events(self, start: int, end: int) -> Events:
        return np.fromfile(self.path, PACKED, end - start, offset=start * PACKED.itemsize).astype(EVENT)


def training_clips(
    folder: Path, topic: str | None, sensor: tuple[int, int] | None, time_unit: str | None = None
) -> list[datasets.Clip]:
    """Those of the folder's `train` split, if it has one. Whatever is quick to check is checked here."""
    clips = [
        replace(each, topic=topic, size=sensor, time_unit=time_unit)
        for clip in datasets.find_clips(folder, split="train")
        for each in clip.each_target()
    ]
    for clip in clips:
        with clip.named_in_errors():
            clip.check()
    return clips


def prepare(
    clips: Sequence[datasets.Clip], cache: Path, frame_us: int, advance: Callable[[float], None], first: int = 0
) -> list[Prepared]:
    """Processes that share a cache share the work, if each begins at another `first`."""
    prepared = {}
    for i in np.roll(np.arange(len(clips)), -first).tolist():
        with clips[i].named_in_errors():
            prepared[i] = _prepared(clips[i], cache, frame_us)
        advance(len(prepared) / len(clips))
    return [prepared[i] for i in range(len(clips))]


def _fingerprint(clip: datasets.Clip) -> str:
    """Changes when the recording or its labels do."""
    paths = clip.recording_path, clip.labels_path, *clip.labels_path.parent.glob("absent.txt")
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    facts = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((facts, clip.topic, clip.size, clip.time_unit)).encode()).hexdigest()[:16]


def _prepared(clip: datasets.Clip, cache: Path, frame_us: int) -> Prepared:
    path = cache / f"{clip.name}-{_fingerprint(clip)}.txyp"
    index = path.with_suffix(f".txyp.{frame_us}.{clip.target}.npz")
    if not (path.exists() and index.exists()):
        _decode(clip, frame_us, path, index)
    with np.load(index) as stored:
        labels, (width, height) = stored["labels"], stored["sensor"].tolist()
        spans, times_us = stored["spans"], stored["times_us"]
        return Prepared(clip.name, path, (width, height), spans, labels[:, 1:], is_present(labels), times_us)


def _decode(clip: datasets.Clip, frame_us: int, path: Path, index: Path) -> None:
    recording, labels, frames = clip.open(), clip.labels(), clip.frames()
    origin_us = newest_us = int(next(iter(recording))["t"][0])
    if frames is None:
        frames = origin_us + np.rint(labels[:, :1] * 1e6).astype(np.int64) + [1 - frame_us, 1]
    spans = np.zeros_like(frames)
    with replacing(path) as draft, draft.open("wb") as file:
        for events in recording:
            times = np.maximum.accumulate(np.maximum(events["t"], newest_us))
            spans, newest_us = spans + times.searchsorted(frames), int(times[-1])
            packed = events.astype(PACKED)
            packed["t"] = times
            file.write(packed.data)
        check_span(labels, (newest_us - origin_us) / 1e6)
    with replacing(index) as draft:
        np.savez(draft, labels=labels, spans=spans, times_us=frames[:, 1], sensor=[recording.width, recording.height])
