"""Single pictures of a moment: with pixel axes to read a box from, or close up on a box and its label."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sftrack_ros.core.track import State, Track
from sftrack_ros.drawing.colours import BACKGROUND, LABEL, MUTED, STATE_COLOURS
from sftrack_ros.drawing.overlay import draw_target, legible_scale
from sftrack_ros.drawing.pen import Image, draw_box, enlarge, text_width, write

CLOSE_UP_SIZE = (480, 320)
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 72, 28, 24  # margins round the sensor
_GRID = (70, 58, 50)


def with_axes(events: Image, title: str) -> Image:
    """A sensor-sized picture, enlarged if it is small, over a grid with numbered axes."""
    height, width = events.shape[:2]
    scale = legible_scale(width, height)
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 200) if step * scale >= 40 and width / step <= 30)
    image = np.full((_TOP + height * scale + _BOTTOM, _LEFT + width * scale + _RIGHT, 3), BACKGROUND, np.uint8)
    sensor = image[_TOP:-_BOTTOM, _LEFT:-_RIGHT]
    sensor[:] = enlarge(events, scale)
    for lines in sensor[:, :: step * scale], sensor[:: step * scale]:
        np.maximum(lines, np.array(_GRID, np.uint8), out=lines)
    cv2.rectangle(image, (_LEFT - 1, _TOP - 1), (_LEFT + width * scale, _TOP + height * scale), MUTED)
    for value in range(0, max(width, height) + 1, max(step // 5, 1)):
        text, at, length = str(value) * (value % step == 0), value * scale, 4 if value % step else 8
        if value <= width:
            image[_TOP - length : _TOP, _LEFT + at] = MUTED
            write(image, text, _LEFT + at - text_width(text, 13) / 2, _TOP - 13, 13)
        if value <= height:
            image[_TOP + at, _LEFT - length : _LEFT] = MUTED
            write(image, text, _LEFT - 12 - text_width(text, 13), _TOP + at + 5, 13)
    write(image, title, _LEFT, 27, 16)
    return image


def close_up(events: Image, label: ArrayLike, *tracks: Track) -> Image:
    """The part of a sensor-sized picture that holds the labels (one, or rows of them) and the tracker's boxes.

    A lone box has its state's colour; several have their own colours and ids.
    """
    labels = np.reshape(label, (-1, 4))
    tracks = tuple(track for track in tracks if track.state != State.IDLE and track.box[2])
    boxes = np.vstack([labels, *(track.box for track in tracks)])
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    sensor, size = np.array(events.shape[1::-1]), np.array(CLOSE_UP_SIZE)
    scale = np.clip((size / (1.8 * (high - low))).min(), min((size / sensor).min(), 4), 4)
    spare = size - sensor * scale  # negative on an axis along which the sensor does not fit
    shift = np.where(spare < 0, np.clip(size / 2 - scale * (low + high) / 2, spare, 0), spare / 2)
    if scale < 1:  # a single event would vanish between the samples
        events = np.asarray(cv2.dilate(events, np.ones((2, 2), np.uint8)))
    warp = np.column_stack([np.eye(2) * scale, shift + (scale - 1) / 2])
    image = np.asarray(cv2.warpAffine(events, warp, CLOSE_UP_SIZE, flags=cv2.INTER_NEAREST), np.uint8)
    placed = boxes * scale + [*shift, 0, 0]
    for box in placed[: len(labels)]:
        draw_box(image, box, LABEL)
    for track, box in zip(tracks, placed[len(labels) :], strict=True):
        if len(tracks) > 1:
            draw_target(image, track, box)
        else:
            draw_box(image, box, STATE_COLOURS[track.state], solid=track.state.has_target)
    return image


def encode(image: Image, suffix: str) -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()
