"""Feeds the process that draws ~/overlay. A thread would hold the interpreter lock for each image, and delay boxes."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rclpy.publisher import Publisher

from sftrack_ros.events.array import Events
from sftrack_ros.live.pipeline import Answer
from sftrack_ros.live.shared_events import SharedEvents

logger = logging.getLogger(__name__)


class OverlayFeed:
    def __init__(self, advertiser: Publisher, settings: Mapping[str, Any]) -> None:
        self._advertiser, self._settings = advertiser, settings
        self._painter: subprocess.Popen[bytes] | None = None
        self._watched = self._feeding = False
        self._offered: Answer | None = None
        self._due = 0.0

    def follow_subscribers(self) -> None:
        """Start the painter for a first subscriber and end it after the last, without waiting for either."""
        if self._painter and self._painter.poll() is not None:
            if self._feeding:
                logger.error("the process that draws the overlay has ended; subscribe anew to start another")
            self._stop_feeding()
            self._painter = None
        if not self._advertiser.get_subscription_count():
            self._watched = False
            self._stop_feeding()
        elif not self._watched and not self._painter:
            self._watched = True
            self._start()

    def add(self, events: Events) -> None:
        if self._feeding:
            self._events.add(events)

    def offer(self, answer: Answer | None, latency_ms: float, now: float) -> None:
        """Have a new answer drawn, if an image is due and the painter is free."""
        if not self._feeding or now < self._due or answer is self._offered or answer is None:
            return
        self._due = now + 1 / self._settings["overlay_rate"]
        with suppress(EOFError, ConnectionError):
            if self._pipe.poll():
                self._pipe.recv_bytes()
                self._pipe.send((*answer, latency_ms, self._events.added))
                self._offered = answer

    def close(self) -> None:
        self._stop_feeding()
        if self._painter:
            with suppress(subprocess.TimeoutExpired):
                self._painter.wait(0.2)
            self._painter.kill()
            self._painter.wait()

    def _stop_feeding(self) -> None:
        if self._feeding:
            self._pipe.close()
        self._feeding = False

    def _start(self) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        with far_end, open(os.memfd_create("sftrack_overlay"), "r+b") as memory:
            self._events = SharedEvents(memory.fileno())
            files = far_end.fileno(), memory.fileno()
            command = [sys.executable, "-m", "sftrack_ros.ros.painter", self._advertiser.topic_name, *map(str, files)]
            # It inherits the mask, so the terminal's Ctrl-C passes it by; it ends when the pipe does.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                self._painter = subprocess.Popen(command, pass_fds=files)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._feeding = True
