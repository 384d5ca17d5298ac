"""Messages packed by hand read back through the real type support."""

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from geometry_msgs.msg import Vector3Stamped
from rclpy.serialization import deserialize_message
from sftrack.msg import Track as TrackMessage
from vision_msgs.msg import Detection2DArray

from sftrack_ros.core.track import State, Track
from sftrack_ros.live import wire


@pytest.mark.parametrize("frame_id", ["x" * length for length in range(9)] + ["caméra/optical"])
@pytest.mark.parametrize("state", State)
def test_every_field_reads_back_at_every_alignment(frame_id, state):
    rng = np.random.default_rng(len(frame_id))
    x, y, w, h, vx, vy, score = rng.random(7, np.float32).tolist()
    track = Track(2**53 + 1, 7 ** len(frame_id[:9]), (x, y, w, h), (vx, vy), score, state)
    stamp = wire.pack_stamp(1_800_000_000_123_456_789)

    read = deserialize_message(wire.pack_track(stamp, frame_id, track), TrackMessage)
    header = read.header
    assert (header.stamp.sec, header.stamp.nanosec, header.frame_id) == (1_800_000_000, 123_456_789, frame_id)
    box = (read.x, read.y, read.width, read.height)
    assert (read.sensor_time_us, read.id, box, (read.vx, read.vy), read.score, read.state) == track[:6]
    assert getattr(TrackMessage, state.name) == state

    read = deserialize_message(wire.pack_bearing(stamp, frame_id, (x, y, w)), Vector3Stamped)
    assert (read.header, read.vector.x, read.vector.y, read.vector.z) == (header, x, y, w)

    read = deserialize_message(wire.pack_detections(stamp, frame_id, track), Detection2DArray)
    assert (read.header, len(read.detections)) == (header, state.has_target)
    for found in read.detections:
        centre, (result,) = found.bbox.center.position, found.results
        assert (centre.x, centre.y, found.bbox.size_x, found.bbox.size_y) == (x + w / 2, y + h / 2, w, h)
        assert (found.header, found.id, result.pose.pose.orientation.w) == (header, str(track.id), 1)
        assert (result.hypothesis.class_id, result.hypothesis.score) == ("target", score)
