"""Opening a recording of any format. Only the reader that is needed gets imported."""

from importlib import import_module
from pathlib import Path

from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.base import Recording
from sftrack_ros.recordings.times import UNIT_WORDS

__all__ = ["Recording", "is_recording", "open_recording"]

_BAG_SUFFIXES = (".mcap", ".db3", ".bag")
# Each format's reader, the bytes that its files start with, and the suffixes that decide when no such bytes do.
_FORMATS = (
    ("bag.BagRecording", (b"\x89MCAP", b"SQLite format 3", b"#ROSBAG", b"\x28\xb5\x2f\xfd"), _BAG_SUFFIXES),
    ("aedat4.Aedat4Recording", (b"#!AER-DAT4",), (".aedat4",)),
    ("aedat3.Aedat3Recording", (b"#!AER-DAT3",), ()),
    ("aedat2.Aedat2Recording", (b"#!AER-DAT2", b"#!AER-DAT1"), (".aedat", ".aedat2")),
    ("event_stream.EventStreamRecording", (b"Event Stream\x02", b"Event Stream\x01"), (".es",)),
    ("hdf5.Hdf5Recording", (b"\x89HDF", b"MATLAB 7.3"), (".h5", ".hdf5")),
    ("arrays.NumpyRecording", (b"\x93NUMPY",), (".npy", ".npz")),
    ("arrays.MatlabRecording", (b"MATLAB 5",), (".mat",)),
    ("raw.RawRecording", (), (".raw", ".evt2")),
    ("dat.DatRecording", (), (".dat",)),
    ("text.TextRecording", (), (".csv", ".tsv", ".txt")),
)
_NAMES = "ROS bags, Prophesee .raw and .dat, AEDAT, Event Stream, HDF5, NumPy, MATLAB and CSV"


def open_recording(
    path: str | Path, topic: str | None = None, size: Size | None = None, time_unit: str | None = None
) -> Recording:
    """Open a file or a bag's folder. `topic` picks one of several cameras; `size` is the sensor's (width, height).

    `time_unit` is s, ms, us or ns, for text and arrays; the other formats fix their own.
    """
    path = Path(path).expanduser()
    if time_unit is not None and time_unit.lower() not in UNIT_WORDS:
        raise InputError(f"the unit of time is s, ms, us or ns, not {time_unit!r}")
    try:
        module, name = _reader_of(path).split(".")
        reader = getattr(import_module(f"sftrack_ros.recordings.formats.{module}"), name)
        recording: Recording = reader(path, topic, size, time_unit and UNIT_WORDS[time_unit.lower()])
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    return recording


def is_recording(path: Path) -> bool:
    """Tell by its name whether a path is a recording. Text files count, although they may hold anything."""
    if path.is_dir():
        return any(set(part.suffixes) & set(_BAG_SUFFIXES) for part in path.iterdir())
    return any(path.suffix.lower() in suffixes for _, _, suffixes in _FORMATS)


def _reader_of(path: Path) -> str:
    if path.is_dir() or (path.name == "metadata.yaml" and path.exists()):
        return "bag.BagRecording"
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file")
    with path.open("rb") as file:
        start = file.read(1024)
    if not start:
        raise InputError(f"{path} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a Git LFS pointer; fetch the file with `git lfs pull`")
    for reader, magics, _ in _FORMATS:
        if start.startswith(magics):
            return reader
    for reader, _, suffixes in _FORMATS:
        if path.suffix.lower() in suffixes:
            return reader
    if start.startswith(b"%") and (b"% evt " in start or b"% format EVT" in start):
        return "raw.RawRecording"
    if b"\0" not in start:
        return "text.TextRecording"
    raise InputError(f"{path} is in no format that sftrack reads: {_NAMES}")
