"""What the target looks like, as the networks' template."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.tracking.crop import Samples, template_of
from sftrack_ros.tracking.engine import Engine

RECENT_RATE, USUAL_RATE = 0.3, 0.1
FIRST_SHARE = 0.4  # of the anchoring look; it keeps the box meaning what the user drew


class Appearance:
    """An anchoring look and a recent one. Edges along the motion make no events, so one crop shows only a part."""

    def __init__(self, engine: Engine, samples: Samples, box: NDArray) -> None:
        self._engine = engine
        self._first = self._look(samples, box).copy()
        self._usual, self._template = self._first.copy(), np.stack([self._first, self._first])
        self._remember()

    def learn(self, samples: Samples, box: NDArray) -> None:
        look, (anchor, recent) = self._look(samples, box), self._template
        self._usual += USUAL_RATE * (look - self._usual)
        recent += RECENT_RATE * (look - recent)
        anchor[:] = self._usual + FIRST_SHARE * (self._first - self._usual)
        self._remember()

    def _look(self, samples: Samples, box: NDArray) -> NDArray:
        self._engine.inputs.fill(samples, box)
        return template_of(self._engine.inputs.image)

    def _remember(self) -> None:
        self._engine.fast.remember(self._template)
        self._engine.slow.remember(self._template)
