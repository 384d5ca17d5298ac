"""The event array that every part of the package passes around."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

# t in µs on the stream's own clock; the origin is top left; p is 1 for ON and 0 for OFF.
EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")], align=True)
Events = NDArray  # NumPy 1's stubs would take a field of records for records

MAX_SENSOR_SIDE = 4096


def make_events(t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike) -> Events:
    events = np.zeros(np.size(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, x, y, p
    return events


def plain(events: Events) -> NDArray:
    """A view with a single field, for copying and indexing: NumPy moves records field by field, far more slowly."""
    return events.view(np.complex128)


def join_events(parts: Sequence[Events]) -> Events:
    return parts[0] if len(parts) == 1 else np.concatenate([plain(part) for part in parts]).view(EVENT)
