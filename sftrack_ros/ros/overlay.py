"""Feeds the process that draws ~/overlay. A thread would hold the interpreter lock for each image, and delay boxes."""

import logging
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from rclpy.publisher import Publisher

from sftrack_ros.events.array import Events
from sftrack_ros.ros.pipeline import Answer
from sftrack_ros.ros.shared_events import SharedEvents

logger = logging.getLogger(__name__)


class OverlayFeed:
    def __init__(self, advertiser: Publisher, settings: Mapping[str, Any]) -> None:
        self._advertiser, self._settings = advertiser, settings
        self._painter: subprocess.Popen[bytes] | None = None
        self._watched = False
        self._offered: Answer | None = None
        self._due = 0.0

    def follow_subscribers(self) -> None:
        watched = self._advertiser.get_subscription_count() > 0
        if watched and not self._watched and self._painter is None:
            self._start()
        self._watched = watched

    def add(self, events: Events) -> None:
        if self._watched and self._painter:
            self._events.add(events)

    def offer(self, answer: Answer | None, size: tuple[int, int] | None, latency_ms: float, now: float) -> None:
        """Have a new answer drawn, if an image is due and the painter is free."""
        if not (self._watched and self._painter) or now < self._due or answer is self._offered or answer is None:
            return
        self._due = now + 1 / self._settings["overlay_rate"]
        try:
            if self._pipe.poll():
                self._pipe.recv_bytes()
                self._pipe.send((*answer, size, latency_ms, self._events.added))
                self._offered = answer
        except (EOFError, OSError):
            logger.error("the process that draws the overlay has ended; subscribe anew to start another")
            self.close()

    def close(self) -> None:
        if self._painter:
            self._pipe.close()  # which ends it in good order, unless it is still starting
            try:
                self._painter.wait(0.3)
            except subprocess.TimeoutExpired:
                self._painter.kill()
                self._painter.wait()
            self._painter = None

    def _start(self) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        with far_end, open(os.memfd_create("sftrack_overlay"), "r+b") as memory:
            self._events = SharedEvents(memory.fileno())
            files = far_end.fileno(), memory.fileno()
            command = [sys.executable, "-m", "sftrack_ros.ros.painter", self._advertiser.topic_name, *map(str, files)]
            # Its own session keeps Ctrl-C from it; it ends when the pipe does.
            self._painter = subprocess.Popen(command, pass_fds=files, start_new_session=True)
