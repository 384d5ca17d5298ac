"""What every reader shares: the sensor's size, the order of time, the choice of a camera, progress and notices."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, MAX_TIME_US, Events
from sftrack_ros.events.limits import Size, check_size
from sftrack_ros.recordings.order import GROUP, Sorter, count_detached, in_order

log = logging.getLogger(__name__)

COMMON_SENSORS = (
    (128, 128),
    (240, 180),
    (304, 240),
    (320, 240),
    (346, 260),
    (320, 320),
    (480, 360),
    (640, 480),
    (1280, 720),
    (1280, 800),
    (1280, 960),
)
EVENTS_TO_FILL_A_SENSOR = 2_000_000  # so many that reach exactly a sensor's two far edges settle its size
EDGE_GAPS = np.full(100, 16)  # so few events, so many pixels beyond all the others, say nothing of the size
MAX_NOTICES = 20


class Recording(ABC):
    """Yields arrays of events in order of time, none of them empty, and can be iterated again."""

    format: str
    topic: str | None = None
    _may_restart = True  # its events are as a camera gave them, so a fall in time is no mere disorder
    _is_shuffled = False
    _in_order = staticmethod(in_order)

    def __init__(self, path: Path, topic: str | None, size: Size | None, time_unit: str | None) -> None:
        self.path = path
        self.progress = 0.0  # of the latest pass, 0 to 1
        self._time_unit = time_unit
        self._notices: set[str] = set()
        self._off_sensor_events = 0
        given = size and check_size(*size)
        stated = self._open(topic)
        if topic is not None and self.topic is None:
            raise InputError(f"{path} is {self.format}, which has no topics, so it has no {topic!r}")
        if given and stated and given != stated:
            self._notice(f"it states a {stated[0]}x{stated[1]} sensor; using {given[0]}x{given[1]} as asked")
        self.width, self.height = given or (check_size(*stated, f"{path}: ") if stated else self._infer_size())
        self.progress = 0.0

    def __iter__(self) -> Iterator[Events]:
        sorter = Sorter(str(self.path), self._notice, self._may_restart, self._in_order)
        for events in sorter.run(self._pass(), self._is_shuffled):
            self.progress = 1 - sorter.unsent if sorter.unsent else self.progress
            yield self._orient(events)
        self.progress = 1.0

    @abstractmethod
    def _open(self, topic: str | None) -> Size | None:
        """Read the header, and return the sensor's size if the file settles it."""

    @abstractmethod
    def _read(self) -> Iterator[Events]:
        """Yield the events that lie on the sensor, counting the others and keeping `progress` up to date."""

    def _orient(self, events: Events) -> Events:
        """Move the origin to the top left. It is apart from reading because it needs the sensor's true size."""
        return events

    def _pass(self) -> Iterator[Events]:
        self.progress, self._off_sensor_events, count = 0.0, 0, 0
        try:
            for events in self._read():
                if len(events):
                    count += len(events)
                    yield events
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from None
        if self._off_sensor_events:
            self._notice(f"left out {self._off_sensor_events:,} events with no place on a {self._sensor} sensor")
        if not count:
            raise InputError(f"{self.path} holds no readable events")

    def _on_sensor(self, t: NDArray, x: NDArray, y: NDArray, p: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        kept = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height) & (t > -MAX_TIME_US) & (t < MAX_TIME_US)
        if kept.all():
            return t, x, y, p
        self._off_sensor_events += len(kept) - int(kept.sum())
        return t[kept], x[kept], y[kept], p[kept]

    def _infer_size(self) -> Size:
        self.width = self.height = MAX_SENSOR_SIDE
        largest = [np.empty(0, int)] * 2  # of x and of y, in falling order
        count, keep = 0, len(EDGE_GAPS) + GROUP + 1
        for events in self._pass():
            count += len(events)
            for axis, values in enumerate((events["x"], events["y"])):
                values = values if len(largest[axis]) < keep else values.compress(values > largest[axis][-1])
                largest[axis] = np.sort(np.append(np.sort(values, kind="stable")[-keep:], largest[axis]))[::-1][:keep]
            if count >= EVENTS_TO_FILL_A_SENSOR and _extent(largest, count) in COMMON_SENSORS:
                break
        width, height = _extent(largest, count)
        fitting = (size for size in COMMON_SENSORS if size[0] >= width and size[1] >= height)
        self.width, self.height = next(fitting, (width, height))
        self._notice(f"it does not state the sensor's size; assuming {self._sensor} (set it with --size)")
        return self.width, self.height

    @property
    def _sensor(self) -> str:
        return f"{self.width}x{self.height}"

    def _choose(self, topic: str | None, topics: Sequence[str]) -> str:
        """Return the one topic with events, or the one asked for."""
        matches = [name for name in topics if topic is None or name.strip("/") == topic.strip("/")]
        if len(matches) == 1 or topic in matches:
            self.topic = topic if topic in matches else matches[0]
            return self.topic
        if topic is None:
            raise InputError(f"{self.path} has several event topics; choose one with --topic: {', '.join(topics)}")
        raise InputError(f"{self.path} has no event topic {topic!r}; it has {', '.join(topics)}")

    def _notice(self, text: str) -> None:
        """Tell the user once, however often the recording is read."""
        if text not in self._notices and len(self._notices) < MAX_NOTICES:
            self._notices.add(text)
            log.warning("%s: %s", self.path, text)


def _extent(largest: list[NDArray], count: int) -> Size:
    width, height = (int(values[count_detached(values, EDGE_GAPS, count)]) + 1 for values in largest)
    return width, height
