"""Track a recording through the live node. It is `evaluation.offline.follow`, with the delays of a real robot."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sftrack_ros.core.extra import needing_ros
from sftrack_ros.core.track import Box, Track
from sftrack_ros.evaluation.offline import Step, packets
from sftrack_ros.recordings.recording import Recording


def follow_live(
    recording: Recording,
    box: Box | None,
    start: float = 0,
    period_us: int | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    advance: Callable[[float], object] = lambda share: None,
) -> Iterator[Step]:
    """Play in real time, then go through the recording again with the answers beside its events.

    A track's `t` is the moment at which a subscriber had it, and `update_ms` the time since its packet left.
    """
    with needing_ros("a live replay"):
        from sftrack_ros.ros.replay_session import replay

    start_us = round(start * 1e6)
    answers = deque(replay(recording, box, start_us, parameters or {}, advance))
    current: list[Track] = []
    for packet in packets(recording, period_us, [start_us]):
        no_events = packet._replace(events=packet.events[:0])
        if not answers or answers[0].t_us > packet.end_us:
            yield Step(packet, [], None, current)
        while answers and answers[0].t_us <= packet.end_us:
            t_us, current, latency_ms = answers.popleft()
            is_last = not answers or answers[0].t_us > packet.end_us
            yield Step(packet if is_last else no_events._replace(end_us=t_us), current, latency_ms, current)
    for _, current, latency_ms in answers:
        yield Step(no_events, current, latency_ms, current)
