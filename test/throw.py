"""A ball thrown towards a calibrated camera, filmed by the simulator."""

import numpy as np
import yaml

from sftrack_ros.simulation import textures
from sftrack_ros.simulation.actor import Actor, Sprite, poses
from sftrack_ros.simulation.stage import Scene, film

SIZE, FOCAL, CENTRE = (640, 480), 400.0, np.array([320.0, 240.0])
WIDTH, PLANE_Z = 0.2, 1.0  # m
GRAVITY = np.array([0, 9.81, 0])
GIVEN_MS = 40  # when the ball's box is given
AHEAD_MS = 100  # how long before the crossing a planner must know it


class Throw:
    """From 3 to 4 m away, to cross the plane at `crossing` after `flight_ms`."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.flight_ms = int(rng.integers(450, 650))
        self.crossing = rng.uniform((-0.4, -0.2, PLANE_Z), (0.4, 0.3, PLANE_Z))
        self._start, flight_s = rng.uniform((-1.5, 0, 3), (1.5, 0.6, 4)), self.flight_ms / 1000
        self._velocity = (self.crossing - self._start) / flight_s - GRAVITY * flight_s / 2

        # A sphere's picture reaches from one tangent to the other, along each axis.
        position = self.position(np.arange(1, self.flight_ms + 1))
        sideways, ahead = position[:, :2], position[:, 2:]
        middle, half = np.arctan2(sideways, ahead), np.arcsin(WIDTH / 2 / np.hypot(sideways, ahead))
        low, high = (CENTRE + FOCAL * np.tan(middle + side * half) for side in (-1, 1))
        sprite = Sprite(1.0 + 0.6 * textures.clutter(rng, 64), textures.silhouette(rng, 64, "disc"))
        ball = Actor(sprite, poses((low + high) / 2, high - low))
        footage = film(Scene(*SIZE, 0.2 * textures.clutter(rng, 256), ball), rng)
        self.packets = np.split(footage.events, footage.ends[:-1])  # of 1 ms
        self.given_box = tuple(footage.boxes[GIVEN_MS - 1].tolist())

    def position(self, ms):
        seconds = np.asarray(ms)[..., None] / 1000
        return self._start + self._velocity * seconds + GRAVITY * seconds**2 / 2

    def velocity(self, ms):
        return self._velocity + GRAVITY * ms / 1000


def write_calibration(path, size=SIZE, focal=FOCAL):
    matrix = [focal, 0, size[0] / 2, 0, focal, size[1] / 2, 0, 0, 1]
    fields = {"camera_matrix": {"data": matrix}, "distortion_coefficients": {"data": [0] * 5}}
    path.write_text(yaml.safe_dump({"image_width": size[0], "image_height": size[1], **fields}))
    return str(path)
