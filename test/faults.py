"""A simulated camera whose every field can be bent, and the faults that real streams have. For tests and the soak."""

import time
from functools import cache

import numpy as np
import samples
from orbit import SIDE, Orbit
from rig import pack_packet

from sftrack_ros.events.array import join_events, make_events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.events.codecs.evt3_words import WRAP_US

PACKET_MS = 4
HOUR_US = 3600 * 10**6

orbit = cache(Orbit)


class Camera:
    def __init__(self, rig, encoding="evt3", origin_us=0, speed=2, size=(SIDE, SIDE)):
        self.rig, self.encoding, self.origin_us, self.speed = rig, encoding, origin_us, speed
        self.ms, self.seq, self.size = 0, 1000, size
        self.stamp = time.time_ns  # gives the header's stamp
        self.alter = lambda events: events
        self.newest_us = 0

    def packet(self, ms=PACKET_MS):
        events = orbit().events(self.ms, self.ms + ms) if ms else orbit().events(0, 1)[:0]
        events["t"] += self.origin_us
        events = self.alter(events)
        self.ms, self.seq = self.ms + ms, self.seq + 1
        self.newest_us = events["t"].item(-1) if len(events) else self.newest_us
        if self.encoding == "array":
            return samples.array(events, self.stamp(), self.size)
        if self.encoding == "evt3" or not len(events):
            payload, time_base = Evt3Encoder().encode(events), 0
        else:
            payload, time_base = samples.payload_of(events, self.encoding)
        fields = {"encoding": self.encoding, "time_base": time_base, "stamp_ns": self.stamp()}
        return pack_packet(payload, self.seq, self.size, **fields)

    def mend(self):
        """End the faults that last."""
        self.encoding, self.stamp, self.alter = "evt3", time.time_ns, lambda events: events

    def connect(self):
        self.rig.knock(lambda: self.packet(0))
        return self

    def send(self, *packets):
        for packet in packets:
            self.rig.publisher.publish(packet)
            self.rig.listen(time.perf_counter() + PACKET_MS / 1000 / self.speed)

    def play(self, ms):
        """Returns the answer to the last packet."""
        for _ in range(ms // PACKET_MS - 1):
            self.send(self.packet())
        seen = len(self.rig.replies)
        self.send(self.packet())
        self.rig.wait_until(
            lambda: len(self.rig.replies) > seen and (self.rig.replies[-1].t - self.newest_us) % WRAP_US == 0, 20
        )
        return self.rig.replies[-1]

    def follows(self, ms=200):
        """Whether the box is on the target after that much more of the stream."""
        return self.play(ms).overlap(self.ms) > 0.4


def lose_packets(camera):
    for _ in range(5):
        camera.packet()


def repeat_packets(camera):
    packets = [camera.packet() for _ in range(8)]
    camera.send(*packets, packets[-1], *packets[2:])


def reorder_packets(camera):
    packets = [camera.packet() for _ in range(6)]
    camera.send(*(packets[index] for index in (1, 0, 2, 5, 3, 4)))


def step_back(camera):
    camera.origin_us -= 7000


def leap_ahead(camera):
    camera.origin_us += 5_000_000 if camera.encoding == "evt3" else HOUR_US


def stray_from_the_future(camera):
    camera.origin_us += 5_000_000
    camera.send(camera.packet())
    camera.origin_us -= 5_000_000


def stray_from_the_past(camera):
    camera.origin_us -= 900_000
    camera.send(camera.packet())
    camera.origin_us += 900_000


def stray_seq(camera):
    camera.seq += 10**12
    camera.send(camera.packet())
    camera.seq -= 10**12


def stray_size(camera):
    for size in ((640, 480), (0, 0), (2**32 - 1, 2**32 - 1), camera.size):
        camera.size = size
        camera.send(camera.packet())


def random_payloads(camera):
    rng = np.random.default_rng(1)
    for length in (1, 7, 64, 1001, 4096, 50_000):
        camera.seq += 1
        camera.send(pack_packet(rng.bytes(length), camera.seq, camera.size, encoding=camera.encoding))


def cut_messages(camera):
    packet = camera.packet()
    camera.send(packet[:12], packet[:40], packet[:-100])


def add_events(camera, make):
    def alter(events):
        both = join_events([events, make(events["t"][0])])
        return both[np.argsort(both["t"], kind="stable")]

    camera.alter = alter


def hot_pixels(camera):
    x, y = np.tile(np.random.default_rng(2).integers(SIDE, size=(2, 12)), 40)
    add_events(camera, lambda t: make_events(t + np.arange(len(x)) * 8, x, y, 1))


def flicker(camera):
    y, x = np.indices((24, 24)).reshape(2, -1) + (SIDE - 24) // 2
    add_events(camera, lambda t: make_events(t + np.arange(len(x)) * 5, x, y, camera.ms // 4 % 2))


def fall_silent(camera):
    camera.rig.listen(time.perf_counter() + 0.2)
    camera.origin_us += 200_000


def change_the_encoding(camera):
    camera.encoding = "libcaer_cmp"


def loop_the_bag(camera):
    """Seq, time and the recorded stamps all fall back."""
    began_ns = time.time_ns() - 2 * 10**9
    camera.ms, camera.seq, camera.stamp = 0, camera.seq - 60, lambda: began_ns + camera.ms * 10**6


def restart_the_driver(camera):
    camera.ms, camera.seq, camera.origin_us = 0, 0, 0


def reset_the_sensor_clock(camera):
    camera.ms, camera.origin_us = 0, 0


def change_the_sensor(camera):
    camera.origin_us += camera.ms * 1000
    camera.ms, camera.size = 0, (346, 260) if camera.size == (SIDE, SIDE) else (SIDE, SIDE)


# Those that the target survives, for either message type and for EventPacket alone; then those that restart the stream.
ARRAY_FAULTS = [lose_packets, repeat_packets, reorder_packets, step_back, leap_ahead, fall_silent]
ARRAY_FAULTS += [stray_from_the_future, stray_from_the_past, stray_size, cut_messages]
FAULTS = [*ARRAY_FAULTS, stray_seq, random_payloads, hot_pixels, flicker, change_the_encoding]
RESTARTS = [loop_the_bag, restart_the_driver, reset_the_sensor_clock, change_the_sensor]
