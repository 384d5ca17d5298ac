"""Run a tracker over recorded events as fast as it goes."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from sftrack_ros.core.track import Box, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.timed import Evaluation, check_span, first_label
from sftrack_ros.events.array import Events

if TYPE_CHECKING:
    from sftrack_ros.tracking.tracker import Tracker

PACKET_US = 1000


class Packet(NamedTuple):
    events: Events
    origin_us: int  # the recording's first event, on the stream's clock
    end_us: int  # since then


class Step(NamedTuple):
    packet: Packet
    tracks: list[Track]  # with times in µs since the first event
    update_ms: float | None  # the computing time for each of them


def packets(chunks: Iterable[Events], period_us: int | None, cuts_us: Iterable[int] = ()) -> Iterator[Packet]:
    """Cut a recording after each of the rising `cuts_us`, and from the last of them on also every `period_us`.

    No packet is empty. Times are µs since the first event.
    """
    origin_us = None
    cuts = iter(cuts_us)
    cut_us = next(cuts, None)
    for chunk in chunks:
        while len(chunk):
            times = chunk["t"]
            origin_us = int(times[0]) if origin_us is None else origin_us
            begin_us = int(times[0]) - origin_us
            while cut_us is not None and cut_us < begin_us:
                cut_us = next(cuts, None)
            limit_us = cut_us if cut_us is not None or not period_us else begin_us + -begin_us % period_us
            count = len(chunk) if limit_us is None else max(int(times.searchsorted(origin_us + limit_us, "right")), 1)
            yield Packet(chunk[:count], origin_us, int(times[count - 1]) - origin_us)
            chunk = chunk[count:]


def follow(
    tracker: "Tracker", chunks: Iterable[Events], box: Box | None, start: float = 0, period_us: int | None = None
) -> Iterator[Step]:
    """Track what is in `box` at `start` seconds or, with no box, what moves from then on.

    The tracker is given the earlier events too: they tell it what the target looks like.
    """
    start_us = round(start * 1e6)
    tracker.clear_target()
    started, packet = False, None
    for packet in packets(chunks, period_us, [start_us]):
        if not started and packet.end_us > start_us:
            started = True
            if box is None:
                tracker.auto_select = True
            else:
                target = tracker.set_target(box, packet.origin_us + start_us)
                given = Track(start_us, target, box, (0.0, 0.0), 1.0, State.TRACKING)
                yield Step(Packet(packet.events[:0], packet.origin_us, start_us), [given], None)
        began = time.perf_counter()
        tracks = tracker.update(packet.events)
        update_ms = 1e3 * (time.perf_counter() - began) / len(tracks) if tracks else None
        since_start = [track._replace(t=max(track.t - packet.origin_us, start_us)) for track in tracks]
        yield Step(packet, since_start, update_ms)
    if packet is None:
        raise InputError("the recording has no events")
    if not started:
        raise InputError(
            f"nothing to track from {start:g} s on: the recording lasts {packet.end_us / 1e6:g} s "
            "(times are seconds since its first event)"
        )


def evaluate(tracker: "Tracker", chunks: Iterable[Events], labels: Floats) -> Evaluation:
    """Track from the first label and score. `chunks` is a recording, or `[events]`."""
    start, box = first_label(labels)
    return evaluate_steps(follow(tracker, chunks, box, start, PACKET_US), labels)


def evaluate_steps(steps: Iterable[Step], labels: Floats) -> Evaluation:
    latencies = Latencies()
    return Evaluation.of(labels, tracks_of(steps, labels, latencies), latencies)


def tracks_of(steps: Iterable[Step], labels: Floats, latencies: Latencies | None = None) -> Iterator[Track]:
    """Yield the steps' tracks, and then refuse labels that do not fit the recording's length."""
    end_us = 0
    for step in steps:
        end_us = max(end_us, step.packet.end_us)
        if latencies is not None and step.update_ms is not None:
            latencies.add(step.update_ms, len(step.tracks))
        yield from step.tracks
    check_span(labels, end_us / 1e6)
