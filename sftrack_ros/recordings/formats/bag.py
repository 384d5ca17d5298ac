"""The events of one topic of a ROS bag."""

from collections import Counter
from collections.abc import Iterator

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs import check_encoding
from sftrack_ros.events.codecs.decoder import in_order
from sftrack_ros.events.limits import Size
from sftrack_ros.events.messages import ARRAY_TYPES, PACKET_TYPES, Message, parse_array, parse_packet
from sftrack_ros.events.stream import Batch, MessageStream
from sftrack_ros.recordings.bags import Bag
from sftrack_ros.recordings.formats.base import Recording

PARSERS = {
    **dict.fromkeys(PACKET_TYPES, parse_packet),
    **dict.fromkeys((*ARRAY_TYPES, "dv_ros_msgs/msg/EventArray"), parse_array),
}
SAMPLE_MESSAGES = 5


class BagRecording(Recording):
    _in_order = staticmethod(in_order)

    def _open(self, topic: str | None) -> Size | None:
        self._bag = bag = Bag(self.path, self._notice)
        self.format = bag.format
        names = [name for name, each in bag.topics.items() if each.type in PARSERS]
        if not names:
            found = ", ".join(f"{name} ({each.type})" for name, each in bag.topics.items()) or "no readable topics"
            raise InputError(f"{self.path} has no event topic; it has {found}")
        if topic is None and len(names) > 1:  # a trigger topic, or one that stayed silent, is no rival
            names = [name for name in names if self._sample(name)[0]] or names
        sample, fault = self._sample(self._choose(topic, names))
        if not sample:
            raise InputError(f"{self.path}, topic {self.topic}: {fault or 'it has no pixel events'}")
        width, height = Counter((message.width, message.height) for message in sample).most_common(1)[0][0]
        return (width, height) if width and height else None

    def _sample(self, topic: str) -> tuple[list[Message], str]:
        """Return the topic's first few messages that could hold pixel events, and why any before them could not."""
        kind = self._bag.topics[topic]
        sample, triggers, fault = [], 0, ""
        for raw in self._bag.messages({topic}):
            try:
                message = PARSERS[kind.type](raw.data, kind.ros1)
                check_encoding(message.encoding)
            except InputError as error:
                fault = fault or str(error)
                continue
            if message.encoding == "trigger":
                triggers += 1
            else:
                sample.append(message)
            if SAMPLE_MESSAGES in (len(sample), triggers):
                break
        return sample, fault

    def _read(self) -> Iterator[Events]:
        """A recording has one time line, so a clock that began again is made to run on from the old one."""
        shift_us = newest_us = restarts = shifted_restarts = 0
        for events, restarted in self._batches():
            restarts += restarted
            if not len(events):
                continue
            if shifted_restarts < restarts:
                shift_us, shifted_restarts = max(shift_us, newest_us + 1 - events["t"].item(0)), restarts
            if shift_us:
                events["t"] += shift_us
            newest_us = events["t"].item(-1)
            yield events
        if restarts:
            self._notice(f"restarts of the stream, after which time is made to run on: {restarts:,}")

    def _batches(self) -> Iterator[Batch]:
        kind = self._bag.topics[str(self.topic)]
        stream = MessageStream((self.width, self.height))
        unreadable, fault = 0, ""
        for raw in self._bag.messages({kind.name}):
            self.progress = self._bag.progress
            try:
                batch = stream.push(PARSERS[kind.type](raw.data, kind.ros1))
            except InputError as error:
                unreadable, fault = unreadable + 1, fault or str(error)
                continue
            if batch:
                yield batch
        if batch := stream.flush():
            yield batch
        self._off_sensor_events = stream.faults.off_sensor_events
        for count, text in (
            (unreadable, f"unreadable messages left out (the first: {fault})"),
            (stream.lost_packets, "packets missing from the sequence"),
            (stream.dropped_packets, "repeated, late or corrupt packets left out"),
            (stream.faults.mistimed_events, "events with impossible times left out"),
            (stream.unknown_words, "words of no known type skipped"),
        ):
            if count:
                self._notice(f"{text}: {count:,}")
