"""The node while it is active: packets in, answers out, and the slow chores between them."""

import logging
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from rclpy.node import Node

from sftrack_ros.live.choices import Choices
from sftrack_ros.live.diagnostics import Diagnostics
from sftrack_ros.live.overlay import OverlayFeed
from sftrack_ros.live.pipeline import Pipeline
from sftrack_ros.live.refiner import Refiner
from sftrack_ros.live.side_output import side_output
from sftrack_ros.ros.calibration import Calibration
from sftrack_ros.ros.hints import Hints
from sftrack_ros.ros.inbox import Inbox
from sftrack_ros.ros.outputs import Outputs
from sftrack_ros.ros.painter import paint
from sftrack_ros.ros.scene import Scene
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

CHORE_PERIOD_S = 0.1
COMPLAIN_AFTER_S = 3.0
COMPLAIN_EVERY_S = 30.0


class Session:
    def __init__(
        self, node: Node, tracker: Tracker, choices: Choices, outputs: Outputs, settings: Mapping[str, Any]
    ) -> None:
        self._node, self._outputs, self._settings = node, outputs, settings
        self._inbox = Inbox(node, settings)
        self._calibration = None if settings["camera_info_url"] else Calibration(node, outputs.calibrate)
        self._overlay = OverlayFeed(partial(paint, outputs.overlay.topic_name), settings)
        self.pipeline = Pipeline(tracker, choices, outputs, self._overlay.add)
        self._hints, self._scene = Hints(node, self.pipeline, outputs.overlay.topic_name), Scene(outputs, settings)
        self._refiner = Refiner(self.pipeline, self._inbox)
        self._diagnostics = Diagnostics(self.pipeline, self._inbox.topic)
        self._chores_due = self._complaint_due = 0.0
        self._ignored_packets = 0
        self._read_clock()
        logger.info("ready: %s mode, listening on %s", settings["mode"], self._inbox.topic)

    def close(self) -> None:
        self.pipeline.report_silence()  # so that the last box is not left standing as current
        self._scene.close(self.pipeline.newest)
        self._overlay.close()
        self._hints.close()
        self._refiner.close()
        self._inbox.close()
        if self._calibration:
            self._calibration.close()

    def turn(self, until: float) -> None:
        """Answer the packets that are queued or next to come, waiting at most until that monotonic time."""
        pipeline, inbox = self.pipeline, self._inbox
        stale_at = pipeline.heard_at + self._settings["stale_after"]
        waited_from = time.monotonic()
        timeout_s = (until if pipeline.silent else min(until, stale_at)) - waited_from
        if pipeline.process(inbox.take(pipeline.arrivals, timeout_s), inbox.parse):
            self._refiner.refine()

        # Only a look at the queue made after the deadline shows silence: the node itself may have been held up.
        now = time.monotonic()
        if not pipeline.silent and waited_from >= pipeline.heard_at + self._settings["stale_after"]:
            pipeline.report_silence()
        self._overlay.offer(pipeline.newest, pipeline.latency_ms, now)
        self._hints.read_detections()
        self._hints.read_click()
        self._scene.offer(pipeline.newest, now, inbox.packet_waits)
        self._read_clock()
        if now >= self._chores_due:
            self._chores_due = now + CHORE_PERIOD_S
            self._follow_viewers()
            self._read_calibration(now)
            self._report(now)
            self._watch_publishers(now)

    def _read_clock(self) -> None:
        simulated = self._node.get_parameter("use_sim_time").value
        self.pipeline.sim_time_ns = self._node.get_clock().now().nanoseconds if simulated else None

    @side_output("overlay")
    def _follow_viewers(self) -> None:
        self._overlay.follow_subscribers(self._outputs.overlay.get_subscription_count())

    @side_output("bearing")
    def _read_calibration(self, now: float) -> None:
        if self._calibration:
            self._calibration.read(now)

    @side_output("diagnostics")
    def _report(self, now: float) -> None:
        if report := self._diagnostics.report_if_due(now):
            self._outputs.publish_report(report, self._inbox.topic)

    @side_output("events")
    def _watch_publishers(self, now: float) -> None:
        if (ignored := self.pipeline.arrivals.ignored_packets) > self._ignored_packets:
            self._ignored_packets = ignored
            logger.warning("%s", self._inbox.explain_ignoring())
        if not self.pipeline.silent:
            self._complaint_due = 0.0
            return
        if now - self.pipeline.heard_at > self._settings["stale_after"] + CHORE_PERIOD_S:
            self.pipeline.report_silence()  # again, for subscribers that join late
        self._inbox.follow_publisher()
        if now >= max(self.pipeline.heard_at + COMPLAIN_AFTER_S, self._complaint_due):
            self._complaint_due = now + COMPLAIN_EVERY_S
            logger.warning("%s", self._inbox.explain_silence())
