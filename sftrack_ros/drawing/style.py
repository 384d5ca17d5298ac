"""The colours and lettering that all pictures share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.tracking.track import State

Image = NDArray[np.uint8]  # height x width x 3, blue first
Colour = tuple[int, int, int]

BACKGROUND: Colour = (26, 19, 15)
ON: Colour = (225, 240, 250)
OFF: Colour = (235, 140, 60)
TEXT: Colour = (240, 236, 232)
MUTED: Colour = (160, 148, 138)
LABEL: Colour = (235, 120, 240)
STATE_COLOURS: dict[State, Colour] = {
    State.IDLE: MUTED,
    State.TRACKING: (130, 230, 70),
    State.STILL: (60, 205, 255),
    State.LOST: (95, 95, 255),
    State.STALE: (200, 140, 170),
}

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def text_width(text: str, size: float) -> int:
    return cv2.getTextSize(text, _FONT, size / 28, 1)[0][0]


def write(image: Image, text: str, x: float, baseline: float, size: float, colour: Colour = TEXT) -> None:
    cv2.putText(image, text, (round(x), round(baseline)), _FONT, size / 28, colour, 1, cv2.LINE_AA)
