"""The geometry of the report's charts. The template turns it into SVG."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.evaluation.metrics import Floats


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    logarithmic: bool = False

    def share(self, values: Any) -> Any:
        """Where the values lie, from 0 at the low end to 1 at the high end."""
        scale = np.log if self.logarithmic else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low) or 1)

    def ticks(self, most: int) -> list[float]:
        if self.logarithmic:
            ticks = _round_numbers(self.low, self.high)
            return ticks[:: math.ceil(len(ticks) / most) or 1]
        least_step = (self.high - self.low or 1) / most
        step = _round_numbers(least_step, 10 * least_step)[0]
        return [i * step for i in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


class Line(NamedTuple):
    style: str
    path: str


@dataclass
class Chart:
    """The origin is the top left corner of the plotted area."""

    x: Axis
    y: Axis
    width: int = 310
    height: int = 210
    lines: list[Line] = field(default_factory=list)

    def add_line(self, style: str, x: Floats, y: Floats) -> None:
        """A NaN in `y` leaves a gap."""
        points = zip(self.x.share(x) * self.width, (1 - self.y.share(y)) * self.height, strict=True)
        runs = (list(run) for gap, run in groupby(points, lambda point: math.isnan(point[1])) if not gap)
        path = "".join("M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in run) + "h0" for run in runs)
        self.lines.append(Line(style, path))

    def x_ticks(self) -> list[tuple[str, float]]:
        return [(f"{tick:g}", round(self.x.share(tick) * self.width, 1)) for tick in self.x.ticks(self.width // 50)]

    def y_ticks(self) -> list[tuple[str, float]]:
        return [(f"{tick:g}", round((1 - self.y.share(tick)) * self.height, 1)) for tick in self.y.ticks(5)]

    def columns(self, x: Floats) -> NDArray[np.intp]:
        """The index of the first of the rising `x` in each pixel column that has any."""
        return np.unique((self.x.share(x) * self.width).astype(int), return_index=True)[1]

    def spans(self, x: Floats, names: Iterable[str]) -> Iterator[tuple[str, float, float]]:
        """Name, left edge and width of each run of equal names, which hold from halfway between the `x`."""
        edges = self.x.share(np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])) * self.width
        start = 0
        for name, run in groupby(names):
            stop = start + len(list(run))
            yield name, round(edges[start], 1), round(edges[stop] - edges[start], 1)
            start = stop


def _round_numbers(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [number for power in powers for digit in (1, 2, 5) if low * 0.999 <= (number := digit * 10.0**power) <= high]
