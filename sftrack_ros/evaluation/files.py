"""Boxes on disk: labels, and the boxes that a tracker gave. Times are seconds since the first event."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.settings import check_box
from sftrack_ros.core.track import Detection, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import mot
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.events.limits import Size
from sftrack_ros.recordings.formats.columns import ALIASES
from sftrack_ros.recordings.tables import Table, words_in
from sftrack_ros.recordings.times import UNIT_WORDS, US_PER_UNIT, named_unit

Locate = Callable[[Sequence[Track]], Floats]  # rows of x, y, z in metres; NaN where the place is unknown

LABEL_COLUMNS = ("t", "x", "y", "w", "h")
TRACK_COLUMNS = ("t", "id", "x", "y", "w", "h", "vx", "vy", "score", "state")
PLACE_COLUMNS = ("x_m", "y_m", "z_m")
_SYNONYMS = dict.fromkeys(ALIASES["t"], "t") | {"width": "w", "height": "h", "left": "x", "top": "y"}
_SYNONYMS |= dict.fromkeys(("track", "track id", "target id", "object id"), "id")
_SYNONYMS |= dict.fromkeys(("class id", "classid", "class name", "cls", "label", "category", "name"), "class")
_UNIT_WORDS = {"px", "pixel", "pixels", *UNIT_WORDS}
_STATES = {spelling: state for state in State for spelling in (str(state), str(state.value))}


class _Row(NamedTuple):
    line: int
    id: int  # 0 without that column
    numbers: list[float]  # t, x, y, w, h; NaN where a cell is empty
    state: State | None
    class_id: str


def read_labels(path: str | Path) -> Floats:
    """Rows of t, x, y, w, h in time order. A box of zero size says that the target is absent, as does `lost`."""
    labels, *others = read_targets(path).values()
    if others:
        raise InputError(f"{path} labels {len(others) + 1} targets, where one is needed")
    return labels


def read_targets(path: str | Path) -> dict[int, Floats]:
    """The labels of each id, from a table or from a folder that `sftrack frames` wrote."""
    path = mot.boxes_file(Path(path))
    targets = mot.read_export(path) if mot.is_export(path) else _read_targets(path)
    if not targets:
        raise InputError(f"{path} has no labels")
    return targets


def _read_targets(path: Path) -> dict[int, Floats]:
    targets: dict[int, dict[float, tuple[float, ...]]] = {}
    by_id = has_several(path)
    for line, target, (t, *box), state, _ in _timed_rows(path):
        labels = targets.setdefault(target if by_id else 0, {})
        if state is not None:  # a tracker's boxes, of which the last at each time holds
            labels.pop(t, None)
        if all(map(math.isnan, box)) or (state is not None and not state.has_target):
            box = [0.0] * 4
        if not all(map(math.isfinite, box)) or min(box[2:]) < 0:
            raise InputError(f"{path}, line {line}: not a box: x, y, w, h are numbers, and w and h not negative")
        if labels.setdefault(t, (t, *box)) != (t, *box):
            raise InputError(f"{path}, line {line}: a second box at t = {t:g}; several targets need a column of ids")
    return {target: np.array(sorted(labels.values())) for target, labels in targets.items()}


def has_several(path: Path) -> bool:
    """Ids that only number the rows are not several targets; nor are those that a tracker followed one by one."""
    if mot.is_export(path):
        return len(mot.read_export(path)) > 1
    table = Table(path)
    names = list(map(_column_name, table.names or ()))
    if "id" not in names:
        return False
    ids = (_id(cells, names.index("id")) for _, cells in table.rows())
    if "state" in names:
        ids = (target for target, _ in groupby(ids))
    counts = Counter(ids)
    return 1 < len(counts) < counts.total()


def write_labels(path: str | Path, labels: Floats) -> None:
    with replacing(path) as draft:
        np.savetxt(draft, labels, "%.6f,%.2f,%.2f,%.2f,%.2f", header=",".join(LABEL_COLUMNS), comments="")


def write_targets(path: str | Path, targets: Mapping[int, Floats]) -> None:
    rows = np.vstack([np.insert(labels, 1, target, axis=1) for target, labels in targets.items()])
    rows = rows[rows[:, 0].argsort(kind="stable")]
    with replacing(path) as draft:
        np.savetxt(draft, rows, "%.6f,%d,%.2f,%.2f,%.2f,%.2f", header=",".join(TRACK_COLUMNS[:6]), comments="")


def read_tracks(path: str | Path) -> Iterator[Track]:
    """The time (in µs), id, box and state of each row. Where there is no state, a row without a real box is `lost`."""
    for _, target, (t, x, y, w, h), state, _ in _timed_rows(path):
        state = State.TRACKING if state is None else state
        if not (math.isfinite(x + y + w + h) and w > 0 and h > 0):
            x = y = w = h = 0.0
            state = State.LOST if state.has_target else state
        yield Track(round(t * 1e6), target, (x, y, w, h), (0.0, 0.0), math.nan, state)


def read_targets_tracks(path: Path) -> Iterable[Track]:
    """Without states, nothing says when one of several targets is gone: it is `lost` once its next row is overdue."""
    if "state" in map(_column_name, Table(path).names or ()):
        return read_tracks(path)
    tracks = sorted(read_tracks(path), key=lambda track: (track.id, track.t))
    waits = [after.t - track.t if after.id == track.id else math.inf for track, after in pairwise(tracks)]
    usual = median([wait for wait in waits if 0 < wait < math.inf] or [1])
    overdue = (track for track, wait in zip(tracks, [*waits, math.inf], strict=False) if wait > 1.5 * usual)
    return [*tracks, *(track._replace(t=track.t + math.ceil(usual / 2), state=State.LOST) for track in overdue)]


def read_detections(path: Path, sensor: Size) -> dict[int, list[Detection]]:
    """By their time in µs. A row without a box, or with one of no size, says that nothing was seen."""
    seen: dict[int, list[Detection]] = {}
    for line, _, (t, *box), state, class_id in _timed_rows(path):
        if any(box[2:]) and not all(map(math.isnan, box)) and (state is None or state.has_target):
            detection = Detection(check_box(box, f"{path}, line {line}: the box", sensor), class_id)
            seen.setdefault(round(t * 1e6), []).append(detection)
    if not seen:
        raise InputError(f"{path} has no detections")
    return seen


def read_frames(path: Path) -> Floats:
    """A benchmark's file: one row of x, y, w, h for each frame. NaN stands for no box."""
    table = Table(path)
    columns = _find_columns(table, LABEL_COLUMNS[1:])
    boxes = []
    for line, cells in table.rows():
        if not max(columns) < len(cells) <= table.width:
            raise table.error(line, f"expected {table.width} cells, found {len(cells)}")
        boxes.append([table.number(cells[column], line) for column in columns])
    if not boxes:
        raise InputError(f"{path} has no boxes")
    return np.array(boxes)


