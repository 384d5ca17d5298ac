"""Run a tracker over recorded events as fast as it goes."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.guidance import Cue, Guidance, given_track
from sftrack_ros.evaluation.identities import IdentityEvaluation
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.timed import Evaluation, Targets, check_span, first_label
from sftrack_ros.events.array import Events

if TYPE_CHECKING:
    from sftrack_ros.tracking.tracker import Tracker

log = logging.getLogger(__name__)

PACKET_US = 1000


class Packet(NamedTuple):
    events: Events
    origin_us: int  # the recording's first event, on the stream's clock
    end_us: int  # since then


class Step(NamedTuple):
    packet: Packet
    tracks: list[Track]  # with times in µs since the first event
    update_ms: float | None  # the computing time for each of them
    current: Sequence[Track] = ()  # of every target that there is now, the main one first


def packets(chunks: Iterable[Events], period_us: int | None, cuts_us: Iterable[int] = ()) -> Iterator[Packet]:
    """Cut a recording after each of the rising `cuts_us`, and from the first of them on also every `period_us`.

    No packet is empty. Times are µs since the first event.
    """
    origin_us = None
    cuts = iter(cuts_us)
    cut_us = first_cut_us = next(cuts, None)
    for chunk in chunks:
        while len(chunk):
            times = chunk["t"]
            origin_us = int(times[0]) if origin_us is None else origin_us
            begin_us = int(times[0]) - origin_us
            while cut_us is not None and cut_us < begin_us:
                cut_us = next(cuts, None)
            limit_us = cut_us
            if period_us and (first_cut_us is None or begin_us > first_cut_us):
                limit_us = begin_us + -begin_us % period_us
                limit_us = limit_us if cut_us is None else min(limit_us, cut_us)
            count = len(chunk) if limit_us is None else max(int(times.searchsorted(origin_us + limit_us, "right")), 1)
            yield Packet(chunk[:count], origin_us, int(times[count - 1]) - origin_us)
            chunk = chunk[count:]


def follow(
    tracker: "Tracker", chunks: Iterable[Events], guidance: Guidance, period_us: int | None = None
) -> Iterator[Step]:
    """The tracker is given the events before the start too: they tell it what the targets look like."""
    tracker.clear_target()
    cues, earliest_us, packet = deque(guidance.cues), guidance.start_us, None
    for packet in packets(chunks, period_us, [cue.t_us for cue in cues]):
        while cues and packet.end_us > cues[0].t_us:
            cue = cues.popleft()
            tracker.auto_select = guidance.auto_select
            if given := _tell(tracker, cue, packet.origin_us):
                earliest_us = cue.t_us
                yield Step(Packet(packet.events[:0], packet.origin_us, cue.t_us), given, None, tracker.tracks)
        began = time.perf_counter()
        tracks = tracker.update(packet.events)
        update_ms = 1e3 * (time.perf_counter() - began) / len(tracks) if tracks else None
        since_start = [Track(max(track.t - packet.origin_us, earliest_us), *track[1:]) for track in tracks]
        yield Step(packet, since_start, update_ms, tracker.tracks)
    if packet is None:
        raise InputError("the recording has no events")
    guidance.check_end(packet.end_us)


def _tell(tracker: "Tracker", cue: Cue, origin_us: int) -> list[Track]:
    """Pass a cue on, and return the first tracks of the boxes that it gives."""
    if cue.point:
        tracker.pick(*cue.point)
    ids = [tracker.add_target(box, origin_us + cue.t_us) for box in cue.boxes]
    if cue.detections and None in tracker.add_detections(cue.detections, origin_us + cue.t_us):
        log.warning("some detections are left out, as --max-targets is %d", tracker.max_targets)
    return [given_track(cue.t_us, target, box) for target, box in zip(ids, cue.boxes, strict=True)]


def evaluate(tracker: "Tracker", chunks: Iterable[Events], labels: Floats) -> Evaluation:
    """Track from the first label and score. `chunks` is a recording, or `[events]`."""
    start, box = first_label(labels)
    return evaluate_steps(follow(tracker, chunks, Guidance.one(box, start), PACKET_US), labels)


def evaluate_steps(steps: Iterable[Step], labels: Floats, main_only: bool = False) -> Evaluation:
    """With `main_only`, the labels are those of the first target, and the others are not scored."""
    latencies = Latencies()
    if main_only:
        steps = (step._replace(tracks=[t for t in step.tracks if t.id == step.current[0].id]) for step in steps)
    return Evaluation.of(labels, _tracks_of(steps, labels, latencies), latencies)


def evaluate_several(steps: Iterable[Step], targets: Targets) -> IdentityEvaluation:
    latencies = Latencies()
    return IdentityEvaluation.of(targets, _tracks_of(steps, np.vstack(list(targets.values())), latencies), latencies)


def _tracks_of(steps: Iterable[Step], labels: Floats, latencies: Latencies) -> Iterator[Track]:
    """Yield the steps' tracks, and then refuse labels that do not fit the recording's length."""
    end_us = 0
    for step in steps:
        end_us = max(end_us, step.packet.end_us)
        if step.update_ms is not None:
            latencies.add(step.update_ms, len(step.tracks))
        yield from step.tracks
    check_span(labels, end_us / 1e6)
