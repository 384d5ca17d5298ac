"""ROS 2's sqlite3 files, opened read-only."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from sftrack_ros.recordings.bags.storage import BagMessage, Storage, Topic, text_of, type_name

MAGIC = b"SQLite format 3\0"
MAX_SKIP = 1 << 24  # rows, when looking for good ones after damage


def whole_pages(path: Path) -> int:
    """The bytes that may be read. SQLite pads a last page that is cut with zeros, and gives its rows as sound."""
    with path.open("rb") as file:
        page_bytes = int.from_bytes(file.read(18)[16:], "big")
    size = path.stat().st_size
    return size - size % (page_bytes if page_bytes > 1 else 1 << 16)


class SqliteStorage(Storage):
    format = "ROS 2 bag (sqlite3)"

    def topics(self) -> list[Topic]:
        return list(self._topics().values())

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        names = {number: topic.name for number, topic in self._topics().items() if topic.name in topics}
        if not names:
            return
        query = f"SELECT id, topic_id, timestamp, CASE WHEN topic_id IN ({','.join('?' * len(names))}) THEN data END"
        query += " FROM messages WHERE id > ? ORDER BY id"
        last, skip, rows = -1, 0, None
        with closing(self._connect()) as database:
            with suppress(sqlite3.Error):
                (rows,) = database.execute("SELECT max(id) FROM messages").fetchone()
            while skip <= MAX_SKIP:
                try:
                    for number, topic, time_ns, data in database.execute(query, (*names, last + skip)):
                        if not isinstance(number, int) or not last < number < 1 << 62:
                            raise sqlite3.DatabaseError
                        last, skip = number, 0
                        self.progress = min(1.0, max(0.0, last / rows)) if isinstance(rows, int) and rows else 0.0
                        if isinstance(data, bytes) and isinstance(time_ns, int) and topic in names:
                            yield BagMessage(names[topic], time_ns, data)
                    return
                except (sqlite3.Error, UnicodeDecodeError):
                    self.notice(f"it is cut short or damaged after message {max(last, 0):,}")
                    skip += 1 + skip // 4

    def _topics(self) -> dict[int, Topic]:
        try:
            with closing(self._connect()) as database:
                query = "SELECT id, CAST(ifnull(name, '') AS BLOB), CAST(ifnull(type, '') AS BLOB) FROM topics"
                rows = database.execute(query).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self.notice(f"its topics cannot be read: {text_of(str(error).encode())}")
            return {}
        return {number: Topic(text_of(name), type_name(text_of(kind))) for number, name, kind in rows}

    def _connect(self) -> sqlite3.Connection:
        # A recorder that was killed leaves its last messages in a log, which an immutable database would ignore.
        log = self.path.with_name(f"{self.path.name}-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        database = sqlite3.connect(f"{self.path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # or a file shorter than its header says is refused whole
        return database
