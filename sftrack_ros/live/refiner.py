"""The work after an answer. Its networks run on a second thread, and packets are answered meanwhile."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from sftrack_ros.events.messages import Message
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.offloading import Job
from sftrack_ros.live.arrivals import Arrival, Arrivals
from sftrack_ros.live.pipeline import Pipeline

LONGEST_S = 0.005  # after which the node's other duties have their turn


class Queue(Protocol):
    parse: Callable[[bytes], Message]

    def take(self, arrivals: Arrivals, timeout_s: float) -> Iterator[Arrival]: ...

    def packet_waits(self) -> bool: ...

    def wake(self) -> None:
        """From any thread, end the wait of `take`."""


class Refiner:
    """The second thread reads a network's inputs and nothing else, so the tracker needs no lock."""

    def __init__(self, pipeline: Pipeline, queue: Queue) -> None:
        self._pipeline, self._queue = pipeline, queue
        self._thread, self._until = ThreadPoolExecutor(1), 0.0

    def close(self) -> None:
        self._thread.shutdown()

    def refine(self) -> None:
        """Until the work is done, or a packet waits."""
        self._until = time.monotonic() + LONGEST_S
        tracker = self._pipeline.tracker
        # Under overload the decoder needs the time. But the passes of several, if put off, would all fall due together.
        hurried = self._pipeline.is_overloaded and tracker.max_targets == 1
        tracker.refine(hurried, self._must_stop, self._offload)
        self._pipeline.answer()

    def _must_stop(self) -> bool:
        return time.monotonic() > self._until or self._queue.packet_waits()

    def _offload(self, job: Job) -> list[Arrays]:
        pipeline, queue, running = self._pipeline, self._queue, self._thread.submit(job)
        running.add_done_callback(lambda _: queue.wake())
        while not running.done():
            pipeline.process(queue.take(pipeline.arrivals, LONGEST_S), queue.parse)
            if not pipeline.answer():
                self._until = 0.0
                break
        return running.result()
