"""An endless simulated stream with a known target: a patterned disc that circles, filmed once and repeated."""

import numpy as np

from sftrack_ros.events.array import EVENT, Events, join_events, plain
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.events.codecs.evt3_words import TIME_HIGH
from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import Actor, Sprite, poses
from sftrack_ros.simulation.camera import Sensor
from sftrack_ros.simulation.stage import Scene, film

LAP_MS = 512  # a whole number of EVT3's TIME_HIGH steps, so a lap's words serve every lap
SIDE = 160  # of the tile, at the sensor's top left, that the target stays in
RADIUS, TARGET = 44, 36
LEAD_IN_MS = 16


def box_at(ms):
    angle = 2 * np.pi * np.asarray(ms) / LAP_MS
    corner = (SIDE - TARGET) / 2
    return corner + RADIUS * np.cos(angle), corner + RADIUS * np.sin(angle), TARGET, TARGET


FIRST_BOX = [float(value) for value in box_at(0)]


class Orbit:
    """With a `rate` in events a second, the camera sweeps over texture, which fills the sensor to that rate.

    Without one, there may be more `discs`, each in a tile of its own and at another point of its lap.
    """

    def __init__(self, width=SIDE, height=SIDE, rate=0.0, discs=1):
        self.width, self.height = width, height
        self._discs = [
            (n % (width // SIDE) * SIDE, n // (width // SIDE) * SIDE, n * LAP_MS // discs) for n in range(discs)
        ]
        tile, ground = _film(bool(rate), 1.0), _film(True, 0.0) if rate else None
        places = np.array([(x, y) for y in range(0, height - 1, SIDE) for x in range(0, width - 1, SIDE)][1:])
        if ground:
            copies = max(0.0, rate * LAP_MS / 1000 - sum(map(len, tile))) / sum(map(len, ground))
            copies *= (len(places) + 1) * SIDE**2 / (width * height)  # some tiles hang over the edge
        self._payloads, self._events, count = [], [], 0
        for ms, events in enumerate(tile):
            if ground:
                events = self._filled(events, ground[ms], places, copies)
            else:
                events = self._repeated(tile, ms) if discs > 1 else events
                self._events.append(events)
            words = np.frombuffer(Evt3Encoder().encode(events), "<u2").copy()
            places_of_highs = np.flatnonzero(words >> 12 == TIME_HIGH)
            self._payloads.append((words, places_of_highs, words[places_of_highs].astype(int), int(events["t"][-1])))
            count += len(events)
        self.rate = count / LAP_MS * 1000

    def boxes_at(self, ms):
        return [np.add(box_at(ms + ahead_ms), (x, y, 0, 0)).tolist() for x, y, ahead_ms in self._discs]

    def evt3(self, start_ms, end_ms):
        """The payload for that span, and the time of its newest event in µs."""
        parts = []
        for ms in range(start_ms, end_ms):
            lap, phase = divmod(ms, LAP_MS)
            words, places, highs, newest_us = self._payloads[phase]
            words[places] = TIME_HIGH << 12 | (highs + lap * (LAP_MS * 1000 >> 12)) & 0xFFF
            parts.append(words)
        return b"".join(parts), newest_us + lap * LAP_MS * 1000

    def events(self, start_ms, end_ms) -> Events:
        parts = [self._events[ms % LAP_MS].copy() for ms in range(start_ms, end_ms)]
        for ms, part in enumerate(parts, start_ms):
            part["t"] += ms // LAP_MS * LAP_MS * 1000
        return join_events(parts)

    def _repeated(self, tile, ms):
        parts = []
        for x, y, ahead_ms in self._discs:
            parts.append(part := tile[phase := (ms + ahead_ms) % LAP_MS].copy())
            part["t"] += (ms - phase) * 1000
            part["x"] += x
            part["y"] += y
        return _as_read(join_events(parts))

    def _filled(self, tile, ground, places, copies):
        picks = np.arange(int(len(ground) * copies))
        extra = plain(ground)[(picks / copies).astype(int)].view(EVENT)
        place = places[picks % len(places)].astype(np.uint16)
        extra["x"] += place[:, 0]
        extra["y"] += place[:, 1]
        extra = plain(extra)[(extra["x"] < self.width) & (extra["y"] < self.height)].view(EVENT)
        return _as_read(join_events([tile, extra]))


def _as_read(events):
    """In a sensor's order: by time, and then by row."""
    order = np.argsort((events["t"] - events["t"].min()) << 12 | events["y"], kind="stable")
    return plain(events)[order].view(EVENT)


def _film(sweeping, opacity):
    """One lap's events, a millisecond at a time."""
    rng = np.random.default_rng(0)
    ends_ms = np.arange(-LEAD_IN_MS, LAP_MS) + 1
    x, y, *_ = box_at(ends_ms)
    sprite = Sprite(1.0 + 0.6 * textures.clutter(rng, 64), textures.silhouette(rng, 64, "disc"))
    target = Actor(sprite, poses(np.column_stack([x, y]) + TARGET / 2, TARGET, opacity=opacity))
    scene = Scene(SIDE, SIDE, 0.2 * textures.clutter(rng, 256), target, Sensor(noise=2e-4))
    if sweeping:
        angle = 2 * np.pi * ends_ms / LAP_MS
        scene.pan = 24 * np.column_stack([np.sin(angle), np.cos(angle)])
    footage = film(scene, rng)
    footage.events["t"] -= LEAD_IN_MS * 1000
    return np.split(footage.events, footage.ends[:-1])[LEAD_IN_MS:]
