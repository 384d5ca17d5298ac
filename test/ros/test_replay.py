import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.timed import first_label
from sftrack_ros.recordings.recording import open_recording
from sftrack_ros.ros.replay import follow_live

pytestmark = pytest.mark.usefixtures("ros")


def test_the_live_node_follows_the_first_box_and_each_answer_counts_from_its_arrival(moving_square):
    start, box = first_label(moving_square.labels)

    steps = list(follow_live(open_recording(moving_square.path), box, start, 10_000))

    assert sum(len(step.packet.events) for step in steps) == moving_square.count
    tracks = [track for step in steps for track in step.tracks]
    assert (tracks[0].t, tracks[0].box) == (100_000, box)
    assert {track.id for track in tracks} == {tracks[0].id}
    assert np.all(np.diff([track.t for track in tracks]) >= 0)
    assert tracks[1].t > 101_000 and tracks[-1].t > 1_000_000  # later than the packets that they answer
    assert min(step.update_ms for step in steps if step.update_ms is not None) > 0
    assert tracks[-1].box == pytest.approx((160, 100, 40, 40), abs=15)


@pytest.mark.parametrize(
    "box, start, parameters, cause",
    [
        ((900, 900, 10, 10), 0.1, {}, "320x240"),
        ((10, 10, 10, 10), 1.5, {}, "nothing to track from 1.5 s"),
        (None, 0, {"model": "no: such 'model'"}, "no: such 'model'"),
    ],
)
def test_a_failed_replay_names_the_cause(moving_square, box, start, parameters, cause):
    with pytest.raises(InputError, match=cause):
        list(follow_live(open_recording(moving_square.path), box, start, parameters=parameters))


def test_with_room_for_several_the_node_picks_and_every_answer_comes_back(moving_square):
    steps = follow_live(open_recording(moving_square.path), None, parameters={"max_targets": 4})
    assert [track.box for track in list(steps)[-1].current if track.state.has_target] == [
        pytest.approx((160, 100, 40, 40), abs=15)
    ]
