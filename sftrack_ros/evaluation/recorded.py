"""The node's answers, read back from a bag without ROS."""

import logging
import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.datasets import recording_beside
from sftrack_ros.events.codecs.evt3_words import WRAP_US
from sftrack_ros.live.wire import unpack_track
from sftrack_ros.recordings.bags import Bag
from sftrack_ros.recordings.formats.bag import PARSERS
from sftrack_ros.recordings.recording import open_recording

log = logging.getLogger(__name__)

TRACK_TYPE = "sftrack/msg/Track"
_LONGEST_PACKET_US = 20_000


def read_recorded_tracks(path: Path, labels: Path, topic: str | None = None) -> Iterator[Track]:
    """Tracks with the time of their newest event, in µs since the first event of what `labels` describe."""
    bag = Bag(path)
    topics = [name for name, each in bag.topics.items() if each.type == TRACK_TYPE]
    chosen = [name for name in topics if topic is None or name.strip("/") == topic.strip("/")]
    if not topics:
        raise InputError(f"{path} has no {TRACK_TYPE} topic; it has {', '.join(bag.topics) or 'none'}")
    if len(chosen) != 1:
        raise InputError(f"choose one of the tracks in {path} with --topic: {', '.join(topics)}")

    messages = bag.messages(chosen)
    first = next(messages, None)
    if first is None:
        return
    newest_us = _parse(first.data, path).t
    origin_us = _origin_in_bag(bag, newest_us, first.time_ns)
    if origin_us is None:
        origin_us = _origin_beside(labels, newest_us, path)
    for message in chain([first], messages):
        track = _parse(message.data, path)
        if track.t < newest_us - _LONGEST_PACKET_US:
            log.warning(
                "%s: the stream restarts after %.3f s; the rest is left out", path, (newest_us - origin_us) / 1e6
            )
            return
        newest_us = track.t
        yield track._replace(t=track.t - origin_us)


def _parse(data: bytes | memoryview, path: Path) -> Track:
    try:
        return unpack_track(data)[1]
    except (struct.error, ValueError):
        raise InputError(f"{path} holds a damaged {TRACK_TYPE} message") from None


def _origin_in_bag(bag: Bag, first_track_us: int, received_ns: int) -> int | None:
    """The bag's own first event on the node's clock, if the events were recorded too."""
    topics = [name for name, each in bag.topics.items() if each.type in PARSERS]
    packet = next(bag.messages(topics), None) if topics else None
    if packet is None:
        return None
    origin_us = int(next(iter(open_recording(bag.path, packet.topic)))["t"][0])
    expected_us = (received_ns - packet.time_ns) // 1000
    return origin_us + WRAP_US * round((first_track_us - origin_us - expected_us) / WRAP_US)


def _origin_beside(labels: Path, first_track_us: int, path: Path) -> int:
    """The node heard the labelled recording on its own clock or, from `sftrack play`, on one that starts at 0."""
    if 0 <= first_track_us <= _LONGEST_PACKET_US:
        return 0
    recording = recording_beside(labels)
    if recording is None:
        raise InputError(
            f"{path} has no events, so its boxes cannot be timed: "
            f"record the events topic too, or keep the recording beside {labels} under the same name"
        )
    elapsed_us = first_track_us - int(next(iter(open_recording(recording)))["t"][0])
    return first_track_us - min(first_track_us, elapsed_us if elapsed_us >= 0 else elapsed_us % WRAP_US)
