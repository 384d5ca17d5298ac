"""One topic's messages to events, through lost, late and corrupt packets and restarts of the driver."""

from typing import NamedTuple

import numpy as np
from numba import from_dtype, types

from sftrack_ros.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.events.codecs import check_encoding, make_decoder
from sftrack_ros.events.codecs.decoder import Decoder
from sftrack_ros.events.limits import Size, check_size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.sequence import NEAR_US, Doubtful, Order, Sequence

LEAP_US = NEAR_US  # a larger step in time, beyond what the stamps explain, is believed only once it is borne out
PAUSE_NS = 4_000_000_000  # drivers send nothing while nobody listens, so a pause can hide a wrap without a gap in seq
NOISE_SHARE = 0.2  # of a payload's words, unknown or off the sensor


class Batch(NamedTuple):
    events: Events  # a new array, which the caller may keep
    restarted: bool  # these events do not continue the earlier ones: time began again, or the sensor changed


class _Mark(NamedTuple):
    """Where a packet ended, on the sensor's clock and on the host's."""

    time_us: int
    stamp_ns: int

    def expected_us(self, message: Message) -> int:
        return self.time_us + max(0, message.stamp_ns - self.stamp_ns) // 1000


class _Packet(NamedTuple):
    events: Events
    first_us: int
    end: _Mark
    is_noise: bool

    def follows(self, mark: _Mark, message: Message) -> bool:
        if message.seq is None and self.first_us < mark.time_us >= self.end.time_us:  # only time shows it to be late
            return False
        return mark.time_us - LEAP_US <= self.end.time_us <= mark.expected_us(message) + LEAP_US


