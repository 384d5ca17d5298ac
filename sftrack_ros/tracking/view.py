"""How a target's events become a model's inputs, and when. This is all that differs between the two sizes."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol

from sftrack_ros.core.rect import Rect
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.features.window import Activity
from sftrack_ros.tracking.filter import Estimate, Filter


class Urgency(IntEnum):
    """Of the next pass."""

    NONE = 0
    DUE = 1  # after the answer
    OVERDUE = 2  # before it


class Crop(NamedTuple):
    around: Rect
    inputs: Arrays


class View(Protocol):
    slow_us: tuple[float, float]  # between slow passes in hybrid mode: after the answer, and before it
    is_steady: bool  # whether it has been in plain view for long enough to predict a curved path
    is_calm: bool  # whether it keeps to that prediction too, and so needs fewer passes
    search_us: float  # the least time between two places of a search

    @property
    def filter(self) -> Filter: ...

    @property
    def template(self) -> Arrays | None:
        """A new object whenever it changes."""

    @property
    def activity(self) -> Activity: ...

    def place(self, first: int, end: int) -> None:
        """Begin anew at the filter's box, with the events from number `first` up to `end`."""

    def reframe(self, box: Rect) -> None:
        """Give the filter this box, and take a new template there."""

    def feed(self, start: int, end: int) -> None: ...

    def mark(self) -> Callable[[], None]:
        """Returns a function that forgets what is fed from now on."""

    def step_end_us(self, first_us: int) -> int:
        """When a step ends whose first event comes at this time."""

    def stride_us(self) -> float:
        """The longest that the target can be left without a pass."""

    def urgency(self, now_us: int) -> Urgency: ...

    def crop(self, predicted: Rect, now_us: int, network: str) -> Crop | None:
        """None where there is nothing to see."""

    def crop_elsewhere(self, box: Rect, end: int) -> Crop | None:
        """From the whole sensor's events up to number `end`."""

    def estimate(self, crop: Crop, outputs: Arrays, network: str, reach: float) -> Estimate | None: ...

    def passed(self, seen: Estimate | None, now_us: int) -> None:
        """The filter has taken in a pass."""

    def update_template(self) -> bool:
        """If that is due. Returns whether it was."""

    def accumulation_inputs(self, crop: Crop, predicted: Rect, now_us: int) -> Arrays | None:
        """For the events since the pass on `crop`."""

    def accumulated(self, crop: Crop, outputs: Arrays, predicted: Rect) -> Rect: ...
