"""Events as CSV or text, one to a line."""

import re
from collections.abc import Iterator, Sequence

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.columns import FIELDS, Column, ColumnRecording, find_named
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
            places = list(range(len(FIELDS)))
        elif table.width:
            raise InputError(f"{self.path} has {table.width} columns; name t, x, y and p in a header")
        else:
            raise InputError(f"{self.path} holds no rows of numbers, so no events")
        self._columns = places
        sample, rows = table.sample(places)
        self._settle(list(sample.T), rows, table.names[places[0]] if table.names else None)
        for pattern in SIZE_PATTERNS:
            if match := re.search(pattern, "\n".join(table.preamble), re.IGNORECASE | re.MULTILINE):
                return int(match[1]), int(match[2])
        return None

    def _blocks(self) -> Iterator[Sequence[Column]]:
        for block in self._table.blocks(self._columns):
            self.progress = self._table.progress
            yield list(block.T)
        if self._table.is_cut_short:
            self._notice("it is cut short within its last line")
