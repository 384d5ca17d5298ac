"""EventPacket and EventArray messages, read from their serialized bytes without ROS and without a copy."""

import struct
from typing import NamedTuple

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import MAX_PACKET_BYTES

# The name does not tell the layout: the second is EventPacket under its old name.
PACKET_TYPES = ("event_camera_msgs/msg/EventPacket", "event_array_msgs/msg/EventArray")
ARRAY_TYPES = ("dvs_msgs/msg/EventArray", "dv_ros2_msgs/msg/EventArray", "prophesee_event_msgs/msg/EventArray")

# The encodings of their events.
CDR_ARRAY = "cdr_array"
ROS1_ARRAY = "ros1_array"
WIDE_ARRAY = "wide_array"

EVENT_BYTES = 13
CDR_EVENT_STRIDE = 16
WIDE_EVENT_BYTES = 20

_LITTLE_ENDIAN_CDR = b"\x00\x01"
_MAX_TEXT_BYTES = 4096
_STAMP = struct.Struct("<4xiII")  # CDR's prefix and ROS 1's header.seq both take four bytes
_SIZE = struct.Struct("<II")
_PACKET = struct.Struct("<QQI")
_COUNT = struct.Struct("<I")


class Message(NamedTuple):
    stamp_ns: int
    frame_id: str
    width: int
    height: int
    seq: int | None  # an EventArray has none
    time_base: int
    encoding: str
    payload: bytes | memoryview


def parse_packet(data: bytes | memoryview, ros1: bool = False) -> Message:
    view = memoryview(data)
    try:
        stamp_ns, frame_id, width, height, at = _parse_start(view, ros1)
        at += 0 if ros1 else (4 - at) % 8
        seq, time_base, length = _PACKET.unpack_from(view, at)
        encoding, at = _text(view, at + _PACKET.size, length)
        at += 1  # is_bigendian, which no driver sets and no decoder heeds
        at += 0 if ros1 else -at % 4
        (length,) = _COUNT.unpack_from(view, at)
    except struct.error:
        raise InputError(f"a message of {len(view)} bytes is too short for an EventPacket") from None
    return Message(stamp_ns, frame_id, width, height, seq, time_base, encoding, _payload(view, at + 4, length))


def parse_array(data: bytes | memoryview, ros1: bool = False) -> Message:
    view = memoryview(data)
    try:
        stamp_ns, frame_id, width, height, at = _parse_start(view, ros1)
        (count,) = _COUNT.unpack_from(view, at)
    except struct.error:
        raise InputError(f"a message of {len(view)} bytes is too short for an EventArray") from None
    encoding, stride = (ROS1_ARRAY, EVENT_BYTES) if ros1 else (CDR_ARRAY, CDR_EVENT_STRIDE)
    length = (count - 1) * stride + EVENT_BYTES if count else 0
    # Two ROS 2 ports of prophesee_event_msgs share one name. One has wider events, and the width before the height.
    if count and not ros1 and len(view) - at - 4 == count * WIDE_EVENT_BYTES:
        encoding, length, width, height = WIDE_ARRAY, count * WIDE_EVENT_BYTES, height, width
    return Message(stamp_ns, frame_id, width, height, None, 0, encoding, _payload(view, at + 4, length))


def _parse_start(view: memoryview, ros1: bool) -> tuple[int, str, int, int, int]:
    """Both types open with a header, the height and the width. The last value is the offset after them."""
    seconds, nanoseconds, length = _STAMP.unpack_from(view)
    if not ros1 and view[:2] != _LITTLE_ENDIAN_CDR:
        raise InputError(f"a message starts with {view[:2].hex()}, so it is not little-endian CDR")
    frame_id, at = _text(view, _STAMP.size, length)
    at += 0 if ros1 else -at % 4
    height, width = _SIZE.unpack_from(view, at)
    return seconds * 1_000_000_000 + nanoseconds, frame_id, width, height, at + _SIZE.size


def _text(view: memoryview, at: int, length: int) -> tuple[str, int]:
    if length > _MAX_TEXT_BYTES:
        raise InputError(f"a message holds a name of {length:,} bytes; the limit is {_MAX_TEXT_BYTES:,}")
    return str(view[at : at + length], "utf-8", "replace").partition("\0")[0], at + length


def _payload(view: memoryview, at: int, length: int) -> memoryview:
    if at + length > len(view):
        raise InputError(f"a message announces {length:,} bytes of events but holds {len(view) - at:,}")
    if length > MAX_PACKET_BYTES:
        raise InputError(f"a packet holds {length:,} bytes; the limit is {MAX_PACKET_BYTES:,}")
    return view[at : at + length]
