"""One topic's messages to events, through lost, late and corrupt packets and restarts of the driver."""

from typing import NamedTuple

import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.events.codecs.decoder import Decoder
from sftrack_ros.events.limits import Size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.sequence import NEAR_PATIENCE, Order, Sequence

LEAP_US = 100_000  # a larger step in time is believed only once the next packet bears it out
PAUSE_NS = 4_000_000_000  # drivers send nothing while nobody listens, so a pause can hide a wrap without a gap in seq
NOISE_SHARE = 0.2  # of a payload's words, unknown or off the sensor


class Batch(NamedTuple):
    events: Events
    restarted: bool  # these events do not continue the earlier ones: time began again, or the sensor changed


class MessageStream:
    """Decodes messages in the order of their arrival. `size` overrides the size that they state."""

    def __init__(self, size: Size | None = None) -> None:
        self.dropped_packets = 0  # repeated, late or corrupt; a packet counts while it is held back, too
        self.unknown_words = 0
        self.off_sensor_events = 0
        self._size = size
        self._sequence = Sequence()
        self._decoder: Decoder | None = None
        self._layout = ("", 0, 0)
        self._stamp_ns = 0
        self._newest: tuple[int, int] | None = None  # the last event passed on, in µs, and its packet's stamp
        self._held: list[Events] = []
        self._restarted = False

    @property
    def lost_packets(self) -> int:
        return self._sequence.lost_packets

    def push(self, message: Message) -> Batch | None:
        """Return the message's events, or None if it is dropped or held back. The stream outlives an InputError."""
        layout = (message.encoding, *(self._size or (message.width, message.height)))
        if layout != self._layout:
            self._switch(layout, message)
        order, messages = self._sequence.place(message)
        if order is Order.BEHIND:
            self.dropped_packets += 1
            return None
        if order is Order.RESTART:
            self.dropped_packets -= len(messages) - 1
            self._restart()
            self._decoder = make_decoder(*layout)
            parts = [self._decode(self._decoder, each)[0] for each in messages if each.encoding == message.encoding]
            return self._release(np.concatenate(parts, dtype=parts[0].dtype), message)
        assert self._decoder is not None
        if order is Order.AFTER_GAP or message.stamp_ns - self._stamp_ns > PAUSE_NS:
            self._decoder.resync(self._expected_us(message))
        self._stamp_ns = message.stamp_ns
        return self._check_time(self._decoder, message)

    def flush(self) -> Batch | None:
        """At the end of a recording, give up a last packet that leapt ahead and that nothing can now bear out."""
        if not self._held or self._newest is None or _newest_us(self._held[-1]) < self._newest[0]:
            return None
        self.dropped_packets -= 1
        return Batch(self._held.pop(), restarted=False)

    def _switch(self, layout: tuple[str, int, int], message: Message) -> None:
        decoder = make_decoder(*layout)
        if self._decoder is not None and layout[1:] != self._layout[1:]:
            self._restart()
            self._sequence.forget()
        decoder.resync(self._expected_us(message))
        self._decoder, self._layout, self._stamp_ns = decoder, layout, message.stamp_ns

    def _restart(self) -> None:
        self._newest, self._held, self._restarted = None, [], True

    def _expected_us(self, message: Message) -> int | None:
        if self._newest is None:
            return None
        time_us, stamp_ns = self._newest
        return time_us + max(0, message.stamp_ns - stamp_ns) // 1000

    def _decode(self, decoder: Decoder, message: Message) -> tuple[Events, bool]:
        """Return the events, and whether the payload looks like noise."""
        decoder.unknown_words = decoder.off_sensor_events = 0
        try:
            events = decoder.decode(message.payload, message.time_base)
        except InputError:
            decoder.resync(self._expected_us(message))
            raise
        self.unknown_words += decoder.unknown_words
        self.off_sensor_events += decoder.off_sensor_events
        faults = decoder.unknown_words + decoder.off_sensor_events
        return events, faults * decoder.word.itemsize > NOISE_SHARE * len(message.payload)

    def _check_time(self, decoder: Decoder, message: Message) -> Batch | None:
        if self._held and self._resume(message):
            assert self._decoder is not None
            decoder = self._decoder
        events, noisy = self._decode(decoder, message)
        if not len(events):
            if noisy:
                decoder.resync(self._expected_us(message))
            return self._release(events, message)
        if self._is_in_line(events, message):
            self._held.clear()
            return self._release(events, message)
        self.dropped_packets += 1
        if noisy:
            decoder.resync(self._expected_us(message))
            return None
        return self._hold(events, message)

    def _resume(self, message: Message) -> bool:
        """A packet that leapt may have left the decoder's clock wrong. Replace it if a new one finds the old line."""
        decoder = make_decoder(*self._layout)
        decoder.resync(self._expected_us(message))
        events = decoder.decode(message.payload, message.time_base)
        if not len(events) or not self._is_in_line(events, message):
            return False
        decoder.resync(self._expected_us(message))
        self._decoder = decoder
        return True

    def _is_in_line(self, events: Events, message: Message) -> bool:
        if self._newest is None:
            return True
        times, last_us = events["t"], self._newest[0]
        first_us, newest_us = times.item(0), times.item(-1)
        if message.seq is None and first_us < last_us and newest_us <= last_us:  # only time shows it to be late
            return False
        return last_us - LEAP_US <= newest_us <= last_us + LEAP_US + max(0, message.stamp_ns - self._newest[1]) // 1000

    def _hold(self, events: Events, message: Message) -> Batch | None:
        assert self._newest is not None
        if self._held and _newest_us(events) <= _newest_us(self._held[-1]):
            self._held.clear()
        self._held.append(events)
        step_us = _newest_us(self._held[0]) - self._newest[0]
        if len(self._held) < (NEAR_PATIENCE if -LEAP_US <= step_us <= 0 else 2):
            return None
        held, self._held = self._held, []
        self.dropped_packets -= len(held)
        self._restarted |= step_us <= 0
        return self._release(np.concatenate(held, dtype=events.dtype), message)

    def _release(self, events: Events, message: Message) -> Batch:
        if len(events):
            self._newest = (_newest_us(events), message.stamp_ns)
        restarted, self._restarted = self._restarted, False
        return Batch(events, restarted)


def _newest_us(events: Events) -> int:
    return events["t"].item(-1)
