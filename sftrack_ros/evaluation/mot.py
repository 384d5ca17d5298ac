"""Pictures and boxes in the MOT layout that CVAT imports, and its export read back as labels.

MOT numbers its frames, and an export keeps nothing else, so their times stand beside it in `times.csv`.
"""

import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.recordings.tables import Table

BOXES, CLASSES, TIMES, UPLOAD = "gt/gt.txt", "gt/labels.txt", "times.csv", "upload.zip"
CLASS = "target"
MAX_EXPORT_BYTES = 1 << 28


def write_sequence(
    folder: Path, times: Sequence[float], pictures: Iterable[bytes], tracks: Iterable[Sequence[Track]]
) -> None:
    """For each time there is a PNG picture, and the targets in it. The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        draft = Path(scratch) / "draft"
        for name in "img1", "gt":
            (draft / name).mkdir(parents=True)
        ids: dict[int, int] = {}  # CVAT takes only those from 1 on for tracks
        rows = [
            (frame, ids.setdefault(track.id, len(ids) + 1), *track.box)
            for frame, current in enumerate(tracks, 1)
            for track in current
        ]
        np.savetxt(draft / BOXES, np.reshape(rows, (-1, 6)), "%d,%d,%.2f,%.2f,%.2f,%.2f,1,1,1")
        (draft / CLASSES).write_text(CLASS)
        (draft / TIMES).write_text("frame,t\n" + "".join(f"{frame},{t:.6f}\n" for frame, t in enumerate(times, 1)))
        with zipfile.ZipFile(draft / UPLOAD, "w") as archive:
            for name in BOXES, CLASSES:
                archive.write(draft / name, name)
        for frame, picture in enumerate(pictures, 1):
            (draft / f"img1/{frame:06}.png").write_bytes(picture)
        draft.rename(folder)


def is_sequence(path: Path) -> bool:
    return (path / TIMES).is_file()


def boxes_file(path: Path) -> Path:
    """For a sequence's folder, the export that was saved in it, or else its own boxes. Any other path as it is."""
    if not is_sequence(path):
        return path
    exports = sorted(each for each in path.iterdir() if each.suffix.lower() == ".zip" and each.name != UPLOAD)
    if len(exports) > 1:
        raise InputError(f"{path} holds several exports: keep one of {', '.join(each.name for each in exports)}")
    return exports[0] if exports else path / BOXES


def is_export(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or path.match(BOXES)


def read_export(path: Path) -> dict[int, Floats]:
    """By id, a row of t, x, y, w, h for every frame. It is of zero size where the id has no box, or an ignored one."""
    folder = path.absolute().parents[1 if path.match(BOXES) else 0]
    if not is_sequence(folder):
        raise InputError(f"{path} has no times: keep it in the folder that `sftrack frames` wrote, beside {TIMES}")
    times = np.loadtxt(folder / TIMES, delimiter=",", skiprows=1, usecols=1, ndmin=1)
    table = Table(path, None if path.match(BOXES) else _unzipped(path))
    targets: dict[int, Floats] = {}
    for line, cells in table.rows():
        numbers = [table.number(cell, line) for cell in cells[:7]]
        if len(numbers) < 6 or not np.isfinite(numbers).all() or min(numbers[4:6]) < 0:
            raise table.error(line, "expected a frame, an id, and x, y, w, h")
        if numbers[0] % 1 or not 1 <= numbers[0] <= len(times):
            raise table.error(line, f"there is no frame {numbers[0]:g}; {TIMES} has 1 to {len(times)}")
        if (target := int(numbers[1])) not in targets:
            targets[target] = np.column_stack([times, np.zeros((len(times), 4))])
        box = targets[target][int(numbers[0]) - 1, 1:]
        if box.any():
            raise table.error(line, "a second box of one id in a frame; draw each target as a track, not as shapes")
        box[:] = numbers[2:6] if numbers[6:] != [0] else 0
    return targets


def _unzipped(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(BOXES).file_size > MAX_EXPORT_BYTES:
                raise InputError(f"{path}: its {BOXES} is larger than {MAX_EXPORT_BYTES:,} bytes")
            return archive.read(BOXES)
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(f"{path} is no export in the format MOT 1.1: {error}") from None
