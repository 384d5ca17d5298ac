"""Text, lines and boxes. Coordinates are the image's own, with pixel i reaching from i to i + 1."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.drawing.colours import TEXT, Colour

Image = NDArray[np.uint8]  # height x width x 3, blue first

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SIZE = 28  # in pixels, at OpenCV's scale of 1
_SUBPIXEL_BITS = 4


def text_width(text: str, size: float) -> int:
    return cv2.getTextSize(text, _FONT, size / _FONT_SIZE, 1)[0][0]


def write(image: Image, text: str, x: float, baseline: float, size: float, colour: Colour = TEXT) -> None:
    cv2.putText(image, text, (round(x), round(baseline)), _FONT, size / _FONT_SIZE, colour, 1, cv2.LINE_AA)


def draw_line(image: Image, points: NDArray[np.float64], colour: Colour) -> None:
    fixed = ((points - 0.5).clip(-30_000, 30_000) * 2**_SUBPIXEL_BITS).astype(np.int32)
    thickness = 2 if image.shape[1] >= 480 else 1
    cv2.polylines(image, [fixed], False, colour, thickness, cv2.LINE_8, _SUBPIXEL_BITS)


def draw_box(image: Image, box: ArrayLike, colour: Colour, *, solid: bool = True) -> None:
    """A box that is not `solid` has only its corners."""
    x, y, w, h = np.asarray(box, float)
    corners = np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h)])
    if solid:
        draw_line(image, corners[[0, 1, 2, 3, 0]], colour)
        return
    for before, corner, after in zip(np.roll(corners, 1, 0), corners, np.roll(corners, -1, 0), strict=True):
        draw_line(image, np.array([(3 * corner + before) / 4, corner, (3 * corner + after) / 4]), colour)


def enlarge(image: Image, scale: int) -> Image:
    if scale == 1:
        return image
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST))
