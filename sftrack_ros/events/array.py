"""The event array that every part of the package passes around."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.errors import InputError

# t in µs on the stream's own clock; the origin is top left; p is 1 for ON and 0 for OFF.
EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")], align=True)
Events = NDArray  # NumPy 1's stubs would take a field of records for records

MAX_SENSOR_SIDE = 4096
MAX_TIME_US = 2**62


def make_events(t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike) -> Events:
    events = np.zeros(np.size(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, x, y, p
    return events


def as_events(array: object, polarities: set[float] | None = None) -> Events:
    """Convert any array with the fields t (µs), x, y and p. An event that lies on no sensor stays off them all.

    Pass one set as `polarities` with every packet of a stream, and a packet of one polarity is read like the others.
    """
    if isinstance(array, np.ndarray) and array.dtype == EVENT and array.ndim == 1:
        return np.ascontiguousarray(array)
    if not isinstance(array, np.ndarray) or not set("txyp") <= set(array.dtype.names or ()):
        raise InputError("events are a NumPy array with the fields t (µs), x, y and p")
    t, x, y, p = columns = [array[name].ravel() for name in "txyp"]
    for name, column in zip("txyp", columns, strict=True):
        if column.dtype.kind not in "biuf" or len(column) != array.size or not np.isfinite(column).all():
            raise InputError(f"{name} must be a number in every event, and neither NaN nor infinite")
    if t.dtype.kind == "f" and (fractions := t[t % 1 != 0]).size:
        raise InputError(f"t must be whole microseconds, not {fractions[0]}; if it is in seconds, multiply it by 1e6")
    if (np.abs(t, dtype=float) >= MAX_TIME_US).any():
        raise InputError("t is too large for a time in microseconds")
    polarities = set() if polarities is None else polarities
    seen = polarities | set(np.unique(p).tolist())
    on = on_value(seen)
    polarities |= seen
    x, y = (np.where((each >= 0) & (each <= MAX_SENSOR_SIDE), each, np.uint16(MAX_SENSOR_SIDE)) for each in (x, y))
    return make_events(t, x, y, p == on)


def on_value(polarities: set[float]) -> float:
    """The value that means ON in a coding such as 0 and 1, -1 and 1, 1 and 2, or 0 and 255."""
    if len(polarities) > 2:
        found = ", ".join(f"{value:g}" for value in sorted(polarities)[:5])
        raise InputError(f"polarity must have two values, but has {found}{' and more' * (len(polarities) > 5)}")
    highest = max(polarities, default=1)
    is_minus_one = highest >= 255 and polarities <= {1, highest}  # in an unsigned type
    return 1 if is_minus_one or (highest <= 0 and len(polarities) == 1) else highest


def plain(events: Events) -> NDArray:
    """A view with a single field, for copying and indexing: NumPy moves records field by field, far more slowly."""
    return events.view(np.complex128)


def join_events(parts: Sequence[Events]) -> Events:
    return parts[0] if len(parts) == 1 else np.concatenate([plain(part) for part in parts]).view(EVENT)
