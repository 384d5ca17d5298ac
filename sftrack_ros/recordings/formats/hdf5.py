"""HDF5, which MATLAB's files of version 7.3 are too."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import h5py
import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import MAX_RECORD_BYTES, Size
from sftrack_ros.recordings.formats.arrays import DAMAGE, ArrayRecording, Arrays

with suppress(ImportError):
    import hdf5plugin  # noqa: F401 (registers Blosc and other filters; too large to require)

CHUNK_CACHE_BYTES = 1 << 25
PROPHESEE_FILTER = 0x8ECF


class Hdf5Recording(ArrayRecording):
    format = "HDF5"
    _paths: list[str] = []

    @contextmanager
    def _arrays(self) -> Iterator[Arrays]:
        try:
            with h5py.File(self.path, "r", rdcc_nbytes=CHUNK_CACHE_BYTES, locking=False) as file:
                paths = list(self._paths)
                if not paths:
                    file.visit(lambda name: paths.append(f"/{name}") if isinstance(name, str) else None)
                # HDF5 keeps its cache of unpacked chunks only while a dataset is open.
                yield {path: item for path in paths if isinstance(item := file[path], h5py.Dataset)}
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"cannot read {self.path} as HDF5: {' '.join(str(error).split())}") from None

    def _count_rows(self, array: Any) -> int:
        """HDF5 gives zeros for rows that were declared and never written, and a file can declare any number."""
        self._check_filters(array)
        written = array.id.get_num_chunks() * max(array.chunks) if array.chunks else array.id.get_storage_size()
        return int(min(super()._count_rows(array), written, np.inf if array.chunks else array.file.id.get_filesize()))

    def _stated_size(self, arrays: Arrays) -> Size | None:
        file = arrays[self._paths[0]].file
        for attributes in file[self.topic].attrs, file.attrs:
            if "width" in attributes and "height" in attributes:
                return int(attributes["width"]), int(attributes["height"])
            if match := re.search(r"(\d+)x(\d+)", str(attributes.get("geometry"))):
                return int(match[1]), int(match[2])
        return super()._stated_size(arrays)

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
