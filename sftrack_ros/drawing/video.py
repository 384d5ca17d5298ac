"""Videos that browsers play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2

from sftrack_ros.drawing.style import Image
from sftrack_ros.errors import InputError
from sftrack_ros.outputs import replacing

_TICK = Fraction(1, 600)
_LONGEST_PAUSE = 1.0  # seconds


class Format(NamedTuple):
    codec: str
    pixels: str
    frame_rate: int
    codec_options: dict[str, str]
    container_options: dict[str, str]


FORMATS = {
    ".mp4": Format("libx264", "yuv420p", 30, {"preset": "ultrafast", "crf": "25"}, {"movflags": "+faststart"}),
}


def video_format(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot write the video {path}: its name must end in {' or '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Image, float], None]]:
    """Yield a function that adds a picture, shown from the given second of playback. Long pauses are shortened."""
    form = video_format(path)
    with replacing(path) as draft, av.open(str(draft.absolute()), "w", options=form.container_options) as container:
        stream = container.add_stream(form.codec, form.frame_rate, form.codec_options)
        assert isinstance(stream, av.VideoStream)
        stream.pix_fmt, stream.codec_context.time_base = form.pixels, _TICK
        last_second, ticks = None, 0

        def add(image: Image, second: float) -> None:
            nonlocal last_second, ticks
            height, width = image.shape[:2]
            if last_second is None:
                stream.width, stream.height = width + width % 2, height + height % 2
            else:
                ticks += max(round(min(second - last_second, _LONGEST_PAUSE) / _TICK), 1)
            even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(even, "bgr24")
            frame.pts, frame.time_base, last_second = ticks, _TICK, second
            container.mux(stream.encode(frame))

        yield add
        if last_second is None:
            raise InputError(f"no pictures to put in {path}")
        container.mux(stream.encode())
