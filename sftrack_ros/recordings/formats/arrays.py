"""Files of named arrays: four columns side by side, one table with named fields, or an N x 4 array."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing import get_context
from posixpath import basename, dirname, join
from typing import Any

import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.columns import FIELDS, Column, ColumnRecording, find_named
from sftrack_ros.recordings.tables import MAX_SLICES

Arrays = Mapping[str, Any]  # by their paths in the file

BLOCK_ROWS = 1 << 16
SAMPLE_ROWS, SLICE_ROWS = 1 << 13, 128
DAMAGE = (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError)


class ArrayRecording(ColumnRecording):
    _offset_us = 0

    @abstractmethod
    def _arrays(self) -> AbstractContextManager[Arrays]:
        """Open the file, and give its arrays."""

    def _count_rows(self, array: Any) -> int:
        return int(array.shape[_long_axis(array)])

    def _stated_size(self, arrays: Arrays) -> Size | None:
        width, height = (self._number(arrays, name) for name in ("width", "height"))
        return (width, height) if width and height else None

    def _open(self, topic: str | None) -> Size | None:
        with self._arrays() as arrays:
            holders = _find_holders(arrays)
            if not holders:
                found = ", ".join(f"{name[1:]} {array.shape}" for name, array in arrays.items())[:200]
                raise InputError(f"{self.path} has neither t, x, y and p nor an N x 4 array; it holds {found!r}")
            self._paths, self._fields = holders[self._choose(topic, list(holders))]
            self._rows = min(self._count_rows(arrays[path]) for path in self._paths)
            if any(arrays[path].shape[_long_axis(arrays[path])] > self._rows for path in self._paths):
                self._notice(f"only its first {self._rows:,} events are complete")
            time_name = self._fields[0] if self._fields else basename(self._paths[0]) if self._paths[1:] else None
            if (offset_us := self._number(arrays, "t_offset")) is not None:  # DSEC
                self._offset_us, self._time_unit = offset_us, self._time_unit or "us"
            slices = min(MAX_SLICES, self._rows // BLOCK_ROWS + 1) * (self._rows > SAMPLE_ROWS + SLICE_ROWS)
            starts = np.linspace(SAMPLE_ROWS, self._rows - SLICE_ROWS, slices + 1, dtype=int)[1:].tolist()
            parts = [self._columns(arrays, 0, SAMPLE_ROWS if slices else self._rows)]
            parts += [self._columns(arrays, start, SLICE_ROWS) for start in starts]
            sample = [np.concatenate(column) for column in zip(*filter(None, parts), strict=True)]
            self._settle(sample or [np.empty(0)], self._rows, time_name)
            return self._stated_size(arrays)

    def _blocks(self) -> Iterator[Sequence[Column]]:
        with self._arrays() as arrays:
            for start in range(0, self._rows, BLOCK_ROWS):
                self.progress = start / self._rows
                if columns := self._columns(arrays, start, BLOCK_ROWS):
                    yield columns
                else:
                    self._notice(f"left out up to {BLOCK_ROWS:,} damaged events from number {start:,} on")

    def _microseconds(self, t: Column) -> Column:
        t = super()._microseconds(t)
        return t + self._offset_us if self._offset_us else t

    def _columns(self, arrays: Arrays, start: int, count: int) -> list[Column]:
        """Return none if that part of the file is damaged."""
        rows = slice(start, min(start + count, self._rows))
        try:
            blocks = [
                arrays[path][:, rows].T if _long_axis(arrays[path]) else arrays[path][rows] for path in self._paths
            ]
        except DAMAGE:
            return []
        columns = blocks if blocks[1:] else [blocks[0][name] for name in self._fields] or blocks[0].T
        return [np.ascontiguousarray(column).ravel() for column in columns]

    def _number(self, arrays: Arrays, name: str) -> int | None:
        """A single number that stands in the events' group, or beside it."""
        for group in str(self.topic), dirname(str(self.topic)):
            array = arrays.get(join(group, name))
            if array is not None and array.size == 1 and array.dtype.kind in "iuf" and np.isfinite(array[()]).all():
                return int(array[()].item())
        return None


class LoadedRecording(ArrayRecording):
    """NumPy's and MATLAB's own files. A .npy is mapped; the libraries load the others whole."""

    _loaded: Arrays | None = None

    @abstractmethod
    def _load(self) -> Arrays: ...

    @contextmanager
    def _arrays(self) -> Iterator[Arrays]:
        try:
            self._loaded = self._loaded or self._load()
        except Exception as error:  # on a damaged file, their parsers raise errors of every kind
            raise InputError(f"cannot read {self.path} as {self.format}: {' '.join(str(error).split())}") from None
        yield self._loaded


class NumpyRecording(LoadedRecording):
    format = "NumPy"

    def _load(self) -> Arrays:
        content = np.load(self.path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return {"/events": np.asarray(content)}
        with content:
            return {f"/{name}": np.asarray(array) for name, array in content.items()}


class MatlabRecording(LoadedRecording):
    format = "MATLAB"

    def _load(self) -> Arrays:
        from scipy.io import loadmat

        def flatten(group: str, members: dict[str, Any]) -> Iterator[tuple[str, Any]]:
            for name, member in members.items():
                if isinstance(member, dict):
                    yield from flatten(join(group, name), member)
                elif isinstance(member, np.ndarray | int | float):
                    yield join(group, name), np.asarray(member)

        with ProcessPoolExecutor(1, get_context("fork")) as apart:  # a damaged file can crash SciPy's parser
            return dict(flatten("/", apart.submit(loadmat, self.path, simplify_cells=True).result()))


def _long_axis(array: Any) -> int:
    """MATLAB's files hold their arrays transposed."""
    return int(len(array.shape) == 2 and array.shape[0] in (1, len(FIELDS)) and array.shape[1] > len(FIELDS))


def _find_holders(arrays: Arrays) -> dict[str, tuple[list[str], list[str]]]:
    """By its path, each set of events in the file: the arrays that make it up, and the fields if they have any."""
    holders: dict[str, tuple[list[str], list[str]]] = {}
    unnamed = holders.copy()
    groups: dict[str, list[str]] = {}
    for path, array in arrays.items():
        fields = array.dtype.names or ()
        if not array.shape or len(array.shape) > 2:
            continue
        width = array.shape[1 - _long_axis(array)] if array.shape[1:] else 1
        if width == 1 and (places := find_named(fields)):
            holders[path] = [path], [fields[place] for place in places]
        elif width == 1:
            groups.setdefault(dirname(path), []).append(path)
        elif width == len(FIELDS):
            (holders if "event" in basename(path).lower() else unnamed)[path] = [path], []
    for group, paths in groups.items():
        if places := find_named([basename(path) for path in paths]):
            holders[group] = [paths[place] for place in places], []
    return holders or unnamed
