"""The trackers that a CPU user could pick instead: OpenCV's, given frames of events."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.track import State, Track
from sftrack_ros.evaluation.timed import Evaluation
from sftrack_ros.events.array import Events

FRAME_LENGTHS_MS = (1, 4, 15, 50, 150)


def nanotrack(folder: Path) -> Any:
    """`folder` holds NanoTrack v2 as nanotrack_backbone.onnx and nanotrack_head.onnx."""
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    parameters = cv2.TrackerNano.Params()
    parameters.backbone = str(Path(folder) / "nanotrack_backbone.onnx")
    parameters.neckhead = str(Path(folder) / "nanotrack_head.onnx")
    return cv2.TrackerNano.create(parameters)


def frame(events: Events, width: int, height: int) -> NDArray:
    """On white, OFF blue and ON red."""
    image = np.full((height, width, 3), 255, np.uint8)
    image[events["y"], events["x"]] = np.array([(255, 0, 0), (0, 0, 255)], np.uint8)[events["p"]]
    return image


def peer_sr(make: Callable[[], Any], events: Events, size: tuple[int, int], labels: NDArray, length_ms: int) -> float:
    """The peer gets a frame of the last `length_ms` at each label's time."""
    peer, tracks, times = make(), [], events["t"] - events["t"][0]
    for label in labels:
        now_us = round(label[0] * 1e6)
        start, end = times.searchsorted([now_us - 1000 * length_ms, now_us], "right")
        image = frame(events[start:end], *size)
        if tracks:
            box = peer.update(image)[1]
        else:
            box = [round(side) for side in label[1:]]
            peer.init(image, box)
        tracks.append(Track(now_us, 1, tuple(box), (0, 0), 1, State.TRACKING))
    return Evaluation.of(labels, tracks).score.sr


def nanotrack_update_ms(folder: Path, updates: int = 200) -> float:
    """The median, without drawing the frame, for a 40 px target."""
    image = np.full((480, 640, 3), 255, np.uint8)
    cv2.circle(image, (320, 240), 19, (0, 0, 255), 3)
    peer, spans = nanotrack(folder), []
    for _ in range(updates):
        peer.init(image, (300, 220, 40, 40))  # or the box would drift, and the crop's cost with it
        began = time.perf_counter()
        peer.update(image)
        spans.append(time.perf_counter() - began)
    return 1e3 * float(np.median(spans))
