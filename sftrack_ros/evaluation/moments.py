"""What the camera saw at chosen moments of a recording."""

from collections.abc import Iterable, Iterator, Sequence

from sftrack_ros.drawing.overlay import Overlay
from sftrack_ros.drawing.pen import Image
from sftrack_ros.evaluation.offline import packets
from sftrack_ros.events.array import Events
from sftrack_ros.events.limits import Size


def pictures_at(chunks: Iterable[Events], size: Size, times: Sequence[float]) -> Iterator[Image]:
    """For each of the rising `times` in seconds, the events just before it. Reads no further than the last."""
    overlay = Overlay(*size)
    cuts_us = [round(t * 1e6) for t in times]
    stream = packets(chunks, None, cuts_us)
    packet = next(stream, None)
    origin_us = packet.origin_us if packet else 0
    for cut_us in cuts_us:
        while packet and packet.end_us <= cut_us:
            overlay.add(packet.events)
            packet = next(stream, None)
        yield overlay.draw_events(origin_us + cut_us)
