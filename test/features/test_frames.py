import numpy as np

from sftrack_ros.events.array import make_events
from sftrack_ros.features import frames
from sftrack_ros.features.crop import to_samples
from sftrack_ros.features.frames import Scale, Square


def test_a_frame_is_white_with_off_over_on_and_black_beyond_the_sensor():
    frame = to_samples(make_events(range(4), [1, 1, 2, 7], [0, 0, 1, 1], [0, 1, 1, 1]))
    picture = frames.picture(frame, (4, 4), Square(-1, 0, 5), Scale(1, 5))
    black, white = [0, 0, 0], [255] * 3
    assert picture[0].tolist() == [black, white, [30, 30, 200], white, black]
    assert picture[1, 3].tolist() == [220, 30, 30] and not picture[3:].any()
    assert not frames.picture(frame, (4, 4), Square(9, -9, 5), Scale(1, 5)).any()


def test_points_come_from_the_whole_width_of_a_wide_sensor():
    frame = to_samples(make_events(range(1000), np.arange(1000) + 200, np.full(1000, 300), np.arange(1000) % 2))
    rows = frames.points(frame, Square(850, 250, 100), 300)
    assert rows[:100].tolist() == [[x, 300, x % 2 * 2 - 1] for x in range(850, 950)] and not rows[100:].any()
    assert frames.points(frame, Square(850, 250, 100), 4)[:, 0].tolist() == [850, 883, 916, 949]
