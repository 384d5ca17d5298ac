"""The `% key value` header of Prophesee's files."""

import re
from pathlib import Path

from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.binary import read_header

# Older headers name only the camera's system.
SYSTEM_SIZES = {
    **dict.fromkeys((21, 23, 25, 28, 29, 33, 34, 35, 40, 41), (640, 480)),
    **dict.fromkeys((26, 30, 31, 39, 46, 48, 49, 50), (1280, 720)),
}
SYSTEM_ENCODINGS = {system: "3" if system in (30, 40, 46, 48, 49, 50) else "2" for system in SYSTEM_SIZES}


class Header:
    def __init__(self, path: Path) -> None:
        lines, self.data_offset = read_header(path, b"% ", ("end",))
        self.fields = {key: value.strip() for key, _, value in (line.lower().partition(" ") for line in lines)}
        encoding, *options = self.fields.get("format", "").split(";")
        self.fields |= {key: value for key, _, value in (option.partition("=") for option in options)}
        encoding = encoding or self.fields.get("evt") or SYSTEM_ENCODINGS.get(self.system or 0, "")
        self.encoding = re.sub(r"^evt|\.0$|\.", "", encoding)  # "2", "21" or "3"

    @property
    def system(self) -> int | None:
        text = self.fields.get("system_id", "")
        return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None

    @property
    def size(self) -> Size | None:
        for text in (f"{self.fields.get('width')}x{self.fields.get('height')}", self.fields.get("geometry", "")):
            if match := re.fullmatch(r"([1-9][0-9]{0,8})x([1-9][0-9]{0,8})", text):
                return int(match[1]), int(match[2])
        return SYSTEM_SIZES.get(self.system or 0)
