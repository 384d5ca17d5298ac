"""One topic's messages to events, through lost, late and corrupt packets and restarts of the driver."""

from typing import NamedTuple

from sftrack_ros.events import codecs
from sftrack_ros.events.array import Events, join_events
from sftrack_ros.events.limits import Size, check_size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.sequence import Order, Sequence
from sftrack_ros.events.timeline import Faults, Timeline


class Batch(NamedTuple):
    events: Events  # a new array, which the caller may keep
    restarted: bool  # these events do not continue the earlier ones: time began again, or the sensor changed


class MessageStream:
    """Decodes messages in the order of their arrival. `size` overrides the size that they state."""

    def __init__(self, size: Size | None = None) -> None:
        self.width, self.height = size or (0, 0)
        self.faults = Faults()
        self._size_is_fixed = size is not None
        self._resized: Message | None = None
        self._sequence = Sequence()
        self._timeline = Timeline((self.width, self.height), self.faults)
        self._restarted = False

    @property
    def lost_packets(self) -> int:
        return self._sequence.lost_packets

    @property
    def dropped_packets(self) -> int:
        return self.faults.dropped_packets

    @property
    def unknown_words(self) -> int:
        return self.faults.unknown_words

    def push(self, message: Message) -> Batch | None:
        """Return the message's events, or None if it is dropped or held back. The stream outlives an InputError."""
        return self._batch([events for each in self._admit(message) for events in self._timeline.push(each)])

    def skip(self, message: Message) -> None:
        """Shed a message without decoding it. It does not count as lost."""
        if self._admit(message):
            self._timeline.after_gap = True

    def flush(self) -> Batch | None:
        """Return what is still held back and sound, at the end of a recording."""
        return self._batch(self._timeline.flush())

    def _batch(self, parts: list[Events]) -> Batch | None:
        if not parts:
            return None
        restarted = self._restarted or self._timeline.fell_back
        self._restarted = self._timeline.fell_back = False
        return Batch(join_events(parts), restarted)

    def _admit(self, message: Message) -> list[Message]:
        """Return the messages that are now due, going by their size and their `seq`."""
        codecs.check_encoding(message.encoding)
        if not self.width or not (self._size_is_fixed or (message.width, message.height) == (self.width, self.height)):
            messages = self._resize(message)
        else:
            self._resized = None
            order, messages = self._sequence.place(message)
            if order is Order.RESTART:
                self._begin(restarted=True)
            elif order is Order.AFTER_GAP:
                self._timeline.after_gap = True
        self.faults.dropped_packets += 1 - len(messages)
        return messages

    def _resize(self, message: Message) -> list[Message]:
        """The first size is believed at once, and another one when two packets in a row state it."""
        size = check_size(message.width, message.height)
        earlier, self._resized = self._resized, message
        if self.width and (earlier is None or (earlier.width, earlier.height) != size):
            return []
        restarted = bool(self.width)
        (self.width, self.height), self._resized = size, None
        self._begin(restarted)
        self._sequence.forget()
        self._sequence.place(message)
        return [earlier, message] if earlier else [message]

    def _begin(self, restarted: bool) -> None:
        self._timeline, self._restarted = Timeline((self.width, self.height), self.faults), restarted


def warm_up() -> None:
    """Run everything once, so that a first packet is as fast as the rest."""
    codecs.warm_up()
    stream, one_event = MessageStream(), bytes.fromhex("0080 0060 0000 0020")
    for seq in range(3):
        stream.push(Message(0, "", 1, 1, seq, 0, "evt3", memoryview(one_event)))
