"""The files of one bag, read as one."""

import heapq
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.bags import mcap, ros1, sqlite
from sftrack_ros.recordings.bags.storage import BagMessage, Notice, Storage, Topic
from sftrack_ros.recordings.unpack import ZSTD_MAGIC, unpack, unpack_stream

log = logging.getLogger(__name__)

STORAGES: dict[bytes, type[Storage]] = {
    mcap.MAGIC: mcap.McapStorage,
    ros1.MAGIC: ros1.Ros1Storage,
    sqlite.MAGIC: sqlite.SqliteStorage,
}
PART_NAME = re.compile(r"[^.].*\.(mcap|db3|bag|bag\.active)(\.zstd)?")
REORDERED_MESSAGES = 256


class Bag:
    """Raw messages from a bag's folder or from one file. What cannot be read goes to `notice`, or else to the log."""

    def __init__(self, path: str | Path, notice: Notice | None = None) -> None:
        self.path = Path(path)
        self.format = "ROS bag"
        self.progress = 0.0
        self.topics: dict[str, Topic] = {}
        self._said: set[str] = set()
        self._notice = notice or self._log_once
        folder = self.path.parent if self.path.name == "metadata.yaml" else self.path
        self._parts = self._find_parts(folder) if folder.is_dir() else [self.path]
        for part in self._parts:
            with self._storage(part) as storage:
                if storage:
                    self.format = storage.format
                    self.topics |= {topic.name: topic for topic in storage.topics()}

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """A recorder compresses messages in threads that finish in any order, so those are put in order of time."""
        waiting: list[tuple[int, int, BagMessage]] = []
        for number, message in enumerate(self._stored(topics)):
            if waiting or message.data[:4] == ZSTD_MAGIC:
                heapq.heappush(waiting, (message.time_ns, number, message))
                if len(waiting) > REORDERED_MESSAGES:
                    yield _unpacked(heapq.heappop(waiting)[2])
            else:
                yield message
        yield from (_unpacked(message) for _, _, message in sorted(waiting))

    def _stored(self, topics: Collection[str]) -> Iterator[BagMessage]:
        for index, part in enumerate(self._parts):
            with self._storage(part) as storage:
                if storage is None:
                    continue
                for message in storage.messages(topics):
                    self.progress = (index + storage.progress) / len(self._parts)
                    yield message

    def _find_parts(self, folder: Path) -> list[Path]:
        """The metadata is often stale or missing, so the folder decides, and the metadata only helps."""
        names = {path.name for path in folder.iterdir() if PART_NAME.fullmatch(path.name) and path.is_file()}
        names -= {name.removesuffix(".zstd") for name in names if name.endswith(".zstd")}  # left by a player
        if not names:
            raise InputError(f"{folder} is a folder, but holds no .mcap, .db3 or .bag file")
        metadata = folder / "metadata.yaml"
        text = metadata.read_text(errors="replace") if metadata.is_file() else ""
        listed = set(re.findall(r"[^\s/\"'\[,]{1,255}\.(?:mcap|db3)", text))
        parts = {name for name in names if _family(name) in set(map(_family, listed))}
        if not parts and len(set(map(_family, names))) > 1:
            raise InputError(f"{folder} holds several bags; choose one: {', '.join(sorted(names))}")
        parts = parts or names
        if names - parts:
            self._notice(f"left out {', '.join(sorted(names - parts))}, which metadata.yaml does not list")
        if len(listed) > len(parts):
            gone = sorted(name for name in listed if not {name, f"{name}.zstd"} & parts)
            self._notice(f"it lacks {', '.join(gone)}, which metadata.yaml lists")
        return [folder / name for name in sorted(parts, key=_natural_order)]

    @contextmanager
    def _storage(self, part: Path) -> Iterator[Storage | None]:
        def notice(text: str) -> None:
            self._notice(text if part == self.path else f"{part.name}: {text}")

        with ExitStack() as stack:
            path = part

            def scratch() -> Path:
                return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sftrack-"))) / "part"

            try:
                if _start_of(path).startswith(ZSTD_MAGIC):
                    with part.open("rb") as packed, (path := scratch()).open("wb") as unpacked:
                        unpacked.writelines(unpack_stream("zstd", packed))
                start = _start_of(path)
                if start.startswith(sqlite.MAGIC) and (whole := sqlite.whole_pages(path)) < path.stat().st_size:
                    notice("it is cut short within a page")
                    path = shutil.copyfile(path, scratch()) if path == part else path
                    os.truncate(path, whole)
                kind = next((kind for magic, kind in STORAGES.items() if start.startswith(magic)), None)
                problem = "it is not an MCAP, sqlite3 or ROS 1 bag file" if start else "it is empty"
            except OSError as error:
                kind, problem = None, f"it cannot be read: {error.strerror}"
            if kind is None and len(self._parts) == 1:
                raise InputError(f"{part}: {problem}")
            if kind is None:
                notice(problem)
            yield kind(path, notice) if kind else None

    def _log_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning("%s: %s", self.path, text)


def _unpacked(message: BagMessage) -> BagMessage:
    return message._replace(data=unpack("zstd", message.data) or message.data)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _family(name: str) -> str:
    """The parts of one bag differ only in their numbers."""
    return re.sub(r"_?\d+|\.zstd$|\.active$", "", name)


def _natural_order(name: str) -> list[str]:
    """Put part 2 before part 10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]
