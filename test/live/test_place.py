import cv2
import numpy as np
import pytest

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Spread, State, Track
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.place import locate, positions_of

K = np.array([[420.0, 0, 330], [0, 410, 235], [0, 0, 1]])
WIDTH = 0.2
LENSES = [("plumb_bob", [0.0] * 5), ("plumb_bob", [-0.3, 0.1, 0.001, 0, 0]), ("equidistant", [-0.04, 0.02, 0, 0])]
PINHOLE = Lens((640, 480), K, *LENSES[0])


def box_of(centre, model, terms):
    """Round OpenCV's picture of a ball's surface."""
    surface = np.random.default_rng(0).normal(size=(50_000, 1, 3))
    points = centre + surface / np.linalg.norm(surface, axis=2, keepdims=True) * WIDTH / 2
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(points, np.zeros(3), np.zeros(3), K, np.array(terms, float))[0].reshape(-1, 2)
    return Rect.of((*pixels.min(axis=0), *np.ptp(pixels, axis=0)))


def track(box, velocity=(0, 0), state=State.TRACKING, **more):
    return Track(0, 1, box, velocity, 1.0, state, **more)


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("centre", [(0, 0, 3), (1.3, 0, 2), (-1.2, 0.9, 2), (0.1, -0.1, 0.5), (0, -4, 9)])
def test_a_ball_is_placed_anywhere_in_the_view(lens, centre):
    velocity, step = np.array([2, -1, -3]), 1e-4
    box, later = box_of(centre, *lens), box_of(centre + velocity * step, *lens)
    rates = np.array(box.change_to(later)) * (box.width, box.height, 1, 1) / step
    place = locate(Lens((640, 480), K, *lens), track(box.box, rates[:2], growth=rates[2]), WIDTH)
    assert np.linalg.norm(place.position - centre) < 0.01 * np.linalg.norm(centre)
    assert np.linalg.norm(place.velocity - velocity) < 0.03 * np.linalg.norm(velocity)


def test_the_covariance_is_that_of_places_from_boxes_so_uncertain():
    spreads = Spread(1, 10, 400), Spread(0.25, -2, 100), Spread(4e-4, 1e-3, 0.01)
    place = locate(PINHOLE, track((480, 100, 40, 40), (500, -200), growth=1.5, spreads=spreads), WIDTH)
    random, samples = np.random.default_rng(0), []
    for _ in range(3000):
        (x, vx), (y, vy), (size, growth) = (random.multivariate_normal((0, 0), [s[:2], s[1:3]]) for s in spreads)
        box = Rect(500 + x, 120 + y, 40 * np.exp(size), 40 * np.exp(size)).box
        samples.append(np.hstack(locate(PINHOLE, track(box, (500 + vx, vy - 200), growth=1.5 + growth), WIDTH)[:2]))
    scale = np.sqrt(np.outer(place.covariance.diagonal(), place.covariance.diagonal()))
    assert np.cov(np.transpose(samples)) / scale == pytest.approx(place.covariance / scale, abs=0.12)


def test_there_is_no_place_without_a_current_box_a_width_and_a_calibration_there():
    box = 0, 0, 20, 20
    assert locate(PINHOLE, track(box), WIDTH)
    assert locate(PINHOLE, track(box, state=State.LOST), WIDTH) is None
    assert locate(PINHOLE, track(box), 0) is None
    assert locate(Lens((640, 480), K, "plumb_bob", [-0.9]), track(box), WIDTH) is None


def test_many_tracks_get_the_positions_that_each_gets_alone():
    lens = Lens((640, 480), K, "plumb_bob", [-0.5, 0, 0, 0, 0])  # which does not reach the corners
    boxes = (300, 200, 40, 40), (0, 0, 20, 20), (400, 260, 10, 30), (300, 200, 0, 0)
    tracks = [*map(track, boxes), track(boxes[0], state=State.LOST)]
    alone = [place.position if (place := locate(lens, each, WIDTH)) else [np.nan] * 3 for each in tracks]
    assert np.isnan(alone)[:, 0].tolist() == [False, True, False, True, True]
    np.testing.assert_allclose(positions_of(lens, tracks, WIDTH), alone)
