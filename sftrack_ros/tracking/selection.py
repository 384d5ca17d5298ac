"""Picking a target: the largest thing that moves on its own."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Box
from sftrack_ros.features.crop import Samples, stride_of
from sftrack_ros.features.history import DEPTH, NEVER_US, History

# Speeds differ a thousandfold, so motion is sought over each of these spans in turn.
SPANS_US = (1500, 4500, 12_000, 30_000, 75_000, 180_000, 500_000)
LOOK_US = 12_000  # between looks that cost anything
REST_US = 24_000  # likewise, once a round of spans has shown nothing
SIDE = 200  # about the most cells across the sensor
LEAST_EVENTS, MOST_EVENTS = 25, 40_000  # in a third of a span
LEAST_SHIFT, MOST_SHIFT = 0.8, 7.0  # cells, from one third to the next


class Selector:
    """Compares three pictures in a row. Noise has no shape, a lamp stays put, and the backdrop moves as one."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._cell = -(-max(history.width, history.height) // SIDE)
        self._shape = max(-(-history.height // self._cell), 16), max(-(-history.width // self._cell), 16)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(4)
        self._looks, self._due_us, self._camera_moves = 0, NEVER_US, False
        self._sightings: list[Box] = []

    def look(self, at: int, now_us: int) -> Box | None:
        if now_us < self._due_us:
            return None
        samples, times = self._history.before(at)
        held_us = now_us - int(times[0]) if len(times) else 0
        if held_us < SPANS_US[0]:
            return None
        span_us = SPANS_US[self._looks % len(SPANS_US)]
        if self._looks < len(SPANS_US) and held_us < min(span_us, SPANS_US[-2]):
            self._due_us = now_us + min(span_us - held_us, LOOK_US)
            if len(times) < DEPTH:  # the stream is young
                return None
        span_us = min(span_us, held_us)
        cuts = times.searchsorted([now_us - span_us * part // 3 for part in (3, 2, 1)])
        thirds, box = np.split(samples, cuts)[1:], None
        if min(map(len, thirds)) >= LEAST_EVENTS:
            stride = stride_of(max(map(len, thirds)), MOST_EVENTS)
            box = self._mover([third[::stride] for third in thirds])
            self._due_us = now_us + (min(span_us, LOOK_US) if box or self._looks < len(SPANS_US) else REST_US)
        return self._confirmed(box)

    def _confirmed(self, box: Box | None) -> Box | None:
        """The first sighting is the faintest, so take a later one. While the camera moves, three must agree."""
        doubtful = self._camera_moves and bool(self._sightings) and not (box and _alike(box, self._sightings[-1]))
        if doubtful:
            self._sightings = []
        if doubtful or box is None:
            self._looks += 1
            return None
        self._sightings.append(box)
        return box if len(self._sightings) >= (3 if self._camera_moves else 2) else None

    def _mover(self, thirds: list[Samples]) -> Box | None:
        pictures, masks = zip(*map(self._picture, thirds), strict=True)
        active = masks[2]
        if not all(mask.any() for mask in masks):
            return None
        recent, earlier = (self._own_motion(pictures[2], pictures[i], active) for i in (1, 0))
        if recent is None or earlier is None:
            if self._looks % len(SPANS_US) > 2:  # longer spans would be more blurred still
                self._looks += -self._looks % len(SPANS_US)
            return None
        shift = np.abs(recent)
        steady = np.abs(earlier - 2 * recent) < 0.8 * shift
        moving = (active & steady & (shift > LEAST_SHIFT) & (shift < MOST_SHIFT)).astype(np.uint8)
        _, parts = cv2.connectedComponents(cv2.dilate(moving, np.ones((3, 3), np.uint8)))
        return self._whole(parts * moving, recent, active, thirds[2])

    def _picture(self, samples: Samples) -> tuple[NDArray, NDArray]:
        """Where events fell, and where more did than noise explains."""
        cells = samples["y"].astype(np.int64) // self._cell * self._shape[1] + samples["x"] // self._cell
        counts = np.bincount(cells, minlength=self._shape[0] * self._shape[1]).reshape(self._shape).astype(np.float32)
        floor = 9 * float(np.quantile(cv2.resize(counts, (8, 8), interpolation=cv2.INTER_AREA), 0.25))
        around = cv2.boxFilter(counts, -1, (3, 3), normalize=False)
        active = (around > min(floor + 4 * floor**0.5, 1.2 * floor + 2) + 2) & (around - counts > 1)
        smooth = cv2.GaussianBlur(counts, (0, 0), 1.0)
        typical = float(smooth[active].mean()) if active.any() else 1.0
        return (255 * smooth / (smooth + typical)).astype(np.uint8), active

    def _own_motion(self, now: NDArray, before: NDArray, active: NDArray) -> NDArray | None:
        """How far back each cell was, as x + iy, less the backdrop's share. None if the backdrop is a blur."""
        flow = self._flow.calc(now, before, None).view(np.complex64)[..., 0]  # type: ignore[call-overload]
        spread = (cv2.resize(active.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA) > 0.02).mean()
        self._camera_moves = bool(spread >= 0.5)
        if not self._camera_moves:
            return flow
        rows, columns = np.nonzero(active)
        some = slice(None, None, len(rows) // 400 + 1)
        places = (columns + 1j * rows)[some].astype(np.complex64)
        ends = places + flow[active][some]
        start, end = (points.view(np.float32).reshape(-1, 2) for points in (places, ends))
        camera, agree = cv2.estimateAffine2D(start, end, ransacReprojThreshold=0.8, maxIters=100)
        if camera is None or agree.mean() < 0.6:
            return None
        along_x, along_y, offset = camera[0] + 1j * camera[1]
        y, x = np.indices(self._shape, sparse=True)
        return flow - ((along_x - 1) * x + (along_y - 1j) * y + offset)

    def _whole(self, parts: NDArray, motion: NDArray, active: NDArray, samples: Samples) -> Box | None:
        """The box round the busiest part and those that move with it: a plain object shows only its edges."""
        rows, columns = samples["y"] // self._cell, samples["x"] // self._cell
        owners, places = parts[rows, columns], np.column_stack([samples["x"], samples["y"]])
        sizes = np.bincount(owners)
        sizes[0] = 0
        first, *others = np.argsort(-sizes)[:12]
        if sizes[first] < LEAST_EVENTS or (parts == first).sum() < 8:
            return None
        own, heading = owners == first, motion[parts == first].mean()
        if abs(heading) < 0.7 * np.abs(motion[parts == first]).mean():
            return None
        for part in others:
            if sizes[part] > 0.04 * sizes[first] and abs(motion[parts == part].mean() - heading) < 0.6 * abs(heading):
                low, high, theirs = places[own].min(0), places[own].max(0), places[owners == part].astype(np.int64)
                if max(*(theirs.min(0) - high), *(low - theirs.max(0))) < 1.3 * (high - low).max() - (high - low).min():
                    own |= owners == part
        if active.mean() < 0.1:  # before a quiet backdrop, whatever touches the mover belongs to it
            _, blobs = cv2.connectedComponents(cv2.dilate(active.astype(np.uint8), np.ones((3, 3), np.uint8)))
            own = np.isin(blobs[rows, columns], blobs[rows[own], columns[own]]) & active[rows, columns]
        (left, top), (right, bottom) = np.quantile(places[own], [0.005, 0.995], axis=0).tolist()
        width, height = right - left + 1, bottom - top + 1
        if (
            max(width, height) > 6 * min(width, height)
            or width * height > 0.5 * self._history.width * self._history.height
        ):
            return None
        return left, top, width, height


def _alike(one: Box, other: Box) -> bool:
    return bool((np.abs(Rect.of(one).change_to(Rect.of(other))) < [0.7, 0.7, 0.5, 0.5]).all())
