"""Labelled recordings, decoded once into files that training maps, so that a data set need not fit in memory."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import datasets
from sftrack_ros.evaluation.timed import check_span, is_present
from sftrack_ros.events.array import make_events
from sftrack_ros.features.crop import SAMPLE, Samples, to_samples
from sftrack_ros.tracking.motion import centred
from sftrack_ros.training.clips import Clip


@dataclass(frozen=True)
class Prepared:
    """Label i's frame is the events from number `spans[i, 0]` up to `spans[i, 1]`."""

    name: str
    path: Path
    sensor: tuple[int, int]
    spans: NDArray
    boxes: NDArray  # x, y, w, h
    present: NDArray

    def frame(self, label: int) -> Samples:
        start, end = self.spans[label]
        return np.fromfile(self.path, SAMPLE, end - start, offset=start * SAMPLE.itemsize)

    def centred_box(self, label: int) -> NDArray:
        return centred(self.boxes[label])

    def as_clip(self) -> Clip:
        """For the compact model, which also learns from where an absent target was last seen."""
        seen = np.flatnonzero(self.present)
        last_seen = seen[np.maximum(seen.searchsorted(np.arange(len(self.boxes)), "right") - 1, 0)]
        samples = np.asarray(np.memmap(self.path, SAMPLE, "c"))
        events = make_events(np.zeros(len(samples), np.int64), samples["x"], samples["y"], samples["weight"] > 0)
        clip = Clip(events, self.spans[:, 1], self.boxes[last_seen], self.present.astype(float))
        if not clip.template_odds[-1]:
            raise InputError(f"{self.name}: no events fall in its labelled boxes")
        clip.samples = samples
        return clip


def training_clips(folder: Path, topic: str | None, sensor: tuple[int, int] | None) -> list[datasets.Clip]:
    """Those of the folder's `train` split, if it has one. Whatever is quick to check is checked here."""
    clips = [replace(clip, topic=topic, size=sensor) for clip in datasets.find_clips(folder, split="train")]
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
    return hashlib.sha256(repr((facts, clip.topic, clip.size)).encode()).hexdigest()[:16]


def _prepared(clip: datasets.Clip, cache: Path, frame_us: int) -> Prepared:
    path = cache / f"{clip.name}-{_fingerprint(clip)}.events"
    index = path.with_suffix(f".{frame_us}.npz")
    if not (path.exists() and index.exists()):
        _decode(clip, frame_us, path, index)
    with np.load(index) as stored:
        labels, (width, height) = stored["labels"], stored["sensor"].tolist()
        return Prepared(clip.name, path, (width, height), stored["spans"], labels[:, 1:], is_present(labels))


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
            file.write(to_samples(events).data)
        check_span(labels, (newest_us - origin_us) / 1e6)
    with replacing(index) as draft:
        np.savez(draft, labels=labels, spans=spans, sensor=[recording.width, recording.height])
