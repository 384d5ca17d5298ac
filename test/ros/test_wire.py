"""Messages packed by hand read back through the real type support."""

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from geometry_msgs.msg import Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sftrack.msg import Targets
from sftrack.msg import Track as TrackMessage
from vision_msgs.msg import Detection2DArray

from sftrack_ros.core.track import Spread, State, Track
from sftrack_ros.live import wire
from sftrack_ros.live.place import Place


@pytest.mark.parametrize("frame_id", ["x" * length for length in range(9)] + ["caméra/optical"])
@pytest.mark.parametrize("state", State)
def test_every_field_reads_back_at_every_alignment(frame_id, state):
    rng = np.random.default_rng(len(frame_id))
    x, y, w, h, vx, vy, score = rng.random(7, np.float32).tolist()
    track = Track(2**53 + 1, 7 ** len(frame_id[:9]), (x, y, w, h), (vx, vy), score, state)
    stamp = 1_800_000_000_123_456_789

    read = deserialize_message(wire.pack_track(stamp, frame_id, track), TrackMessage)
    header = read.header
    assert (header.stamp.sec, header.stamp.nanosec, header.frame_id) == (1_800_000_000, 123_456_789, frame_id)
    box = (read.x, read.y, read.width, read.height)
    assert (read.sensor_time_us, read.id, box, (read.vx, read.vy), read.score, read.state) == track[:6]
    assert getattr(TrackMessage, state.name) == state

    read = deserialize_message(wire.pack_bearing(stamp, frame_id, (x, y, w)), Vector3Stamped)
    assert (read.header, read.vector.x, read.vector.y, read.vector.z) == (header, x, y, w)

    spreads = Spread(1, 2, 3, 4), Spread(5, 6, 7, 8), Spread(9, 10, 11, 12)
    others = [
        track._replace(id=10**n, state=State.STILL, class_id="é" * (n % 2) + "x" * n, spreads=spreads) for n in range(9)
    ]
    tracks = [track, *others]
    read = deserialize_message(wire.pack_targets(stamp, frame_id, track.t, tracks), Targets)
    assert (read.header, read.sensor_time_us) == (header, track.t)
    for found, sent in zip(read.targets, tracks, strict=True):
        box = (found.x, found.y, found.width, found.height)
        assert (found.id, box, (found.vx, found.vy), found.score, found.state, found.class_id) == sent[1:7]
        assert np.array_equal(found.covariance, sent.covariance.ravel())
        assert getattr(found, state.name) == state

    read = deserialize_message(wire.pack_detections(stamp, frame_id, tracks), Detection2DArray)
    assert read.header == header
    for found, sent in zip(read.detections, tracks if state.has_target else others, strict=True):
        centre, (result,) = found.bbox.center.position, found.results
        assert (centre.x, centre.y, found.bbox.size_x, found.bbox.size_y) == (x + w / 2, y + h / 2, w, h)
        assert (found.header, found.id, result.pose.pose.orientation.w) == (header, str(sent.id), 1)
        assert (result.hypothesis.class_id, result.hypothesis.score) == (sent.class_id or "target", score)
        assert np.array_equal(result.pose.covariance, np.pad(sent.covariance[:2, :2], (0, 4)).ravel())


@pytest.mark.parametrize("length", range(9))
def test_odometry_reads_back_at_every_alignment(length):
    place = Place(np.array([1.0, 2, 3]), np.array([4.0, 5, 6]), np.arange(36.0).reshape(6, 6))
    read = deserialize_message(wire.pack_odometry(5, "camera", "x" * length, place), Odometry)
    assert (read.header.stamp.nanosec, read.header.frame_id, read.child_frame_id) == (5, "camera", "x" * length)
    position, velocity = read.pose.pose.position, read.twist.twist.linear
    assert (position.x, position.y, position.z, velocity.x, velocity.y, velocity.z) == (1, 2, 3, 4, 5, 6)
    assert read.pose.pose.orientation.w == 1
    for found, at in (read.pose, 0), (read.twist, 3):
        expected = np.eye(6) * wire.UNKNOWN_VARIANCE
        expected[:3, :3] = place.covariance[at : at + 3, at : at + 3]
        assert np.array_equal(found.covariance, expected.ravel())
