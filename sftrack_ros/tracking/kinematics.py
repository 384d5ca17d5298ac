"""A target's velocity and uncertainty, from interacting Kalman filters: for smooth paths, sharp turns and bounces."""

from collections.abc import Sequence
from math import exp, log, sqrt

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Spread
from sftrack_ros.features.crop import SMALLEST_VIEW

# Each filter holds the value, rate and acceleration of three axes: the centre's x and y, and the log of the size.
# Noises are in boxes, and in the time that the target takes to travel one, so they serve any size and pace.
FILTERS, AXES = 4, 3
JERKS, SIZE_JERK = (0.003, 0.12, 1.0, 0.12), 2e-3
BOUNCE, BOUNCE_VARIANCE = 3, 0.8  # the filter whose velocity may change at once, and by how much
SWITCH_ODDS, BOUNCE_ODDS = 0.001, 0.003  # at each pass
LEAST_TRAVEL = 0.01  # that a pass counts for, or a resting target could never set off
MOST_TRAVEL = 8.0  # between passes; past it the old motion says nothing, and its variances would drown in rounding


class Kinematics:
    """It begins with the second pass: the first mostly mends the given box."""

    def __init__(self, box: Rect) -> None:
        self._forget(box)

    def _forget(self, box: Rect) -> None:
        self._states, self._shares = np.zeros((FILTERS, AXES, 4, 3)), np.ones((2, FILTERS))
        self._time_us, self._usual_s, self._box = 0, 0.0, box
        self._passes, self._velocity, self._acceleration, self.growth = 0, 0j, 0j, 0.0
        across, down = (Spread((0.05 * side) ** 2) for side in box.at_least(SMALLEST_VIEW)[2:])
        self.spreads = across, down, Spread(0.05**2)  # as of the last pass

    def velocity(self, now_us: int) -> complex:
        """In px/s. The acceleration holds only for about as long as a pass does."""
        return self._velocity + self._acceleration * min((now_us - self._time_us) / 1e6, 2 * self._usual_s)

    @property
    def course(self) -> tuple[complex, complex, float]:
        """The velocity, the acceleration and the growth at the last pass, in px and µs."""
        return self._velocity / 1e6, self._acceleration / 1e12, self.growth / 1e6

    def correct(self, box: Rect, errors: Sequence[float], now_us: int) -> None:
        """`errors` are those expected of the box's change."""
        span_s, (width, height) = max(now_us - self._time_us, 1) / 1e6, box.at_least(SMALLEST_VIEW)[2:]
        size, scaled = sqrt(width * height), (errors[0] * width, errors[1] * height, (errors[2] + errors[3]) / 2)
        if self._passes >= 2 and span_s * self._pace(size) > MOST_TRAVEL:
            self._forget(box)
        self._passes, self._time_us = self._passes + 1, now_us
        if self._passes <= 2:
            self._usual_s = span_s
        if self._passes == 2:
            self._begin(size, scaled)
        self._box = box
        if self._passes < 2:
            return
        self._usual_s += 0.2 * (span_s - self._usual_s)
        mixture = _step(self._states, self._shares, _axes(box), scaled, span_s, size, self._pace(size)).tolist()
        (_, vx, ax), (_, vy, ay), (_, self.growth, _) = (axis[0] for axis in mixture)
        self._velocity, self._acceleration = complex(vx, vy), complex(ax, ay)
        # Passes share much of their error, so the box is known no better than one of them knows it.
        across, down, sized = (
            Spread(of_value[0] + error**2, of_value[1], of_rate[1], of_acceleration[2] + mean[2] ** 2)
            for (mean, of_value, of_rate, of_acceleration), error in zip(mixture, scaled, strict=True)
        )
        self.spreads = across, down, sized

    def reframe(self, box: Rect) -> None:
        self._states[:, :, 0, 0] += np.subtract(_axes(box), _axes(self._box))
        self._box = box

    def _pace(self, size: float) -> float:
        """In boxes a second."""
        return abs(self._velocity) / size + LEAST_TRAVEL / self._usual_s

    def _begin(self, size: float, errors: Sequence[float]) -> None:
        for axis, (value, error, unit) in enumerate(zip(_axes(self._box), errors, (size, size, 0.03), strict=True)):
            spreads = error, 0.3 * unit / self._usual_s, 0.003 * unit / self._usual_s**2
            self._states[:, axis] = [(value, 0, 0), *np.diag(np.square(spreads))]


def _axes(box: Rect) -> tuple[float, float, float]:
    return box.x, box.y, log(box.area) / 2


@kernel(fastmath=True, error_model="numpy")
def _step(
    states: NDArray, shares: NDArray, seen: tuple, errors: tuple, span: float, size: float, pace: float
) -> NDArray:
    """`states` is filters x axes x a mean above its covariance. Returns their mixture."""
    mixed, odds, best = np.empty_like(states), np.empty(FILTERS), -1e300
    for new in range(FILTERS):
        for old in range(FILTERS):
            same = 0.3 if old == BOUNCE else 1.0 if old == new else SWITCH_ODDS
            odds[old] = shares[0, old] * (BOUNCE_ODDS if new == BOUNCE else same)
        shares[1, new] = log(_mix(states, odds, mixed[new]))
    for new in range(FILTERS):
        for axis in range(AXES):
            state, is_place = mixed[new, axis], axis < 2
            state[2, 1] += (is_place and new == BOUNCE) * BOUNCE_VARIANCE * (pace * size) ** 2
            _predict(state, span, (JERKS[new] * size**2 if is_place else SIZE_JERK) * pace**5)
            shares[1, new] += is_place * _correct(state, seen[axis], (0.8 * errors[axis]) ** 2)
        best = max(best, shares[1, new])
    for new in range(FILTERS):
        shares[0, new] = exp(shares[1, new] - best) + 1e-12
    for i in range(states.size):
        states.flat[i] = mixed.flat[i]
    _mix(states, shares[0], mixed[0])
    return mixed[0]


@kernel(fastmath=True, error_model="numpy")
def _mix(states: NDArray, odds: NDArray, mixed: NDArray) -> float:
    total = 0.0
    for weight in odds:
        total += weight
    for axis in range(AXES):
        for row in range(4):
            for column in range(3):
                value = 0.0
                for i in range(FILTERS):
                    state, mean = states[i, axis], mixed[axis, 0]
                    apart = (state[0, row - 1] - mean[row - 1]) * (state[0, column] - mean[column]) if row else 0.0
                    value += odds[i] * (state[row, column] + apart)
                mixed[axis, row, column] = value / total
    return total


@kernel(fastmath=True, error_model="numpy")
def _predict(state: NDArray, span: float, jerk: float) -> None:
    for row in range(4):
        state[row, 0] += span * state[row, 1] + span**2 / 2 * state[row, 2]
        state[row, 1] += span * state[row, 2]
    for column in range(3):
        state[1, column] += span * state[2, column] + span**2 / 2 * state[3, column]
        state[2, column] += span * state[3, column]
        for row in range(3):
            power = 5 - row - column
            state[1 + row, column] += jerk * span**power / (power * (1 + (row == 0)) * (1 + (column == 0)))


@kernel(fastmath=True, error_model="numpy")
def _correct(state: NDArray, seen: float, noise: float) -> float:
    """Returns the log likelihood of what was seen."""
    surprise, variance, first = seen - state[0, 0], state[1, 0] + noise, (state[1, 0], state[1, 1], state[1, 2])
    for column in range(3):
        state[0, column] += first[column] * surprise / variance
        for row in range(3):
            state[1 + row, column] -= first[row] * first[column] / variance
    return -(surprise**2 / variance + log(variance)) / 2
