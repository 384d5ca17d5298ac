"""What the tracker asks of a model, whatever its size and whatever runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sftrack_ros.features.inputs import Arrays


class Framing(NamedTuple):
    frame_us: int
    boxes_per_frame: int


class Model(Protocol):
    points: int  # in the graph of a pass
    batch: int  # items that take about as long as one
    accumulates: bool
    framing: Framing | None  # for a model that reads the paper's event frames

    def run(self, function: str, batch: Sequence[Arrays]) -> list[Arrays]:
        """Apply one of the functions in `model.functions` to each item. A model keeps nothing from call to call."""
        ...