class MessageStream:
    """Decodes messages in the order of their arrival. `size` overrides the size that they state."""

    def __init__(self, size: Size | None = None) -> None:
        self.width, self.height = size or (0, 0)
        self.dropped_packets = 0  # repeated, late or corrupt; a packet counts while it is held back, too
        self.unknown_words = 0
        self.off_sensor_events = 0
        self._size_is_fixed = size is not None
        self._resized: Message | None = None
        self._sequence = Sequence()
        self._decoder: Decoder | None = None
        self._encoding = ""
        self._stamp_ns = 0
        self._mark: _Mark | None = None
        self._doubtful: Doubtful[_Packet] | None = None
        self._after_gap = self._restarted = False

    @property
    def lost_packets(self) -> int:
        return self._sequence.lost_packets

    def push(self, message: Message) -> Batch | None:
        """Return the message's events, or None if it is dropped or held back. The stream outlives an InputError."""
        parts = [events for each in self._admit(message) for events in self._follow_time(each)]
        if not parts:
            return None
        restarted, self._restarted = self._restarted, False
        return Batch(parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=EVENT), restarted)

    def skip(self, message: Message) -> None:
        """Shed a message without decoding it. It does not count as lost."""
        self._after_gap |= bool(self._admit(message))

    def flush(self) -> Batch | None:
        """At the end of a recording, give up a last packet that leapt ahead and that nothing can now bear out."""
        if self._doubtful is None or self._mark is None:
            return None
        packet, self._doubtful = self._doubtful.run[-1], None
        if packet.is_noise or packet.first_us < self._mark.time_us:
            return None
        self.dropped_packets -= 1
        return Batch(packet.events, restarted=False)

    def _admit(self, message: Message) -> list[Message]:
        """Return the messages that are now due, going by their size and their `seq`."""
        check_encoding(message.encoding)
        if not self._size_is_fixed and (message.width, message.height) != (self.width, self.height):
            return self._resize(message)
        if not self.width:
            check_size(message.width, message.height)
        self._resized = None
        order, messages = self._sequence.place(message)
        self.dropped_packets += 1 - len(messages)
        if order is Order.RESTART:
            self._restart()
        elif order is Order.AFTER_GAP:
            self._after_gap = True
        return messages

    def _resize(self, message: Message) -> list[Message]:
        size = check_size(message.width, message.height)
        messages = [message]
        if self.width:
            earlier, self._resized = self._resized, message
            if earlier is None or (earlier.width, earlier.height) != size:
                self.dropped_packets += 1
                return []
            self.dropped_packets -= 1
            messages.insert(0, earlier)
            self._restart()
        (self.width, self.height), self._resized = size, None
        self._sequence.forget()
        self._sequence.place(message)
        return messages

    def _restart(self) -> None:
        self._decoder = self._mark = self._doubtful = None
        self._restarted = True

    def _follow_time(self, message: Message) -> list[Events]:
        """Return the events that are now due, going by their times."""
        if self._decoder is None or message.encoding != self._encoding:
            self._decoder, self._encoding = self._new_decoder(message), message.encoding
        elif self._after_gap or message.stamp_ns - self._stamp_ns > PAUSE_NS:
            self._decoder.resync(self._mark and self._mark.expected_us(message))
        self._stamp_ns, self._after_gap = message.stamp_ns, False
        packet = self._decode(self._decoder, message)
        mark = self._mark
        if not len(packet.events):
            self._after_gap = packet.is_noise
            return [packet.events]
        if mark is None:
            is_sound = not packet.is_noise or packet.follows(_Mark(packet.first_us, message.stamp_ns), message)
            return self._release([packet]) if is_sound else self._doubt(packet, message)
        if packet.follows(mark, message):
            held = self._doubtful.run if self._doubtful else ()  # one that leapt ahead may have been right after all
            fitting = [each for each in held if mark.time_us < each.end.time_us <= packet.first_us]
            return self._release([*fitting, packet])
        if self._doubtful:  # a corrupt packet may have left the decoder's clock wrong
            decoder = self._new_decoder(message)
            events = decoder.decode(message.payload, message.time_base)
            if len(events) and (retry := _packet_of(events, message, packet.is_noise)).follows(mark, message):
                self._decoder = decoder
                return self._release([retry])
        return self._doubt(packet, message)

    def _new_decoder(self, message: Message) -> Decoder:
        decoder = make_decoder(message.encoding, self.width, self.height)
        decoder.resync(self._mark and self._mark.expected_us(message))
        return decoder

    def _decode(self, decoder: Decoder, message: Message) -> _Packet:
        decoder.unknown_words = decoder.off_sensor_events = 0
        try:
            events = decoder.decode(message.payload, message.time_base)
        except InputError:
            self._after_gap = True
            raise
        self.unknown_words += decoder.unknown_words
        self.off_sensor_events += decoder.off_sensor_events
        faults = decoder.unknown_words + decoder.off_sensor_events
        return _packet_of(events, message, faults > NOISE_SHARE * max(len(events), len(message.payload) // 2))

    def _doubt(self, packet: _Packet, message: Message) -> list[Events]:
        doubtful = self._doubtful = self._doubtful or Doubtful()
        previous = doubtful.run[-1] if doubtful.run else packet
        step_us = packet.end.time_us - previous.end.time_us
        leap_us = previous.end.time_us - self._mark.time_us if self._mark else 0
        is_clean = not (packet.is_noise or previous.is_noise)
        # Without stamps, each packet of a sparse stream leaps ahead of the one before.
        follows = step_us > 0 and ((is_clean and leap_us > 0) or packet.follows(previous.end, message))
        doubtful.add(packet, packet.events.nbytes, follows, step_us)
        self.dropped_packets += 1
        if doubtful.has_lasted or (follows and is_clean and abs(leap_us) > LEAP_US):
            self.dropped_packets -= 1
            self._restarted |= self._mark is not None and leap_us <= 0
            return self._release(doubtful.run)
        return []

    def _release(self, packets: list[_Packet]) -> list[Events]:
        self.dropped_packets -= len(packets) - 1
        self._mark, self._doubtful = packets[-1].end, None
        return [packet.events for packet in packets]


@kernel(types.UniTuple(types.int64, 3)(from_dtype(EVENT)[::1], types.int64))
def _drop_spikes(events: Events, margin_us: int) -> tuple[int, int, int]:
    """Remove events far outside the times at a packet's ends, as a bit error makes. Return count, first and last."""
    first, last = events[0]["t"], events[-1]["t"]
    low, high = min(first, last) - margin_us, max(first, last) + margin_us
    kept = 0
    for index in range(len(events)):
        if low <= events[index]["t"] <= high:
            if kept != index:
                events[kept] = events[index]
            kept += 1
    return kept, first, last


def _packet_of(events: Events, message: Message, is_noise: bool) -> _Packet:
    count, first_us, last_us = _drop_spikes(events, LEAP_US) if len(events) else (0, 0, 0)
    return _Packet(
        events if count == len(events) else events[:count], first_us, _Mark(last_us, message.stamp_ns), is_noise
    )
