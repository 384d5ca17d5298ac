"""What every reader shares: the sensor's size, the choice of a camera, progress and notices."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, Events
from sftrack_ros.events.limits import Size, check_size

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
MAX_NOTICES = 20


class Recording(ABC):
    """Yields arrays of events, none of them empty, and can be iterated again. No file stays open in between."""

    format: str
    topic: str | None = None

    def __init__(self, path: Path, topic: str | None, size: Size | None) -> None:
        self.path = path
        self.progress = 0.0  # of the latest pass, 0 to 1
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
        return map(self._orient, self._pass())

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
        self.progress = 1.0
        if self._off_sensor_events:
            self._notice(f"left out {self._off_sensor_events:,} events with no place on a {self._sensor} sensor")
        if not count:
            raise InputError(f"{self.path} holds no readable events")

    def _infer_size(self) -> Size:
        self.width = self.height = MAX_SENSOR_SIDE
        width = height = count = 0
        for events in self._pass():
            width, height = max(width, int(events["x"].max()) + 1), max(height, int(events["y"].max()) + 1)
            count += len(events)
            if count >= EVENTS_TO_FILL_A_SENSOR and (width, height) in COMMON_SENSORS:
                break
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