def has_times(path: Path) -> bool:
    """Whether a file's boxes are timed, or else numbered by frame."""
    if mot.is_export(path):
        return True
    table = Table(path)
    if not table.names and table.width < 4:
        raise InputError(f"{path} should have rows of t,x,y,w,h, or of x,y,w,h with one for each frame")
    return "t" in map(_column_name, table.names) if table.names else table.width > 4


@contextmanager
def track_writer(path: str | Path, locate: Locate | None = None) -> Iterator[Callable[[Sequence[Track]], object]]:
    """Yield a function that adds rows to a boxes file. Its tracks' times are µs since the first event."""
    if _holds_labels(Path(path)):
        raise InputError(f"will not write over {path}: it holds labels")

    def write(tracks: Sequence[Track]) -> None:
        rows = map(_format, tracks)
        if locate and tracks:
            places = (",{:.4f},{:.4f},{:.4f}".format(*place).replace("nan", "") for place in locate(tracks).tolist())
            rows = map(str.__add__, rows, places)
        file.writelines(f"{row}\n" for row in rows)

    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        print(*TRACK_COLUMNS, *PLACE_COLUMNS * bool(locate), sep=",", file=file)
        yield write


def _holds_labels(path: Path) -> bool:
    """Labels are hard to make again, and are easily named by mistake: they too are a NAME.csv."""
    try:
        return path.is_file() and Table(path).width - len(LABEL_COLUMNS) in (0, 1) and has_times(path)
    except InputError:
        return False


def _format(track: Track) -> str:
    t, target, (x, y, w, h), (vx, vy), score, state, *_ = track
    return f"{t / 1e6:.6f},{target},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{vx:.1f},{vy:.1f},{score:.3f},{state!s}"


def _timed_rows(path: str | Path) -> Iterator[_Row]:
    table = Table(path)
    names = _timed_names(table)
    columns = _find_columns(table, LABEL_COLUMNS) if table.names or "class" not in names else range(len(LABEL_COLUMNS))
    seconds_per_unit = US_PER_UNIT[named_unit((table.names or names)[columns[0]]) or "s"] / 1e6
    for line, cells in table.rows():
        if len(cells) > len(names):
            raise table.error(line, f"expected {len(names)} cells, found {len(cells)}")
        cells += [""] * (len(names) - len(cells))
        t, *box = (table.number(cells[column], line) if cells[column] else math.nan for column in columns)
        if not abs(t) < 1e19:
            raise table.error(line, "t is missing, or not a time")
        if 0 < sum(not cells[column] for column in columns[1:]) < 4:
            raise table.error(line, "a part of the box is missing")
        state = cells[names.index("state")] if "state" in names else None
        if state is not None and state.lower() not in _STATES:
            raise table.error(line, f"unknown state {state!r}; use {', '.join(map(str, State))}")
        target = _id(cells, names.index("id")) if "id" in names else 0
        class_id = cells[names.index("class")] if "class" in names else ""
        yield _Row(
            line, target, [t * seconds_per_unit, *box], None if state is None else _STATES[state.lower()], class_id
        )


def _timed_names(table: Table) -> list[str]:
    """Without a header, a word after the box is its class. A number there could as well mean that an id came before."""
    if table.names:
        return list(map(_column_name, table.names))
    _, first = next(table.rows(), (0, []))
    return [*LABEL_COLUMNS, *["class"] * (len(first) == len(LABEL_COLUMNS) + 1 and first[-1][0].isalpha())]


def _id(cells: list[str], column: int) -> int:
    """A name serves as well as a number."""
    name = "".join(cells[column : column + 1]).lower().removesuffix(".0")
    return int(name) if name.isdecimal() and len(name) < 19 else zlib.crc32(name.encode())


def _find_columns(table: Table, wanted: Sequence[str]) -> list[int]:
    if not table.names:
        if table.width != len(wanted):
            raise InputError(f"{table.path} should have rows of {','.join(wanted)}, or a header that names them")
        return list(range(len(wanted)))
    names = [_column_name(title) for title in table.names]
    if unclear := [name for name in wanted if names.count(name) != 1]:
        raise InputError(f"{table.path} needs the columns {','.join(wanted)}; {unclear[0]} is missing or repeated")
    return [names.index(name) for name in wanted]


def _column_name(title: str) -> str:
    """`Time (ms)` is t, and `width_px` is w."""
    name = " ".join(word for word in words_in(title) if word not in _UNIT_WORDS)
    return _SYNONYMS.get(name, name) if not re.search(r"\d", title) else title
