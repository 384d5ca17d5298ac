"""What the readers of a bag's files have in common."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

Notice = Callable[[str], None]


class Topic(NamedTuple):
    name: str
    type: str  # in ROS 2's style, pkg/msg/Type
    ros1: bool = False  # its messages are serialized as in ROS 1, not as CDR


class BagMessage(NamedTuple):
    topic: str
    time_ns: int  # when the recorder received it
    data: bytes | memoryview


class Storage(ABC):
    """One file of a bag. It reads what it can, and tells `notice` of the rest."""

    format: str

    def __init__(self, path: Path, notice: Notice) -> None:
        self.path = path
        self.notice = notice
        self.progress = 0.0

    @abstractmethod
    def topics(self) -> list[Topic]: ...

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """Yield messages in the order they were written, which a step of the recorder's clock cannot upset."""

    def _learned(self, known: Mapping[Any, Topic]) -> list[Topic]:
        """The topics that reading adds to `known`. Only a file without an index is read through for them."""
        if not known:
            deque(self.messages(()), 0)
        return list(known.values())


def text_of(data: bytes | memoryview) -> str:
    """Names reach error messages, which are one line."""
    return "".join(filter(str.isprintable, str(data[:1024], "utf-8", "replace")))


def type_name(name: str) -> str:
    return name.replace("/", "/msg/") if name.count("/") == 1 else name
