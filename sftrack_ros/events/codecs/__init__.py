"""Decoders of event payloads. Each is compiled, or loaded from the cache, when it is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from sftrack_ros.errors import InputError
from sftrack_ros.events.messages import CDR_ARRAY, ROS1_ARRAY, WIDE_ARRAY

if TYPE_CHECKING:
    from sftrack_ros.events.codecs.decoder import Decoder

# The encodings that an EventPacket may name, then our own names for the body of an EventArray.
PACKET_ENCODINGS = ("evt3", "evt2", "evt21", "libcaer", "libcaer_cmp", "mono", "trigger")

_DECODERS = {
    "evt3": ("evt3", "Evt3Decoder"),
    "evt2": ("evt2", "Evt2Decoder"),
    "evt21": ("evt2", "Evt21Decoder"),
    "evt21_legacy": ("evt2", "LegacyEvt21Decoder"),
    "evt4": ("evt2", "Evt4Decoder"),
    "libcaer": ("libcaer", "LibcaerDecoder"),
    "libcaer_cmp": ("libcaer_cmp", "LibcaerCmpDecoder"),
    "mono": ("mono", "MonoDecoder"),
    "trigger": ("mono", "TriggerDecoder"),
    CDR_ARRAY: ("event_array", "CdrArrayDecoder"),
    ROS1_ARRAY: ("event_array", "Ros1ArrayDecoder"),
    WIDE_ARRAY: ("event_array", "WideArrayDecoder"),
}


def check_encoding(encoding: str) -> None:
    if encoding not in _DECODERS:
        raise InputError(f"unknown encoding {encoding[:40]!r}; sftrack reads {', '.join(PACKET_ENCODINGS)}")


def make_decoder(encoding: str, width: int, height: int) -> "Decoder":
    check_encoding(encoding)
    module, name = _DECODERS[encoding]
    decoder: Decoder = getattr(import_module(f"{__name__}.{module}"), name)(width, height)
    return decoder


def warm_up() -> None:
    """Load every decoder and pass it each kind of buffer."""
    for encoding in _DECODERS:
        decoder = make_decoder(encoding, 1, 1)
        for buffer in (bytes(33), bytearray(33)):
            decoder.decode(buffer)
            decoder.decode(memoryview(buffer)[1:])
