"""The options that several commands share."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.core.settings import SETTINGS
from sftrack_ros.errors import InputError


def check_seconds(seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds < math.inf:
        raise InputError(f"a time is in seconds since the recording's first event, and cannot be {seconds:g}")
    return seconds


def _setting(name: str) -> object:
    return Option(f"--{name}", help=SETTINGS[name].description, metavar="|".join(SETTINGS[name].choices))


RecordingArgument = Annotated[Path, Argument(help="A bag, or a file of events.", metavar="RECORDING")]
StartOption = Annotated[
    float, Option("--start", help="Seconds since the first event.", metavar="S", callback=check_seconds)
]
ModeOption = Annotated[str, _setting("mode")]
ModelOption = Annotated[str, Option(help="A model's path, or shipped.", metavar="PATH", show_default="shipped")]
DeviceOption = Annotated[str, _setting("device")]
TopicOption = Annotated[str | None, Option("--topic", help="The events topic of a bag that has several.")]
SizeOption = Annotated[
    str | None, Option("--size", help="The sensor's size, where the file does not say.", metavar="WxH")
]
TimeUnitOption = Annotated[
    str | None, Option("--time-unit", help="The unit of time in a text or array file.", metavar="s|ms|us|ns")
]
LiveOption = Annotated[
    bool, Option("--live", help="Play the recording through the node in real time, delay included. Needs ROS 2.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
ReportOption = Annotated[Path | None, Option("--report", help="Write a self-contained HTML page.", metavar="OUT.html")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = re.fullmatch(r"(\d{1,9})[xX,](\d{1,9})", text.strip())
    if not sides:
        raise InputError(f"--size takes WIDTHxHEIGHT, such as 640x480, not {text!r}")
    return int(sides[1]), int(sides[2])


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, or over a file of a bag that is one, or twice to one file."""
    taken = {path.resolve() for path in filter(None, inputs)}
    for output in filter(None, outputs):
        target = output.resolve()
        if target in taken or (target.parent in taken and target.suffix in (".mcap", ".db3", ".yaml")):
            raise InputError(f"will not write over {output}: this command already uses it")
        taken.add(target)
