"""Packets in order to events whose times can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

from numba import from_dtype, types

from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.events.codecs.decoder import Decoder
from sftrack_ros.events.limits import Size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.sequence import NEAR_US, Doubtful

LEAP_US = NEAR_US  # a larger step in time, beyond what the stamps explain, is believed only once it is borne out
PAUSE_NS = 4_000_000_000  # drivers send nothing while nobody listens, so a pause can hide a wrap without a gap in seq
# Random bytes are told from a camera's odd words by how much of a payload is wrong.
NOISE_MIN_WORDS = 16
NOISE_UNKNOWN_SHARE = 0.2
NOISE_OFF_SENSOR_RATIO = 20


@dataclass
class Faults:
    dropped_packets: int = 0  # repeated, late or corrupt; a packet counts while it is held back, too
    unknown_words: int = 0
    off_sensor_events: int = 0
    mistimed_events: int = 0


class _Mark(NamedTuple):
    """Where a packet ended, on the sensor's clock and on the host's."""

    time_us: int
    stamp_ns: int

    def expected_us(self, stamp_ns: int) -> int:
        return self.time_us + max(0, stamp_ns - self.stamp_ns) // 1000


class _Packet(NamedTuple):
    events: Events
    first_us: int
    end: _Mark
    is_numbered: bool
    is_noise: bool

    def follows(self, mark: _Mark) -> bool:
        if not self.is_numbered and self.first_us < mark.time_us >= self.end.time_us:  # only time shows it to be late
            return False
        return mark.time_us - LEAP_US <= self.end.time_us <= mark.expected_us(self.end.stamp_ns) + LEAP_US


class Timeline:
    """Decodes one run of a sensor's clock. A packet out of line waits until the next ones show what it was."""

    def __init__(self, size: Size, faults: Faults) -> None:
        self.after_gap = False  # packets were lost or shed before the next one
        self.fell_back = False  # time fell and stayed there; the caller clears it
        self._size = size
        self._faults = faults
        self._decoder: Decoder | None = None
        self._encoding = ""
        self._stamp_ns = 0
        self._mark: _Mark | None = None
        self._doubtful: Doubtful[_Packet] | None = None

    def push(self, message: Message) -> list[Events]:
        """Return the events that are now due, packet by packet."""
        if self._decoder is None or message.encoding != self._encoding:
            self._decoder, self._encoding = self._new_decoder(message), message.encoding
        elif self.after_gap or message.stamp_ns - self._stamp_ns > PAUSE_NS:
            self._decoder.resync(self._mark and self._mark.expected_us(message.stamp_ns))
        self._stamp_ns, self.after_gap = message.stamp_ns, False
        packet, mark = self._decode(self._decoder, message, self._faults), self._mark
        if packet.is_noise and mark is None:
            self._decoder = None  # its clock is now arbitrary, and there is nothing to set it by
        if not len(packet.events):
            self.after_gap = packet.is_noise
            self._faults.dropped_packets += packet.is_noise
            return [] if packet.is_noise else [packet.events]
        if mark is None:
            return self._doubt(packet) if packet.is_noise else self._release([packet])
        if not packet.follows(mark) and self._doubtful:  # a corrupt packet may have left the decoder's clock wrong
            decoder = self._new_decoder(message)
            retry = self._decode(decoder, message, Faults())
            if len(retry.events) and retry.follows(mark):
                self._decoder, packet = decoder, retry
        if not packet.follows(mark):
            return self._doubt(packet)
        held = self._doubtful.run if self._doubtful else ()  # one that leapt ahead may have been right after all
        fitting = [each for each in held if not each.is_noise and mark.time_us < each.end.time_us <= packet.first_us]
        return self._release([*fitting, packet], mark.time_us)

    def flush(self) -> list[Events]:
        """Give up a last packet that leapt ahead, when no other will come to bear it out."""
        if self._doubtful is None or self._mark is None:
            return []
        packet = self._doubtful.run[-1]
        if packet.is_noise or packet.first_us < self._mark.time_us:
            return []
        self._faults.dropped_packets -= 1
        return self._release([packet])

    def _new_decoder(self, message: Message) -> Decoder:
        decoder = make_decoder(message.encoding, *self._size)
        decoder.resync(self._mark and self._mark.expected_us(message.stamp_ns))
        return decoder

    def _decode(self, decoder: Decoder, message: Message, faults: Faults) -> _Packet:
        decoder.unknown_words = decoder.off_sensor_events = 0
        try:
            events = decoder.decode(message.payload, message.time_base)
        except InputError:
            self.after_gap = True
            raise
        faults.unknown_words += decoder.unknown_words
        faults.off_sensor_events += decoder.off_sensor_events
        words = len(message.payload) // decoder.word.itemsize
        is_noise = words >= NOISE_MIN_WORDS and (
            decoder.unknown_words > NOISE_UNKNOWN_SHARE * words
            or decoder.off_sensor_events > NOISE_OFF_SENSOR_RATIO * max(1, len(events))
        )
        times = events["t"]
        first_us, last_us = (times.item(0), times.item(-1)) if len(times) else (0, 0)
        return _Packet(events, first_us, _Mark(last_us, message.stamp_ns), message.seq is not None, is_noise)

    def _doubt(self, packet: _Packet) -> list[Events]:
        doubtful = self._doubtful = self._doubtful or Doubtful()
        previous = doubtful.run[-1] if doubtful.run else packet
        step_us = packet.end.time_us - previous.end.time_us
        leap_us = previous.end.time_us - self._mark.time_us if self._mark else 0
        is_clean = not (packet.is_noise or previous.is_noise)
        # Without stamps, each packet of a sparse stream leaps ahead of the one before.
        follows = step_us > 0 and ((is_clean and leap_us > 0) or packet.follows(previous.end))
        doubtful.add(packet, packet.events.nbytes, follows, step_us)
        if not doubtful.has_lasted and not (follows and is_clean and abs(leap_us) > LEAP_US):
            self._faults.dropped_packets += 1
            return []
        self.fell_back |= self._mark is not None and leap_us <= 0
        return self._release(doubtful.run)

    def _release(self, packets: list[_Packet], since_us: int | None = None) -> list[Events]:
        self._faults.dropped_packets -= len(packets) - 1
        self._mark, self._doubtful = packets[-1].end, None
        parts = []
        for events, first_us, (last_us, _), _, _ in packets:
            earliest_us = min(first_us if since_us is None else since_us, last_us)
            kept = _keep_between(events, earliest_us - LEAP_US, last_us + LEAP_US)
            self._faults.mistimed_events += len(events) - kept
            parts.append(events if kept == len(events) else events[:kept])
        return parts


@kernel(types.int64(from_dtype(EVENT)[::1], types.int64, types.int64))
def _keep_between(events: Events, earliest_us: int, latest_us: int) -> int:
    """Move the events within these times to the front. A bit error in a time word puts a few far outside."""
    kept = 0
    for index in range(len(events)):
        if earliest_us <= events[index]["t"] <= latest_us:
            if kept != index:
                events[kept] = events[index]
            kept += 1
    return kept
