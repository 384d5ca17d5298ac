"""The node's health, once a second."""

import logging
import time
from collections import Counter
from typing import NamedTuple

from sftrack_ros.core.track import State
from sftrack_ros.live.pipeline import Pipeline

logger = logging.getLogger(__name__)

PERIOD_S = 1.0
TROUBLES = ("lost_packets", "shed_packets", "dropped_packets", "bad_packets", "ignored_packets", "unknown_words")


class Report(NamedTuple):
    is_warning: bool
    message: str
    values: dict[str, object]


class Diagnostics:
    def __init__(self, pipeline: Pipeline, topic: str) -> None:
        self._pipeline, self._topic = pipeline, topic
        self._since, self._previous = time.monotonic(), Counter[str]()

    def report_if_due(self, now: float) -> Report | None:
        if (seconds := now - self._since) < PERIOD_S:
            return None
        pipeline, counts = self._pipeline, self._pipeline.totals()
        new, self._since, self._previous = counts - self._previous, now, counts
        state = pipeline.newest.track.state if pipeline.newest else State.STALE
        latencies = sorted(pipeline.latencies_ms) or [0.0]
        pipeline.latencies_ms.clear()
        values: dict[str, object] = {
            "state": state,
            "targets": sum(track.state.has_target for track in pipeline.newest.tracks) if pipeline.newest else 0,
            "mode": pipeline.tracker.mode,
            "event_rate": round(new["events"] / seconds),
            "latency_p50_ms": f"{latencies[len(latencies) // 2]:.3f}",
            "latency_p99_ms": f"{latencies[len(latencies) * 99 // 100]:.3f}",
            **counts,
        }
        if troubles := ", ".join(f"{new[name]} {name.replace('_', ' ')}" for name in TROUBLES if new[name]):
            logger.warning("in the last second: %s", troubles)
        silence = f"no events on {self._topic}" if state == State.STALE else ""
        message = "; ".join(filter(None, (str(state), silence, troubles)))
        return Report(bool(troubles or silence or state == State.LOST), message, values)
