"""Events as CSV or text, one to a line."""

import re
from collections.abc import Iterator

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.columns import FIELDS, ColumnRecording, find_named
from sftrack_ros.recordings.tables import Table

# Metavision's comment, faery's column names, and the first line of the text files from Zurich's RPG.
SIZE_PATTERNS = (
    r"geometry\W+(\d{1,9})\D(\d{1,9})",
    r"x@(\d{1,9}).*y@(\d{1,9})",
    r"y@(?=\d+.*x@(\d{1,9}))(\d{1,9})",
    r"\A\s*(\d{1,4})[ ,;\t]+(\d{1,4})\s*$",
)


class TextRecording(ColumnRecording):
    format = "text"

    def _open(self, topic: str | None) -> Size | None:
        self._table = table = Table(self.path)
        if table.names is not None:
            places = find_named(table.names)
            if places is None:
                found = ", ".join(table.names)[:80]
                raise InputError(f"{self.path}: events need one column each of t, x, y and p, but it has {found!r}")
        elif table.width == len(FIELDS):
            places = self._guess_places(table.blocks(range(len(FIELDS)), may_be_cut=True))
        elif table.width:
            raise InputError(f"{self.path} has {table.width} columns; name t, x, y and p in a header")
        else:
            raise InputError(f"{self.path} holds no rows of numbers, so no events")
        self._places = places
        for block in table.blocks(places, may_be_cut=True):
            if block[:, 0].any():  # zeros say nothing of the unit
                self._settle_unit(table.names[places[0]] if table.names else "", block[:, 0])
                break
        for pattern in SIZE_PATTERNS:
            if match := re.search(pattern, "\n".join(table.preamble), re.IGNORECASE | re.MULTILINE):
                return int(match[1]), int(match[2])
        return None

    def _read(self) -> Iterator[Events]:
        for block in self._table.blocks(self._places, may_be_cut=True):
            self.progress = self._table.progress
            yield self._events(*block.T)
        if self._table.is_cut_short:
            self._notice("it is cut short within its last line")
