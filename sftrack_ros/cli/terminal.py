"""What commands say on standard error: errors, notices and progress. Standard output is for results."""

import logging
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sftrack_ros.events.array import Events
    from sftrack_ros.recordings.recording import Recording

_done: ContextVar["NDArray | None"] = ContextVar("done", default=None)


def say(message: str) -> None:
    print("sftrack:", *message.splitlines(), file=sys.stderr)


def complain(message: str) -> None:
    if message:
        say(f"error: {message}")


class Notices(logging.Handler):
    """Shows each message of the library's log once, however often a recording is read."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._shown:
            self._shown.add(message)
            say(message)


@contextmanager
def progress_in(done: "NDArray") -> Iterator[None]:
    """Within this, progress bars are not shown, but counted in the array's one number."""
    token = _done.set(done)
    try:
        yield
    finally:
        _done.reset(token)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the share done, from 0 to 1. Only the main process shows it, on a terminal."""
    if (done := _done.get()) is not None:
        before = done.item()
        yield lambda share: done.fill(before + share)
        done.fill(before + 1)
        return
    if not sys.stderr.isatty() or multiprocessing.parent_process():
        yield lambda share: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task(escape(description), total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def reading(recording: "Recording", description: str) -> Iterator[Iterator["Events"]]:
    """Yield one pass over a recording, with a progress bar."""

    def chunks() -> Iterator["Events"]:
        for events in recording:
            yield events
            advance(recording.progress)

    with progress_bar(description) as advance:
        yield chunks()
