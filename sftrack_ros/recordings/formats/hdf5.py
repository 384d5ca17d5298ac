"""Events in HDF5: a group of four columns (DSEC), one table with named fields (3ET+), or an N x 4 array (3ET)."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import h5py
import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events
from sftrack_ros.events.limits import MAX_RECORD_BYTES, Size
from sftrack_ros.recordings.formats.columns import FIELDS, Column, ColumnRecording, find_named

with suppress(ImportError):
    import hdf5plugin  # noqa: F401 (registers Blosc and other filters; too large to require)

BLOCK_ROWS = 1 << 16
CHUNK_CACHE_BYTES = 1 << 25
PROPHESEE_FILTER = 0x8ECF
H5PY_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError)


class Hdf5Recording(ColumnRecording):
    format = "HDF5"

    def _open(self, topic: str | None) -> Size | None:
        with self._file() as file:
            holders = _find_holders(file)
            if not holders:
                raise InputError(f"{self.path} has no t, x, y and p; it holds {', '.join(map(str, file))[:200]}")
            holder = file[self._choose(topic, holders)]
            self._names = _field_names(holder)
            self._datasets = [holder[name].name for name in self._names] if _is_group(holder) else [holder.name]
            for name in self._datasets:
                self._check_filters(file[name])
            self._rows = min(_written_rows(file[name]) for name in self._datasets)
            if any(len(file[name]) > self._rows for name in self._datasets):
                self._notice(f"only its first {self._rows:,} events are complete")
            if not self._names:
                starts = range(0, self._rows, BLOCK_ROWS)
                self._places = self._guess_places(holder[start : start + BLOCK_ROWS] for start in starts)
            self._settle_unit(self._names[0] if self._names else "", self._columns(file, 0)[0])
            offset = holder.parent.get("t_offset")
            self._offset_us = int(np.ravel(offset[()])[0]) if isinstance(offset, h5py.Dataset) else 0
            return _stated_size(holder) or _stated_size(file)

    def _read(self) -> Iterator[Events]:
        with self._file() as file:
            # HDF5 keeps its cache of unpacked chunks only while a dataset is open.
            kept_open = {name: file[name] for name in self._datasets}
            for start in range(0, self._rows, BLOCK_ROWS):
                self.progress = start / self._rows
                try:
                    events = self._events(*self._columns(kept_open, start))
                except H5PY_ERRORS:
                    self._notice(f"left out up to {BLOCK_ROWS:,} damaged events from number {start:,} on")
                    continue
                events["t"] += self._offset_us
                yield events

    def _columns(self, datasets: Any, start: int) -> list[Column]:
        blocks = [datasets[name][start : min(start + BLOCK_ROWS, self._rows)] for name in self._datasets]
        if len(blocks) > 1:
            return [block.ravel() for block in blocks]
        return [blocks[0][name] for name in self._names] or [blocks[0][:, place] for place in self._places]

    @contextmanager
    def _file(self) -> Iterator[h5py.File]:
        try:
            with h5py.File(self.path, "r", rdcc_nbytes=CHUNK_CACHE_BYTES, locking=False) as file:
                yield file
        except InputError:
            raise
        except H5PY_ERRORS as error:
            raise InputError(f"cannot read {self.path} as HDF5: {' '.join(str(error).split())}") from None

    def _check_filters(self, dataset: h5py.Dataset) -> None:
        if dataset.chunks and np.prod(dataset.chunks, dtype=float) * dataset.dtype.itemsize > MAX_RECORD_BYTES:
            raise InputError(f"{self.path} has chunks of more than {MAX_RECORD_BYTES:,} bytes")
        settings = dataset.id.get_create_plist()
        for index in range(settings.get_nfilters()):
            code = settings.get_filter(index)[0]
            if code == PROPHESEE_FILTER and not h5py.h5z.filter_avail(code):
                raise InputError(f"{self.path} needs Prophesee's own HDF5 filter; use the camera's .raw file instead")
            if not h5py.h5z.filter_avail(code):
                raise InputError(f"{self.path} is compressed with HDF5 filter {code}; run `pip install hdf5plugin`")


def _is_group(item: Any) -> bool:
    return isinstance(item, h5py.Group)


def _written_rows(dataset: h5py.Dataset) -> int:
    """HDF5 gives zeros for rows that were declared and never written, and a file can declare any number."""
    if dataset.chunks:
        return int(min(len(dataset), dataset.id.get_num_chunks() * dataset.chunks[0]))
    return int(min(len(dataset), dataset.id.get_storage_size(), dataset.file.id.get_filesize()))


def _field_names(item: Any) -> list[str]:
    """Return the names of t, x, y and p in a group or a table, or none."""
    names = [name for name in item if isinstance(name, str)] if _is_group(item) else list(item.dtype.names or ())
    fields = [names[place] for place in find_named(names) or ()]
    if _is_group(item) and not all(isinstance(item.get(name), h5py.Dataset) and item[name].ndim for name in fields):
        return []
    return fields


def _find_holders(file: h5py.File) -> list[str]:
    holders = ["/"] if _field_names(file) else []

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Datatype):
            return
        is_array = not _is_group(item) and item.shape and item.shape[1:] == (len(FIELDS),)
        if _field_names(item) or (is_array and "event" in PurePosixPath(name).name.lower()):
            holders.append(f"/{name}")

    file.visititems(visit)
    return holders


def _stated_size(item: Any) -> Size | None:
    attributes = item.attrs
    if "width" in attributes and "height" in attributes:
        return int(attributes["width"]), int(attributes["height"])
    if match := re.search(r"(\d+)x(\d+)", str(attributes.get("geometry"))):
        return int(match[1]), int(match[2])
    return None
