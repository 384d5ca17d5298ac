"""A recording as the packets that a camera would have sent."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from typing import NamedTuple

import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events, plain
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder

MAX_PACKET_EVENTS = 1_000_000
LONGEST_SILENCE_US = 15_000_000  # a longer one is a leap of the clock, which would take as long to play
BATCH_US = 50_000
BATCHES_AHEAD = 20

log = logging.getLogger(__name__)


class Packet(NamedTuple):
    end_us: int  # since the recording's first event, as are the times in the payload
    newest_us: int | None  # its last event
    payload: bytes  # EVT3
    after_leap: bool


def cut_packets(chunks: Iterable[Events], period_us: int, first_end_us: int = 0) -> Iterator[Packet]:
    """A packet for each period, with or without events. Events before the first period are left out."""
    encoder = Evt3Encoder()
    end_us, after_leap = first_end_us, False
    parts: list[Events] = []

    def close() -> Packet:
        newest_us = parts[-1]["t"].item(-1) if parts else None
        payload = b"".join(map(encoder.encode, parts))
        parts.clear()
        return Packet(end_us, newest_us, payload, after_leap)

    for events in _since(chunks, first_end_us - period_us):
        times = np.maximum.accumulate(events["t"])
        at = 0
        while at < len(events):
            room = MAX_PACKET_EVENTS - sum(map(len, parts))
            until = min(max(int(times.searchsorted(end_us, "right")), at), at + room)
            if until > at:
                parts.append(events[at:until])
            at = until
            if at < len(events):
                yield close()
                silence_us = times.item(at) - end_us
                after_leap = silence_us > LONGEST_SILENCE_US
                if after_leap:
                    log.warning("skipping %g s without events, from %g s on", silence_us / 1e6, end_us / 1e6)
                    end_us += silence_us + -silence_us % period_us
                elif silence_us > 0:
                    end_us += period_us
    if not parts:
        raise InputError("the recording has no events to play")
    yield close()


def read_ahead(packets: Iterator[Packet], period_us: int) -> Iterator[Packet]:
    """Keep about a second of packets ready on a thread, so that reading the file does not upset their pace."""
    count = -(-BATCH_US // period_us)
    pool = ThreadPoolExecutor(1)
    try:
        batches = deque(pool.submit(list, islice(packets, count)) for _ in range(BATCHES_AHEAD))
        wait(batches)
        while batch := batches.popleft().result():
            batches.append(pool.submit(list, islice(packets, count)))
            yield from batch
    finally:
        pool.shutdown(cancel_futures=True)


def _since(chunks: Iterable[Events], after_us: int) -> Iterator[Events]:
    """The events from the first one later than `after_us` on, timed from the recording's first event."""
    origin_us, begun = None, False
    for chunk in chunks:
        origin_us = chunk["t"].item(0) if origin_us is None else origin_us
        events: Events = plain(chunk).copy().view(EVENT)
        events["t"] -= origin_us
        if not begun:
            events = events[np.maximum.accumulate(events["t"]) > after_us]
            begun = len(events) > 0
        yield events
