"""Reading and decompressing within a bound, keeping whatever comes before a cut or a fault."""

import bz2
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import lz4.frame
import zstandard

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import MAX_RECORD_BYTES

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
STEP_BYTES = 1 << 17


def read_up_to(file: BinaryIO, count: int) -> bytes:
    """Like `file.read`, which would allocate `count` bytes first, however few the file has."""
    position = file.tell()
    left = file.seek(0, io.SEEK_END) - position
    file.seek(position)
    return file.read(max(0, min(count, left, MAX_RECORD_BYTES)))


def unpack(compression: str, data: bytes | memoryview) -> bytes:
    """Return as much as can be decompressed. The caller knows how much there should be."""
    if compression in ("", "none"):
        return bytes(data)
    unpacked = io.BytesIO()
    for piece in unpack_stream(compression, io.BytesIO(data)):
        if unpacked.write(piece) and unpacked.tell() >= MAX_RECORD_BYTES:
            break
    return unpacked.getvalue()


def unpack_stream(compression: str, file: BinaryIO) -> Iterator[bytes]:
    reader: io.BufferedIOBase | zstandard.ZstdDecompressionReader
    if compression == "zstd":
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    elif compression == "lz4":
        reader = lz4.frame.LZ4FrameFile(file)
    elif compression == "bz2":
        reader = bz2.BZ2File(file)
    else:
        raise InputError(f"unknown compression {compression[:20]!r}")
    with suppress(EOFError, OSError, RuntimeError, zstandard.ZstdError):
        while piece := reader.read1(STEP_BYTES):
            yield piece
