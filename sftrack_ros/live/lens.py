"""From a sensor pixel to an undistorted ray, and the calibration files that describe it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size

TERMS = {"plumb_bob": 8, "rational_polynomial": 8, "radtan": 4, "equidistant": 4}
CRITERIA = (
    cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS,
    200,
    1e-4,
)  # the default stops short in a wide lens's corners
MAX_MISS_PX = 0.01
ORIGIN = np.zeros(3)


class Lens:
    def __init__(self, size: Size, matrix: Sequence[float], model: str, distortion: Sequence[float]) -> None:
        self._size, self._matrix = tuple(map(int, size)), np.array(matrix, float).reshape(3, 3)
        terms, count = np.array(distortion, float), TERMS.get(model or "plumb_bob", 0)
        if not (np.isfinite([*self._matrix.flat, *terms]).all() and (self._matrix.diagonal() > 0).all()):
            raise InputError("the camera's info holds no calibration")
        self._fisheye = model == "equidistant"
        if terms[count:].any():
            raise InputError(f"the calibration has {len(terms)} terms of {model!r}; known are {', '.join(TERMS)}")
        self._terms = np.pad(terms, (0, 8))[: 4 if self._fisheye else 8]

    @classmethod
    def from_camera_info(cls, info: Any) -> Self:
        roi, (bin_x, bin_y) = info.roi, (info.binning_x or 1, info.binning_y or 1)
        size = (roi.width or info.width) // bin_x, (roi.height or info.height) // bin_y
        matrix = (np.reshape(info.k, (3, 3)) - np.outer([roi.x_offset, roi.y_offset, 0], [0, 0, 1])).T / (
            bin_x,
            bin_y,
            1,
        )
        return cls(size, matrix.T, info.distortion_model, info.d)

    @classmethod
    def from_file(cls, url: str) -> Self:
        """Read the YAML of camera_calibration or of Kalibr. `#cam1` after the path chooses among Kalibr's cameras."""
        name, chosen, number = url.partition("#cam")
        path = Path(unquote(name.removeprefix("file://")) if name.startswith("file://") else name).expanduser()
        try:
            file = yaml.safe_load(path.read_bytes()) or {}
            if "cam0" not in file:
                matrix, terms = file["camera_matrix"]["data"], file["distortion_coefficients"]["data"]
                return cls((file["image_width"], file["image_height"]), matrix, file.get("distortion_model", ""), terms)
            if "cam1" in file and not chosen:
                raise InputError("it has several cameras; choose one by adding #cam0 or #cam1 to the path")
            camera = file[f"cam{number or 0}"]
            if camera["camera_model"] != "pinhole":
                raise InputError(f"its camera model is {camera['camera_model']!r}, and only pinhole is known")
            (fx, fy, cx, cy), (width, height) = camera["intrinsics"], camera["resolution"]
            matrix = fx, 0, cx, 0, fy, cy, 0, 0, 1
            return cls((width, height), matrix, camera["distortion_model"], camera["distortion_coeffs"])
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise InputError(f"cannot use the calibration {url}: {cause}") from error

    def check_sensor(self, size: Size) -> None:
        if size != self._size and any(self._size):
            raise InputError("the calibration is for {}x{} pixels, but the events are {}x{}".format(*self._size, *size))

    def ray(self, u: float, v: float) -> tuple[float, float, float] | None:
        """The unit vector in the optical frame, or None for a pixel that the calibration does not reach."""
        x, y, z = self.rays(np.array([u, v], float)).tolist()
        return None if math.isnan(z) else (x, y, z)

    def rays(self, pixels: NDArray) -> NDArray:
        """Likewise for pixels along the last axis; NaN for those that it does not reach."""
        flat, matrix, terms = pixels.reshape(-1, 1, 2), self._matrix, self._terms
        rays = np.ones((len(flat), 1, 3))
        if self._fisheye:
            rays[..., :2] = cv2.fisheye.undistortPoints(flat, matrix, terms)
        else:
            ideal = cv2.undistortImagePoints(flat, matrix, terms, None, CRITERIA).reshape(flat.shape)
            rays[..., :2] = (ideal - matrix[:2, 2]) / matrix.diagonal()[:2]
        project = cv2.fisheye.projectPoints if self._fisheye else cv2.projectPoints
        again = project(rays, ORIGIN, ORIGIN, matrix, terms)[0].reshape(flat.shape)
        rays[~(np.abs(again - flat).max(2) < MAX_MISS_PX)] = np.nan
        return (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).reshape(*pixels.shape[:-1], 3)
