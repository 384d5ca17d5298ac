"""Videos that browsers play."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from sftrack_ros.core.outputs import replacing
from sftrack_ros.drawing.colours import BACKGROUND, MUTED, STATE_COLOURS, TARGET_COLOURS, TEXT
from sftrack_ros.drawing.overlay import EVENT_COLOURS
from sftrack_ros.drawing.pen import Image
from sftrack_ros.errors import InputError

_TICK = Fraction(1, 600)
_LONGEST_PAUSE = 1.0  # seconds


class Format(NamedTuple):
    codec: str
    pixels: str
    frame_rate: int
    codec_options: dict[str, str]
    container_options: dict[str, str]


FORMATS = {
    ".mp4": Format("libx264", "yuv420p", 30, {"preset": "ultrafast", "crf": "27"}, {"movflags": "+faststart"}),
    ".gif": Format("gif", "pal8", 20, {}, {}),
}


class Video:
    def __init__(self, container: Any, form: Format) -> None:
        self.frame_rate = form.frame_rate
        self._container = container
        self._stream = container.add_stream(form.codec, form.frame_rate, form.codec_options)
        self._codec = self._stream.codec_context
        self._codec.pix_fmt, self._codec.time_base = form.pixels, _TICK
        self._codec.thread_count = 2  # enough to keep up with the tracker; each more holds frames in memory
        self._convert = _Palette().convert if form.pixels == "pal8" else _to_yuv
        self._last_second: float | None = None
        self._ticks = 0

    def add(self, image: Image, second: float) -> None:
        """Show a picture from this second of playback on. The first is at the start, and long pauses are shortened."""
        frame = self._convert(image)
        if self._last_second is None:
            self._codec.width, self._codec.height = frame.width, frame.height
        else:
            self._ticks += max(round(min(second - self._last_second, _LONGEST_PAUSE) / _TICK), 1)
        frame.pts, frame.time_base, self._last_second = self._ticks, _TICK, second
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._last_second is None:
            raise InputError("there are no pictures for the video")
        self._container.mux(self._stream.encode())


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    form = FORMATS.get(path.suffix.lower())
    if form is None:
        raise InputError(f"cannot write the video {path}: its name must end in {' or '.join(FORMATS)}")
    with replacing(path) as draft, av.open(str(draft.absolute()), "w", options=form.container_options) as container:
        video = Video(container, form)
        yield video
        video.finish()


def _to_yuv(image: Image) -> av.VideoFrame:
    height, width = image.shape[:2]
    if height % 2 or width % 2:  # H.264 needs even sides
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    return av.VideoFrame.from_ndarray(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8), "yuv420p")


class _Palette:
    """The overlay's own colours. With one palette for all frames and no dither, a GIF stays small."""

    def __init__(self) -> None:
        inks = np.array([TEXT, MUTED, *STATE_COLOURS.values(), *TARGET_COLOURS])
        shades = (inks * strength for strength in (1, 0.75, 0.5, 0.25))
        colours = np.vstack([BACKGROUND, np.array(BACKGROUND) // 4, *EVENT_COLOURS[:, ::2], *shades]).astype(np.uint8)
        self._argb = np.full((256, 4), 255, np.uint8)
        self._argb[:, 1:] = 0
        self._argb[: len(colours), 1:] = colours[:, ::-1]
        self._argb[-1, 0] = 0  # a transparent entry lets the encoder leave out pixels that stay as they are
        every_colour = np.arange(2**16, dtype="<u2").view(np.uint8).reshape(-1, 1, 2)
        distances = np.abs(cv2.cvtColor(every_colour, cv2.COLOR_BGR5652BGR).astype(np.int16) - colours).sum(axis=2)
        self._nearest = distances.argmin(axis=1).astype(np.uint8)

    def convert(self, image: Image) -> av.VideoFrame:
        indices = self._nearest[cv2.cvtColor(image, cv2.COLOR_BGR2BGR565).view("<u2")[..., 0]]
        return av.VideoFrame.from_ndarray((indices, self._argb), "pal8")  # type: ignore[arg-type]
