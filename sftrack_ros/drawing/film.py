"""The overlay of a whole recording, as a video at a pace that the eye can follow."""

import math
from collections.abc import Iterable, Sequence

from sftrack_ros.core.track import Track
from sftrack_ros.drawing.overlay import Overlay, legible_scale
from sftrack_ros.drawing.video import Video
from sftrack_ros.events.array import Events

SHORTEST_FILM = 4.0  # seconds
_SLOWDOWNS = [step * 10**power for power in range(5) for step in (1, 2, 5)]


def choose_slowdown(chunks: Iterable[Events], start: float = 0) -> int:
    """The least round factor that stretches a recording, from `start` seconds on, to `SHORTEST_FILM`."""
    origin_us, seconds = None, 0.0
    for events in chunks:
        origin_us = int(events["t"][0]) if origin_us is None else origin_us
        seconds = (int(events["t"][-1]) - origin_us) / 1e6 - start
        if seconds >= SHORTEST_FILM:
            break
    return next((factor for factor in _SLOWDOWNS if factor * seconds >= 0.95 * SHORTEST_FILM), _SLOWDOWNS[-1])


class Film:
    """Call `add` with each packet, in order. Packets should last no longer than `frame_us`."""

    def __init__(self, video: Video, width: int, height: int, slowdown: int = 1, start: float = 0) -> None:
        self.frame_us = math.ceil(1e6 / video.frame_rate / slowdown)
        self._video = video
        self._overlay = Overlay(width, height, legible_scale(width, height))
        self._pace = f"   {slowdown}x slower" if slowdown > 1 else ""
        self._start_us = round(start * 1e6)
        self._frame = -1

    def add(self, events: Events, end_us: int, tracks: Sequence[Track], latency_ms: float | None) -> None:
        """`end_us` is the packet's end since the first event; `tracks` has each target's newest, the main one first."""
        self._overlay.add(events)
        frame = round(end_us / self.frame_us)
        if frame > self._frame and end_us > self._start_us:
            self._frame = frame
            picture = self._overlay.draw(tracks, latency_ms, f"{end_us / 1e6:.3f} s{self._pace}")
            self._video.add(picture, frame / self._video.frame_rate)
