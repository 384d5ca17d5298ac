"""A latency histogram whose memory does not grow with the number of samples."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from sftrack_ros.evaluation.metrics import Floats

_BINS_PER_DECADE = 240  # 1% wide
_SHORTEST_MS = 1e-3


class Latencies:
    def __init__(self, milliseconds: Iterable[float] = ()) -> None:
        self._counts: Counter[int] = Counter()
        for sample in milliseconds:
            self.add(sample)

    @classmethod
    def merge(cls, parts: Iterable["Latencies"]) -> "Latencies":
        whole = cls()
        for part in parts:
            whole._counts.update(part._counts)
        return whole

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, milliseconds: float, count: int = 1) -> None:
        self._counts[round(math.log10(max(milliseconds, _SHORTEST_MS)) * _BINS_PER_DECADE)] += count

    def histogram(self) -> tuple[Floats, Floats]:
        """The latencies that occurred, in ms and rising, and how often each did."""
        bins, counts = np.array(sorted(self._counts.items()), float).reshape(-1, 2).T
        return 10 ** (bins / _BINS_PER_DECADE), counts

    def percentile(self, percent: float) -> float:
        milliseconds, counts = self.histogram()
        return float(milliseconds[counts.cumsum().searchsorted(percent / 100 * len(self))])

    def details(self) -> dict[str, dict[str, float]]:
        return {"latency_ms": {f"p{p}": round(self.percentile(p), 3) for p in (50, 99)}} if self else {}
