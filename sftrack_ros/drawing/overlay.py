"""The one picture of the tracker at work, for the node, videos and reports."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State, Track
from sftrack_ros.drawing.colours import BACKGROUND, MUTED, OFF, ON, STATE_COLOURS, target_colour
from sftrack_ros.drawing.pen import Image, draw_box, draw_line, enlarge, text_width, write
from sftrack_ros.drawing.trails import TRAIL_POINTS, Trails
from sftrack_ros.events.array import EVENT, Events

MAX_EVENTS_SHOWN = 60_000
MAX_EVENT_AGE_US = 50_000
MAX_SPARSE_AGE_US = 500_000  # a quiet scene needs longer to show its shapes
BAR_HEIGHT = 1.8  # in units of its text's size

# Colours by polarity and age, newest first.
_FADE = np.linspace(1, 0.3, 8)[:, None]
EVENT_COLOURS = (np.array([OFF, ON])[:, None] * _FADE + np.array(BACKGROUND) * (1 - _FADE)).astype(np.uint8)


class Overlay:
    """Keeps the newest events and draws them with the targets. Its cost is bounded whatever the event rate."""

    def __init__(self, width: int, height: int, scale: int = 1) -> None:
        self.width, self.height, self.scale = width, height, scale
        self._ring = np.zeros(min(width * height // 8 + 1, MAX_EVENTS_SHOWN), EVENT)
        self._added = 0
        self._trails = Trails[Sequence[float]]()
        self.add(self._ring[:0])  # compiles now, not at the first packet
        self.draw_events()

    def add(self, events: Events) -> None:
        self._added = _keep_newest(self._ring, self._added, events)

    def draw_events(self, now_us: int | None = None) -> Image:
        """The events alone, faded by their age at `now_us`, which is by default the newest event's time."""
        image = np.empty((self.height, self.width, 3), np.uint8)
        cv2.rectangle(image, (0, 0), (self.width, self.height), BACKGROUND, cv2.FILLED)
        added = self._added
        now_us = int(self._ring["t"][(added - 1) % len(self._ring)]) if now_us is None else now_us
        _paint(image, self._ring, added, now_us, EVENT_COLOURS)
        return enlarge(image, self.scale)

    def draw(self, tracks: Sequence[Track], latency_ms: float | None = None, note: str = "") -> Image:
        """Events and targets as a new bgr8 image, under the first one's state. Each call adds to the trails."""
        image = self.draw_events()
        tracks = [track for track in tracks if track.state != State.IDLE]
        self._trails.add({track.id: Rect.of(track.box)[:2] for track in tracks if track.state.has_target})
        for track in reversed(tracks):  # the main one on top
            self._draw_trail(image, track)
            draw_target(image, track, np.multiply(track.box, self.scale))
        facts = [] if latency_ms is None else [f"{latency_ms:.2f} ms"]
        if tracks:
            more = [f"{len(tracks)} targets"] * (len(tracks) > 1)
            facts += [f"id {tracks[0].id}", *more, f"score {tracks[0].score:.2f}"]
        _draw_status(image, tracks[0].state if tracks else State.IDLE, facts, note)
        return image

    def _draw_trail(self, image: Image, track: Track) -> None:
        points = np.array(self._trails.of(track.id)) * self.scale
        for start in range(0, len(points) - 1, 5):
            strength = 1 - (len(points) - start) / (1.4 * TRAIL_POINTS)
            blue, green, red = (round(strength * channel) for channel in target_colour(track.id))
            draw_line(image, points[start : start + 6], (blue, green, red))


def draw_target(image: Image, track: Track, box: NDArray) -> None:
    """Its box, given in the image's pixels, in its own colour; beside it its id, class and any state but tracking."""
    colour = target_colour(track.id)
    draw_box(image, box, colour, solid=track.state.has_target)

    size, name = 0.8 * _text_size(image), f"{track.id} {track.class_id}".strip()
    state = "" if track.state == State.TRACKING else f" {track.state!s}"
    x = float(np.clip(box[0], 0, max(image.shape[1] - text_width(name + state, size), 0)))
    fits_above = box[1] > BAR_HEIGHT * _text_size(image) + 1.3 * size
    baseline = min(max(box[1] - 0.4 * size if fits_above else box[1] + box[3] + 1.1 * size, 0), image.shape[0])
    write(image, name, x, baseline, size, colour)
    write(image, state, x + text_width(name, size), baseline, size, STATE_COLOURS[track.state])


def legible_scale(width: int, height: int) -> int:
    """By how much to enlarge a small sensor's picture for people to look at."""
    return max(1, 720 // max(width, height))


def _text_size(image: Image) -> float:
    return min(max(image.shape[1] / 42, 10), 24)


def _draw_status(image: Image, state: State, facts: Sequence[str], note: str) -> None:
    width, size = image.shape[1], _text_size(image)
    bar = image[: round(BAR_HEIGHT * size)]
    bar >>= 2
    baseline = 1.25 * size
    write(bar, str(state).upper(), 0.6 * size, baseline, size, STATE_COLOURS[state])
    x = 1.6 * size + text_width("TRACKING", size)
    note_x = width - 0.6 * size - text_width(note, size)
    write(bar, note, note_x, baseline, size, MUTED)
    for fact in facts:
        room = text_width("0" * len(fact), size)  # keeps its place while the digits change
        if x + text_width(fact, size) <= note_x:
            write(bar, fact, x, baseline, size)
        x += room + 0.8 * size


@kernel
def _keep_newest(ring: Events, added: int, events: Events) -> int:
    at = added % len(ring)
    for i in range(max(0, len(events) - len(ring)), len(events)):
        ring[at] = events[i]
        at = at + 1 if at + 1 < len(ring) else 0
        added += 1
    return added


@kernel
def _paint(image: Image, ring: Events, added: int, now_us: int, colours: Image) -> None:
    first = max(0, added - len(ring))
    age_of_all = now_us - ring[first % len(ring)]["t"]
    age_of_few = now_us - ring[max(first, added - len(ring) // 12 - 1) % len(ring)]["t"]
    span_us = max(min(age_of_all, MAX_EVENT_AGE_US), min(age_of_few, MAX_SPARSE_AGE_US), 0) + 1
    for i in range(first, added):
        event = ring[i % len(ring)]
        age_us, x, y = now_us - event["t"], event["x"], event["y"]
        if 0 <= age_us < span_us and y < image.shape[0] and x < image.shape[1]:
            for channel in range(3):
                image[y, x, channel] = colours[min(event["p"], 1), age_us * colours.shape[1] // span_us, channel]
