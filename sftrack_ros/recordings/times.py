"""What the numbers in a column of times mean: their unit, and the wraps of a 32-bit counter."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.tables import words_in

US_PER_UNIT = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
UNIT_WORDS = {
    f"{prefix}{ending}": unit
    for unit, prefixes in {"s": [""], "ms": ["m", "milli"], "us": ["u", "µ", "μ", "micro"], "ns": ["n", "nano"]}.items()
    for prefix in prefixes
    for ending in ("s", "sec", "secs", "second", "seconds")
}
EPOCH_S = (1e9, 3e9)  # the years 2001 to 2065
WRAPS = (1 << 31, 1 << 32)
WRAP_SLACK = 1 << 26  # a step this near to a counter's range is a wrap: about a minute, in µs
ROWS_FOR_A_RATE = 1000
# Even a still scene makes noise, in events a second; and no sensor keeps up this rate for every pixel.
SLOW_RATE, IMPOSSIBLE_RATE, MAX_PIXEL_RATE = 1000, 100, 100
SHORT_S, LONG_S = 0.01, 60
# An edge makes a pixel fire again within so many ms, but hardly ever within so many µs.
REFIRING_WAIT, REFIRING_SHARE = 20, 0.01


def named_unit(name: str) -> str | None:
    return next((UNIT_WORDS[word] for word in words_in(name) if word in UNIT_WORDS), None)


def guess_unit(t: NDArray, x: NDArray, y: NDArray, rows: int) -> str:
    """The customary unit for such numbers, given a sample from all over a file of `rows` events.

    It is an error if that unit makes no sense of them, or if they bear the marks of another that does.
    """
    ends = len(t) // 1000 + min(len(t) // 100, 64)  # a few wild stamps have no say
    usual = np.sort(t)[ends : len(t) - ends]
    span = float(usual[-1]) - float(usual[0])
    is_whole = _whole(usual)
    unit = "us" if is_whole else "s"
    is_coarse = _whole(usual / 1000 if is_whole else usual * 1000.0)  # as if the unit were a thousandth of that
    for each, scale in US_PER_UNIT.items():
        if EPOCH_S[0] < usual[0] * scale / 1e6 < EPOCH_S[1] and not (each == "s" and is_whole):
            if each != "ms":  # which could also be ns since the camera started
                return each
            unit, is_coarse = each, False
    seconds = span * US_PER_UNIT[unit] / 1e6
    if rows < ROWS_FOR_A_RATE and seconds < 10 * LONG_S:
        return unit
    if unit == "s" and is_coarse and rows < IMPOSSIBLE_RATE * seconds and seconds > 1000 * SHORT_S:
        unit, seconds, is_coarse = "ms", seconds / 1000, False
    is_unclear = rows < ROWS_FOR_A_RATE or (seconds > LONG_S and rows < SLOW_RATE * seconds)
    if unit == "us" and seconds < 1:  # could they be ms?
        pixels = max(float(x.max()) * float(y.max()), 128 * 128)
        is_unclear |= seconds < SHORT_S or rows > MAX_PIXEL_RATE * pixels * seconds or _refires(t, x, y)
    if is_coarse and seconds > 500 * SHORT_S:  # could they be of the finer unit?
        is_unclear |= seconds > LONG_S or not _refires(t * (US_PER_UNIT[unit] / 1000), x, y)
    if is_unclear:
        raise InputError(
            f"the unit of time is unclear: in {unit}, about {rows:,} events would take {seconds:.3g} s; "
            "give it with --time-unit, or in the column's name, as in t_ms"
        )
    return unit


class Unwrapper:
    """Undoes the wraps of a 31- or 32-bit counter, signed or not, block after block."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._offset = 0

    def __call__(self, counts: NDArray) -> NDArray:
        counts = (np.where(abs(counts) < 1e18, counts, 1e18) if counts.dtype.kind == "f" else counts).astype(np.int64)
        if not len(counts):
            return counts
        steps = np.diff(counts, prepend=counts[0] if self._last is None else self._last)
        self._last = int(counts[-1])
        if max(steps.max(), -steps.min()) < WRAPS[0] - WRAP_SLACK:
            return counts + self._offset
        jumps = sum(wrap * (abs(abs(steps) - wrap) < WRAP_SLACK) for wrap in WRAPS) * np.sign(steps)
        offsets = self._offset - np.cumsum(jumps)
        self._offset = int(offsets[-1])
        return counts + offsets


def wraps(t: NDArray) -> bool:
    """Whether a sample of times is a counter's that wrapped, rather than those of a long file in disorder."""
    if not (t[1:] < t[:-1]).any() or not _whole(t) or t.min() < -WRAPS[0] or t.max() >= WRAPS[1]:
        return False
    return bool(np.mean(abs(np.diff(Unwrapper()(t))) > WRAP_SLACK) < 0.05)


def _whole(values: NDArray) -> bool:
    return values.dtype.kind != "f" or bool((abs(values - np.rint(values)) < 1e-4).all())


def _refires(t: NDArray, x: NDArray, y: NDArray) -> bool:
    pixels = (y.astype(np.int64) << 16 | x.astype(np.int64))[:4096]
    order = np.lexsort((t[:4096], pixels))
    waits = np.diff(t[order])
    return bool(np.mean((np.diff(pixels[order]) == 0) & (waits > 0) & (waits <= REFIRING_WAIT)) > REFIRING_SHARE)
