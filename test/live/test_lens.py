from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.live.lens import Lens

K = np.array([[420.0, 0, 330], [0, 410, 235], [0, 0, 1]])


def camera_info(model="plumb_bob", d=(), k=K, binning=0, roi=(0, 0, 0, 0)):
    window = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    return SimpleNamespace(
        width=640,
        height=480,
        distortion_model=model,
        d=d,
        k=k.ravel(),
        binning_x=binning,
        binning_y=binning,
        roi=window,
    )


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.37, 0.15, -0.0003, -0.0008, 0.0]),
        ("rational_polynomial", [0.5, 0.1, 0.001, 0.002, 0.01, 0.8, 0.05, 0.005]),
        ("equidistant", [-0.04, 0.02, -0.01, 0.002]),
    ],
)
def test_opencv_projects_each_ray_back_onto_its_pixel(model, d):
    lens = Lens.from_camera_info(camera_info(model, d))
    pixels = np.vstack([np.random.default_rng(0).uniform(0, (640, 480), (200, 2)), [(0, 0), (640, 480), (330, 235)]])
    rays = np.array([lens.ray(*pixel) for pixel in pixels])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    assert project(rays[None], np.zeros(3), np.zeros(3), K, np.array(d))[0].reshape(-1, 2) == pytest.approx(
        pixels, abs=1e-3
    )
    assert np.linalg.norm(rays, axis=1) == pytest.approx(1)


def test_binning_and_a_region_of_interest_are_undone():
    part = Lens.from_camera_info(camera_info(d=[-0.1], binning=2, roi=(100, 40, 400, 300)))
    assert part.ray(30, 20) == pytest.approx(Lens.from_camera_info(camera_info(d=[-0.1])).ray(160, 80))


def test_there_is_no_ray_where_the_calibration_does_not_reach():
    assert Lens.from_camera_info(camera_info(d=[-0.9])).ray(0, 0) is None


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (camera_info(k=K * 0), "no calibration"),
        (camera_info(d=[np.nan]), "no calibration"),
        (camera_info("double_sphere", [0.1, 0.5]), "double_sphere"),
        (camera_info(binning=2), "320x240 pixels, but the events are 640x480"),
    ],
)
def test_a_calibration_that_would_give_wrong_rays_is_refused(info, cause):
    with pytest.raises(InputError, match=cause):
        Lens.from_camera_info(info).check_sensor((640, 480))


USUAL = """
image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [420, 0, 330, 0, 410, 235, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 2e-03, 0, 0]}
"""
KALIBR = """
cam0:
  camera_model: pinhole
  intrinsics: [420, 410, 330, 235]
  distortion_model: radtan
  distortion_coeffs: [-0.3, 0.1, 2e-03, 0]
  resolution: [640, 480]
"""
STEREO = KALIBR.replace("420", "300") + KALIBR.replace("cam0", "cam1")


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (USUAL, "{}/a b.yaml"),
        (USUAL.replace("distortion_model: plumb_bob", ""), "file://{}/a%20b.yaml"),
        (KALIBR, "file://{}/a b.yaml"),
        (STEREO, "{}/a b.yaml#cam1"),
    ],
)
def test_a_file_gives_the_rays_of_the_same_camera_info(tmp_path, text, url):
    (tmp_path / "a b.yaml").write_text(text)
    lens = Lens.from_file(url.format(tmp_path))
    lens.check_sensor((640, 480))
    assert lens.ray(20, 400) == pytest.approx(Lens.from_camera_info(camera_info(d=[-0.3, 0.1, 0.002])).ray(20, 400))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STEREO, "several cameras"),
        (KALIBR.replace("pinhole", "omni"), "'omni'"),
        (KALIBR.replace("radtan", "fov"), "'fov'"),
        (USUAL.replace("camera_matrix", "matrix"), "lacks 'camera_matrix'"),
        (USUAL.replace("420", "0"), "no calibration"),
        (USUAL.replace("640", "wide"), "wide"),
        ("", "lacks 'camera_matrix'"),
        ("a: [", "line 1"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=f"camera.yaml: .*{cause}"):
        Lens.from_file(str(tmp_path / "camera.yaml"))
