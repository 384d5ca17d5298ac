import math

import labelled
import numpy as np
import pytest

from sftrack_ros import InputError, State, Tracker
from sftrack_ros.core.rect import Rect
from sftrack_ros.simulation.scenes import make_scene
from sftrack_ros.tracking.kinematics import Kinematics


def test_on_curved_paths_the_velocity_is_near_and_the_covariance_holds_the_truth():
    errors, inside, widths = np.transpose([labelled.motion_errors(make_scene("curving", seed)) for seed in range(6)])
    assert errors.max() < 10 and inside.mean() > 85 and abs(widths.mean()) < 6


@pytest.mark.parametrize("pace_us", [30, 4000, 500_000])
def test_a_bounce_is_followed_within_three_passes_at_any_pace(pace_us):
    rng, late = np.random.default_rng(0), []
    for _ in range(20):
        motion = Kinematics(Rect(0, 0, 20, 20))
        for step in range(1, 44):
            x, y = rng.normal([100 - 2.5 * abs(step - 40), step], 0.15)
            motion.correct(Rect(x, y, 20, 20), [0.015] * 4, step * pace_us)
        late.append(abs(motion.velocity(step * pace_us) * pace_us / 1e6 - (-2.5 + 1j)) / 2.7)
    assert np.median(late) < 0.1


def test_any_timing_of_passes_gives_a_finite_velocity_and_positive_variances():
    rng = np.random.default_rng(0)
    for _ in range(300):
        motion, now_us, box, usual_us = Kinematics(Rect(0, 0, 20, 20)), 0, Rect(0, 0, 20, 20), 10 ** rng.uniform(1, 5)
        for _ in range(40):
            now_us += int(usual_us if rng.random() < 0.7 else 10 ** rng.uniform(0, 13))
            box = box.changed(rng.normal(0, rng.choice([0, 0.01, 0.2]), 4).tolist())
            motion.correct(box, (10 ** rng.uniform(-2.5, 0.5, 4)).tolist(), now_us)
            assert np.isfinite([*motion.course, *np.ravel(motion.spreads)]).all()
            assert (np.array(motion.spreads)[:, [0, 2]] >= 0).all()


def test_the_covariance_grows_while_the_target_is_unseen_and_with_a_prediction(scene):
    footage, tracker = scene("leaving"), Tracker(346, 260, auto_select=False)
    tracker.update(footage.events[: footage.ends[30]])
    tracker.set_target(footage.boxes[30])
    tracks = []
    for start, end in (30, 100), (100, 260), (260, 300):
        tracker.update(footage.events[footage.ends[start] : footage.ends[end]])
        tracks.append(tracker.track)
    seen, ahead = tracks[0], tracks[0].at(tracks[0].t + 20_000)
    assert [track.state for track in tracks] == [State.TRACKING, State.LOST, State.LOST]
    assert seen.covariance[0, 0] < ahead.covariance[0, 0] < tracks[1].covariance[0, 0] < tracks[2].covariance[0, 0]
    assert all(np.linalg.eigvalsh(track.covariance).min() > 0 for track in (*tracks, ahead))
    assert math.dist(Rect.of(ahead.box)[:2], Rect.of(footage.boxes[120])[:2]) < 7  # of 14 px that it travels
    with pytest.raises(InputError, match="earlier"):
        seen.at(seen.t - 1)
