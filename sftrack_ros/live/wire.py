"""The answers as serialised messages (little-endian CDR), packed many times faster than rclpy builds them."""

import struct
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sftrack_ros.core.track import State, Track
from sftrack_ros.live.place import Place

CLASS_ID = "target"  # of a detection that no detector has named
UNKNOWN_VARIANCE = 1e6
_CDR = b"\x00\x01\x00\x00"
_MAX_STAMP_NS = 2**31 * 10**9 - 1
_STAMP = struct.Struct("<iI")
_HEADER = struct.Struct("<4xiII")  # the stamp, and the length of frame_id
_TRACK = struct.Struct("<qIB3x7f")
_VECTOR = struct.Struct("<3d")
_COUNT = struct.Struct("<I")
_TIME_AND_COUNT = struct.Struct("<qI")
_TARGET = struct.Struct("<IB3x7f")
_COVARIANCE = struct.Struct("<f4xf8xf4xff4xf8xf4xf")  # 4x4, in which x and y are independent
# The score, an empty pose with the variances of x and y, and the box.
_DETECTION = struct.Struct("<d48xdd48xd224x5d")


def _pack_stamp(stamp_ns: int) -> bytes:
    return _STAMP.pack(*divmod(min(stamp_ns, _MAX_STAMP_NS), 10**9))


def pack_track(stamp_ns: int, frame_id: str, track: Track) -> bytes:
    """sftrack/Track"""
    fields = _TRACK.pack(track.t, track.id, track.state, track.score, *track.box, *track.velocity)
    return _CDR + _pack_stamp(stamp_ns) + _text(frame_id, 8) + fields


def unpack_track(data: bytes | memoryview) -> tuple[int, Track]:
    """The stamp in ns, and the track."""
    seconds, nanoseconds, length = _HEADER.unpack_from(data)
    at = _HEADER.size + length
    t, target, state, score, x, y, width, height, vx, vy = _TRACK.unpack_from(data, at + (len(_CDR) - at) % 8)
    return seconds * 10**9 + nanoseconds, Track(t, target, (x, y, width, height), (vx, vy), score, State(state))


def pack_bearing(stamp_ns: int, frame_id: str, ray: tuple[float, float, float]) -> bytes:
    """geometry_msgs/Vector3Stamped"""
    return _CDR + _pack_stamp(stamp_ns) + _text(frame_id, 8) + _VECTOR.pack(*ray)


def pack_targets(stamp_ns: int, frame_id: str, t_us: int, tracks: Sequence[Track]) -> bytes:
    """sftrack/Targets"""
    parts = [_CDR, _pack_stamp(stamp_ns), _text(frame_id, 8), _TIME_AND_COUNT.pack(t_us, len(tracks))]
    for _, id, box, velocity, score, state, class_id, _, ((xx, xu, uu, _), (yy, yv, vv, _), _) in tracks:
        fields = _TARGET.pack(id, state, score, *box, *velocity)
        parts += fields, _text(class_id, 4), _COVARIANCE.pack(xx, xu, yy, yv, xu, uu, yv, vv)
    return b"".join(parts)


def pack_detections(stamp_ns: int, frame_id: str, tracks: Sequence[Track]) -> bytes:
    """vision_msgs/Detection2DArray"""
    header, current = _pack_stamp(stamp_ns) + _text(frame_id, 4), [each for each in tracks if each.state.has_target]
    data, one_result = bytearray(header + _COUNT.pack(len(current))), header + _COUNT.pack(1)
    for _, id, (x, y, width, height), _, score, _, class_id, _, (across, down, _) in current:
        data += one_result + _text(class_id or CLASS_ID, 4)
        data += bytes(-len(data) % 8)
        data += _DETECTION.pack(score, 1, across[0], down[0], x + width / 2, y + height / 2, 0, width, height)
        data += _text(str(id), 4)
    return _CDR + data


def pack_odometry(stamp_ns: int, frame_id: str, child_frame_id: str, place: Place) -> bytes:
    """nav_msgs/Odometry. The target's frame has the camera's axes, as how it is turned is unknown."""
    start = _pack_stamp(stamp_ns) + _text(frame_id, 4) + _text(child_frame_id, 4)
    pose, twist = covariances = np.tile(np.eye(6) * UNKNOWN_VARIANCE, (2, 1, 1))
    covariances[:, :3, :3] = place.covariance[:3, :3], place.covariance[3:, 3:]
    numbers = np.concatenate([place.position, (0, 0, 0, 1), pose.ravel(), place.velocity, (0, 0, 0), twist.ravel()])
    return _CDR + start + bytes(-len(start) % 8) + numbers.astype("<f8").tobytes()


@lru_cache(256)
def _text(text: str, align_next: int) -> bytes:
    encoded = text.encode()
    packed = struct.pack("<I", len(encoded) + 1) + encoded + b"\0"
    return packed + bytes(-len(packed) % align_next)
