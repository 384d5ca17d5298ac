"""The answers as serialised messages (little-endian CDR), packed many times faster than rclpy builds them."""

import struct
from functools import lru_cache

from sftrack_ros.core.track import State, Track

CLASS_ID = "target"
_CDR = b"\x00\x01\x00\x00"
_MAX_STAMP_NS = 2**31 * 10**9 - 1
_STAMP = struct.Struct("<iI")
_HEADER = struct.Struct("<4xiII")  # the stamp, and the length of frame_id
_TRACK = struct.Struct("<qIB3x7f")
_VECTOR = struct.Struct("<3d")
_BOX = struct.Struct("<5d")
_SCORE = struct.Struct("<d")
_ONE, _NONE = struct.pack("<I", 1), struct.pack("<I", 0)
_NO_POSE = struct.pack("<7d", 0, 0, 0, 0, 0, 0, 1) + bytes(36 * 8)


def pack_stamp(stamp_ns: int) -> bytes:
    return _STAMP.pack(*divmod(min(stamp_ns, _MAX_STAMP_NS), 10**9))


def pack_track(stamp: bytes, frame_id: str, track: Track) -> bytes:
    """sftrack/Track"""
    fields = _TRACK.pack(track.t, track.id, track.state, track.score, *track.box, *track.velocity)
    return _CDR + stamp + _text(frame_id, 8) + fields


def unpack_track(data: bytes | memoryview) -> tuple[int, Track]:
    """The stamp in ns, and the track."""
    seconds, nanoseconds, length = _HEADER.unpack_from(data)
    at = _HEADER.size + length
    t, target, state, score, x, y, width, height, vx, vy = _TRACK.unpack_from(data, at + (len(_CDR) - at) % 8)
    return seconds * 10**9 + nanoseconds, Track(t, target, (x, y, width, height), (vx, vy), score, State(state))


def pack_bearing(stamp: bytes, frame_id: str, ray: tuple[float, float, float]) -> bytes:
    """geometry_msgs/Vector3Stamped"""
    return _CDR + stamp + _text(frame_id, 8) + _VECTOR.pack(*ray)


def pack_detections(stamp: bytes, frame_id: str, track: Track) -> bytes:
    """vision_msgs/Detection2DArray"""
    header = stamp + _text(frame_id, 4)
    if not track.state.has_target:
        return _CDR + header + _NONE
    x, y, width, height = track.box
    start = b"".join((header, _ONE, header, _ONE, _text(CLASS_ID, 4)))
    box = _BOX.pack(x + width / 2, y + height / 2, 0, width, height)
    score = _SCORE.pack(track.score)
    return b"".join((_CDR, start, bytes(-len(start) % 8), score, _NO_POSE, box, _text(str(track.id), 1)))


@lru_cache(16)
def _text(text: str, align_next: int) -> bytes:
    encoded = text.encode()
    packed = struct.pack("<I", len(encoded) + 1) + encoded + b"\0"
    return packed + bytes(-len(packed) % align_next)
