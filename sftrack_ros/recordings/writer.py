"""Writing recordings."""

from collections.abc import Iterable
from pathlib import Path

from sftrack_ros.core.outputs import replacing
from sftrack_ros.events.array import Events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder


def write_raw(path: str | Path, width: int, height: int, chunks: Iterable[Events]) -> None:
    """Write a Prophesee EVT3 file."""
    header = f"% evt 3.0\n% format EVT3;height={height};width={width}\n% geometry {width}x{height}\n% end\n"
    encoder = Evt3Encoder()
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(header.encode())
        file.writelines(encoder.encode(events) for events in chunks)
