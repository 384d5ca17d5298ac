"""The node's report on /diagnostics."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.publisher import Publisher

from sftrack_ros.core.track import State
from sftrack_ros.live.pipeline import Pipeline

logger = logging.getLogger(__name__)

PERIOD_S = 1.0
TROUBLES = ("lost_packets", "shed_packets", "dropped_packets", "bad_packets", "unknown_words")


class Diagnostics:
    def __init__(self, node: Node, publisher: Publisher, pipeline: Pipeline, topic: str) -> None:
        self._node, self._publisher, self._pipeline, self._topic = node, publisher, pipeline, topic
        self._since = time.monotonic()
        self._shed_events_before = pipeline.tracker.shed_events
        self._previous = self._counts()

    def publish_if_due(self, now: float) -> None:
        if now - self._since < PERIOD_S:
            return
        pipeline, counts = self._pipeline, self._counts()
        new = {name: count - self._previous[name] for name, count in counts.items()}
        state = pipeline.newest.track.state if pipeline.newest else State.STALE
        latencies = sorted(pipeline.latencies_ms) or [0.0]
        pipeline.latencies_ms.clear()
        values = {
            "state": state,
            "mode": pipeline.tracker.mode,
            "event_rate": round(new["events"] / (now - self._since)),
            "latency_p50_ms": f"{latencies[len(latencies) // 2]:.3f}",
            "latency_p99_ms": f"{latencies[len(latencies) * 99 // 100]:.3f}",
            **counts,
        }
        self._since, self._previous = now, counts

        troubles = ", ".join(f"{new[name]} {name.replace('_', ' ')}" for name in TROUBLES if new[name] > 0)
        if troubles:
            logger.warning("in the last second: %s", troubles)
        silence = f"no events on {self._topic}" if state == State.STALE else ""
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if troubles or silence or state == State.LOST else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: tracker",
            message="; ".join(filter(None, (str(state), silence, troubles))),
            hardware_id=self._topic,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _counts(self) -> dict[str, int]:
        """Totals since activation."""
        pipeline, stream = self._pipeline, self._pipeline.stream
        return {
            "packets": pipeline.packets,
            "events": pipeline.events,
            "lost_packets": stream.lost_packets,
            "shed_packets": pipeline.shed_packets,
            "shed_events": pipeline.tracker.shed_events - self._shed_events_before,
            "dropped_packets": stream.dropped_packets,
            "bad_packets": pipeline.bad_packets,
            "unknown_words": stream.unknown_words,
            "restarts": pipeline.restarts,
        }
