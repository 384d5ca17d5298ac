"""Feeds the process that draws ~/overlay. A thread would hold the interpreter lock for each image, and delay boxes."""

import logging
import multiprocessing
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from sftrack_ros.events.array import Events
from sftrack_ros.live.pipeline import Answer
from sftrack_ros.live.shared_events import SIZE, SharedEvents
from sftrack_ros.live.side_output import side_output

logger = logging.getLogger(__name__)

SPAWN = multiprocessing.get_context("spawn")  # DDS's threads do not survive a fork


class OverlayFeed:
    def __init__(self, paint: Callable[[Connection, Any], None], settings: Mapping[str, Any]) -> None:
        """`paint` runs in the other process, with its end of the pipe and the memory of the `SharedEvents`."""
        self._paint, self._settings = paint, settings
        self._painter: BaseProcess | None = None
        self._pipe: Connection | None = None
        self._watched = False
        self._offered: Answer | None = None
        self._due = 0.0

    def follow_subscribers(self, count: int) -> None:
        """Start the painter for a first subscriber and end it after the last, without waiting for either."""
        if self._painter and not self._painter.is_alive():
            if self._pipe:
                logger.error("the process that draws the overlay has ended; subscribe anew to start another")
            self._painter = self._pipe = None
        if not count:
            self._watched, self._pipe = False, None  # which closes it, and so ends the painter
        elif not self._watched and not self._painter:
            self._watched = True
            memory, (pipe, far_end) = SPAWN.RawArray("B", SIZE), SPAWN.Pipe()
            painter = SPAWN.Process(target=self._paint, args=(far_end, memory), daemon=True)
            painter.start()
            self._painter, self._pipe, self._events = painter, pipe, SharedEvents(memory)

    @side_output("overlay")
    def add(self, events: Events) -> None:
        if self._pipe:
            self._events.add(events)

    @side_output("overlay")
    def offer(self, answer: Answer | None, latency_ms: float, now: float) -> None:
        """Have a new answer drawn, if an image is due and the painter is free."""
        if self._pipe is None or now < self._due or answer is self._offered or answer is None:
            return
        self._due = now + 1 / self._settings["overlay_rate"]
        with suppress(EOFError, ConnectionError):
            if self._pipe.poll():
                self._pipe.recv_bytes()
                self._pipe.send(
                    (answer.tracks, answer.stamp_ns, answer.frame_id, answer.size, latency_ms, self._events.added)
                )
                self._offered = answer

    @side_output("overlay")
    def close(self) -> None:
        self._pipe = None
        if self._painter:
            self._painter.join(0.2)
            self._painter.kill()
            self._painter.join()
