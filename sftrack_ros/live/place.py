"""Where a target of known width is, and how it moves, in metres."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Track
from sftrack_ros.live.lens import Lens

# Two points on the left, right, top and bottom edges, in units of the box and clockwise, so that normals point inwards.
_EDGES = np.array([[(-2, 1), (-2, -1)], [(2, -1), (2, 1)], [(-1, -2), (1, -2)], [(1, 2), (-1, 2)]]) / 4
# The box itself, and small changes of its centre x, its centre y and the log of its size.
_STEPS = np.array([0.5, 0.5, 0.01])
_CHANGES = np.vstack([np.zeros(3), np.diag(_STEPS)])


class Place(NamedTuple):
    """In the camera's optical frame (REP 103): x right, y down, z ahead."""

    position: NDArray  # of the centre, m
    velocity: NDArray  # m/s
    covariance: NDArray  # 6x6, of the position and then the velocity


def locate(lens: Lens, track: Track, width_m: float) -> Place | None:
    """The ball of that width which fills the box from side to side.

    None if the box is not current, the width is unknown (zero), or the calibration does not reach the box.
    """
    if not (_is_current(track) and width_m > 0):
        return None
    box = np.array(Rect.of(track.box))
    positions = _centres(lens, box[:2] + _CHANGES[:, :2], box[2:] * np.exp(_CHANGES[:, 2:])) * (width_m / 2)
    if np.isnan(positions).any():
        return None
    position, jacobian = positions[0], (positions[1:] - positions[0]).T / _STEPS
    jacobian[:, 2] *= _STEPS[2] / -math.expm1(-_STEPS[2])  # distance falls exponentially with the log of the size
    velocity = jacobian @ (*track.velocity, track.growth)

    change, spread = np.zeros((6, 6)), np.zeros((6, 6))
    change[:3, :3] = change[3:, 3:] = jacobian
    change[3:, :2], change[3:, 2] = -track.growth * jacobian[:, :2], -velocity  # a wrong depth scales the velocity too
    for i, (variance, covariance, rate_variance, _) in enumerate(track.spreads):
        spread[i::3, i::3] = (variance, covariance), (covariance, rate_variance)
    return Place(position, velocity, change @ spread @ change.T)


def positions_of(lens: Lens, tracks: Sequence[Track], width_m: float) -> NDArray:
    """The position that `locate` gives for each, or NaN. Many take hardly longer than one."""
    positions, current = np.full((len(tracks), 3), np.nan), list(map(_is_current, tracks))
    if any(current):
        boxes = np.array([track.box for track in tracks])[current]
        positions[current] = _centres(lens, boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]) * (width_m / 2)
    return positions


def _is_current(track: Track) -> bool:
    return track.state.has_target and min(track.box[2:]) > 0


def _centres(lens: Lens, middles: NDArray, sizes: NDArray) -> NDArray:
    """Each edge spans a plane with the camera. A ball of radius 1 touches the left and right ones, midway between the
    others. That holds off axis too, where its picture is an ellipse whose centre is not the ball's."""
    rays = lens.rays(middles[:, None, None] + _EDGES * sizes[:, None, None])
    normals = np.cross(rays[..., 0, :], rays[..., 1, :])
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    normals[:, 2] -= normals[:, 3]
    return np.linalg.solve(normals[:, :3], (1.0, 1.0, 0.0))
