"""The event array that every part of the package passes around."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# t in µs on the stream's own clock; the origin is top left; p is 1 for ON and 0 for OFF.
EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")], align=True)
Events = NDArray[np.void]

MAX_SENSOR_SIDE = 4096


def make_events(t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike) -> Events:
    events = np.zeros(np.size(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, x, y, p
    return events
