"""What the target looks like, as the networks' template."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.features.crop import SEARCH_BINS, Samples, template_of
from sftrack_ros.tracking.engine import Engine, Estimate, OnnxNetwork, estimate

LESSON_NEWS, LESSON_US = 0.5, 12_000  # between lessons
RECENT_RATE, USUAL_RATE = 0.3, 0.1
LEAST_FIRST_SHARE = 0.2  # of the anchoring look; it keeps the box meaning what the user drew
CLUTTER_GAIN = 2.0  # clutter raises that share, to all at half of an even spread
RIM = 11  # bins of a crop's edge that the target does not reach


class Appearance:
    """An anchoring look and a recent one. Edges along the motion make no events, so one crop shows only a part."""

    def __init__(self, engine: Engine, samples: Samples, box: NDArray, now_us: int) -> None:
        self._engine = engine
        self._first = self._look(samples, box)
        self._usual, self._template = self._first.copy(), np.stack([self._first, self._first])
        self._clutter, self._taught = 0.5, set[OnnxNetwork]()
        self.news, self._time_us = 0.0, now_us

    def due(self, now_us: int) -> bool:
        return self.news >= LESSON_NEWS and now_us - self._time_us >= LESSON_US

    def learn(self, samples: Samples, box: NDArray, now_us: int) -> None:
        self.news, self._time_us = 0.0, now_us
        look, (anchor, recent) = self._look(samples, box), self._template
        self._usual += USUAL_RATE * (look - self._usual)
        recent += RECENT_RATE * (look - recent)
        # A target that stands alone holds its box in place. In clutter only the first look keeps it from drifting.
        self._clutter += RECENT_RATE * (_clutter(self._engine.inputs.image) - self._clutter)
        share = min(max(CLUTTER_GAIN * self._clutter, LEAST_FIRST_SHARE), 1)
        anchor[:] = self._usual + share * (self._first - self._usual)
        self._taught.clear()

    def teach(self, network: OnnxNetwork) -> bool:
        """Bring a network's template up to date, and say whether it was behind. One that is not in use need not pay."""
        behind = network not in self._taught
        if behind:
            network.remember(self._template)
            self._taught.add(network)
        return behind

    def find(self, network: OnnxNetwork, reach: float) -> Estimate:
        """Where this target is in the engine's present inputs."""
        self.teach(network)
        return estimate(network.cells(), reach)

    def _look(self, samples: Samples, box: NDArray) -> NDArray:
        self._engine.inputs.fill(samples, box)
        return template_of(self._engine.inputs.image).copy()


def _clutter(image: NDArray) -> float:
    """Recent activity in the crop's rim, as a share of what an even spread would put there."""
    activity, inner = image[1], SEARCH_BINS - 2 * RIM
    return float(1 - activity[RIM:-RIM, RIM:-RIM].sum() / (activity.sum() + 1e-6)) / (1 - (inner / SEARCH_BINS) ** 2)
