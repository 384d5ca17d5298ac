"""Delimited text as people save it: any usual separator, titles, comments, empty rows, decimal commas."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.errors import InputError

SEPARATORS = (",", "\t", ";", "|", " ")
SAMPLE_LINES = 300
MIN_NUMBERS = 3  # a line with fewer is a title or a detail of the export
MAX_LINE_CHARS = 1 << 16
BLOCK_CHARS = 1 << 18
MAX_SLICES, SLICE_CHARS = 32, 1 << 12  # of a sample, beside the start

_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|```)")  # a spreadsheet's #N/A or #DIV/0! is a bad cell
_BOOLEAN = re.compile(r"\b(?:(true|on)|false|off)\b", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+([,.' ]\d{3})*([,.]\d*)?|[,.]\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)
_SIZE = re.compile(r"\s*\d{2,4}[ ,;\t]+\d{2,4}[ ,;\t]*")
_UNIT = re.compile(r"[(\[]?([mμun]?s|sec|seconds?|px|pixels?|px/s|-|)[)\]]?")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark} ']\d{{3}})+([^\d{mark}]\d*)?") for mark in ",."}


class Table:
    """A file of rows of numbers. Nothing is held in memory but its first lines."""

    def __init__(self, path: str | Path, content: bytes | None = None) -> None:
        """`content` stands in for the file's own, as for a table in an archive."""
        self.path, self._content = Path(path), content
        self.progress = 0.0
        self.is_cut_short = False
        with self._open() as file:
            lines = [file.readline(MAX_LINE_CHARS) for _ in range(SAMPLE_LINES)]
        if any("\0" in line for line in lines[:2]):
            raise InputError(f"{self.path} is not UTF-8 text; if it is a table, save it as CSV in UTF-8")
        lines = [line.rstrip("\n") for line in lines if line]
        self._separator = max(SEPARATORS, key=lambda separator: _score(lines, separator))
        self.names, self._start, self.width = self._find_header(lines)  # names are in lower case, or None
        self.preamble = lines[: self._start]
        cells = [cell for line in lines[self._start :] for cell in self._cells(line) if _looks_numeric(cell)]
        self._decimal_mark = _decimal_mark(cells, self._separator)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each data row's line number and cells. Empty cells at its end are left off."""
        for first_line, text in self._text_blocks():
            yield from self._rows(first_line, text)

    def blocks(self, columns: Sequence[int]) -> Iterator[NDArray[np.float64]]:
        """Yield the finite numbers in the given columns, many rows at a time. An unfinished last row is left out."""
        for first_line, text in self._text_blocks():
            yield self._block(first_line, text, columns)

    def sample(self, columns: Sequence[int]) -> tuple[NDArray[np.float64], int]:
        """Return the first rows and slices of the rest, up to the last, and about how many rows there are."""
        first_line, text = next(self._text_blocks(BLOCK_CHARS // 2), (0, ""))
        parts, size = [self._block(first_line, text, columns)], self.path.stat().st_size
        if len(text) < BLOCK_CHARS // 2:
            return parts[0], len(parts[0])
        done = round(self.progress * size)
        slices = min(MAX_SLICES, size // BLOCK_CHARS + 1)
        with self._open() as file:
            for offset in np.linspace(done, max(done, size - SLICE_CHARS), slices + 1, dtype=int)[1:].tolist():
                file.seek(offset)
                with suppress(InputError):  # reading will name the line
                    parts.append(self._block(0, "\n".join(file.read(SLICE_CHARS).split("\n")[1:-1]), columns))
        return np.concatenate(parts), len(parts[0]) * size // done

    def number(self, cell: str, line: int) -> float:
        text = _normalise(cell)
        group_mark = "." if self._decimal_mark == "," else ","
        if self._decimal_mark is None and re.search(r"\d[,.]\d", text):
            raise self.error(line, f"{cell[:40]!r} could have decimals or thousands; save numbers as 0.5 or 1234")
        if _GROUPED[group_mark].fullmatch(text):
            text = re.sub(f"[{group_mark} ']", "", text)
        elif group_mark == "." and "." in text:
            raise self.error(line, f"{cell[:40]!r} has a decimal point, while other numbers have a decimal comma")
        try:
            return float(text.replace(",", ".") if self._decimal_mark == "," else text)
        except ValueError:
            raise self.error(line, f"{cell[:40]!r} is not a number" if cell else "a cell is empty") from None

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def _open(self) -> TextIO:
        try:
            file = self.path.open("rb") if self._content is None else io.BytesIO(self._content)
            return io.TextIOWrapper(file, "utf-8-sig", "replace")
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None

    def _cells(self, line: str) -> list[str]:
        """A row of numbers with another separator, as in files that were joined, is a row all the same."""
        cells = [] if _COMMENT.match(line) else _split(line, self._separator)
        if cells and not _looks_numeric(cells[0]):
            for separator in SEPARATORS:
                if len(other := _split(line, separator)) == _count_numbers(other) >= MIN_NUMBERS:
                    return other
        return cells

    def _block(self, first_line: int, text: str, columns: Sequence[int]) -> NDArray[np.float64]:
        from sftrack_ros.recordings.plain_rows import parse_plain_rows  # rows() does without numba

        whole, _, last = text.rpartition("\n")
        if 0 < len(self._cells(last)) < self.width:
            text, self.is_cut_short = whole, True
        form = self._separator, self._decimal_mark or "\0", self.width
        if (block := parse_plain_rows(text, *form)) is None:
            text = _BOOLEAN.sub(lambda match: "1" if match[1] else "0", text)
            block = parse_plain_rows(text, *form)
        if block is not None:
            return block.T[list(columns)].T  # each column in one piece
        rows = [self._numbers(cells, line, columns) for line, cells in self._rows(first_line, text)]
        return np.array(rows).reshape(-1, len(columns))

    def _find_header(self, lines: list[str]) -> tuple[list[str] | None, int, int]:
        """Return the column names, the number of lines before the data, and the number of columns."""
        rows = [self._cells(line) for line in lines]
        first = next((index for index, row in enumerate(rows) if _count_numbers(row) >= MIN_NUMBERS), len(rows))
        width = len(rows[first]) if first < len(rows) else 0
        units: list[str] = []
        start = None
        for index in reversed(range(first)):
            names = _split(_normalise(lines[index]).lower().lstrip("#%/ "), self._separator)
            if len(names) < MIN_NUMBERS or any(map(_looks_numeric, names)):
                continue
            if all(map(_UNIT.fullmatch, names)):
                units, start = names, index + 1
            elif not width or len(names) == width or (self._separator != " " and rows[index]):
                for column, unit in enumerate(units[: len(names)]):
                    names[column] += f" ({unit.strip('()[]')})" if unit.strip("-") else ""
                return names, start or index + 1, len(names)
        for index, row in enumerate(rows[:first]):  # a faulty or short first row is no title
            if (count := _count_numbers(row)) and len(row) in (count, width) and not _SIZE.fullmatch(lines[index]):
                return None, index, width
        return None, first, width

    def _text_blocks(self, chars: int = BLOCK_CHARS) -> Iterator[tuple[int, str]]:
        """Yield the data in runs of whole lines, each with the number of its first."""
        with self._open() as file:
            size = max(1, self.path.stat().st_size)
            done = sum(len(file.readline(MAX_LINE_CHARS)) for _ in range(self._start))
            first_line = self._start + 1
            while text := file.read(chars):
                text += (rest := file.readline(MAX_LINE_CHARS))
                next_line = first_line + text.count("\n")
                if len(rest) == MAX_LINE_CHARS:
                    raise self.error(next_line, f"it is longer than {MAX_LINE_CHARS:,} characters")
                done += len(text)
                self.progress = min(1.0, done / size)
                yield first_line, text
                first_line = next_line

    def _rows(self, first_line: int, text: str) -> Iterator[tuple[int, list[str]]]:
        for number, line in enumerate(text.split("\n"), first_line):
            if cells := self._cells(line):
                yield number, cells

    def _numbers(self, cells: list[str], line: int, columns: Sequence[int]) -> list[float]:
        if not max(columns) < len(cells) <= self.width:
            raise self.error(line, f"expected {self.width} cells, found {len(cells)}")
        numbers = [self.number(cells[column], line) for column in columns]
        if not all(map(math.isfinite, numbers)):
            raise self.error(line, "a number is NaN or infinite")
        return numbers


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


def _split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) <= MAX_LINE_CHARS:
        cells = next(csv.reader([line.replace("\0", "?")], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == " " else separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _normalise(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def _looks_numeric(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER.fullmatch(_normalise(cell)) is not None


def _count_numbers(cells: list[str]) -> int:
    return sum(map(_looks_numeric, cells))


def _score(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator frees the most numbers. Failing any numbers, it makes the most cells of a header."""
    rows = [_split(line, separator) for line in lines[:10] + lines[10:][-30:]]
    numbers = sum(count - (len(row) - count) / 2 for row in rows if (count := _count_numbers(row)) >= MIN_NUMBERS)
    return round(2 * numbers), 0 if numbers or separator == " " else sum(map(len, rows))


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    """Return "." or ",", or None where the only marks could as well group thousands, as in 1,234."""
    cells = list(map(_normalise, cells))
    for mark in ",.":
        if any(mark in cell and not _GROUPED[mark].fullmatch(cell) for cell in cells):
            return mark
    for mark, other in (",.", ".,"):
        if any(cell.count(mark) > 1 for cell in cells):
            return other
    # The separator tells which country's spreadsheet wrote the file, so which mark is the less surprising.
    if any("," in cell for cell in cells):
        return "," if separator == ";" else None
    return None if separator == ";" and any("." in cell for cell in cells) else "."
