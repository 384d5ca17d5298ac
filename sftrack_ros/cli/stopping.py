"""Ctrl-C and SIGTERM unwind a command, so that its drafts are removed, and end it quietly."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """A signal raises wherever Python is. A library there may turn that into an error of its own, or drop it."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit

    def repeat_if_dropped(dropped: Any) -> None:
        if received:  # in a finaliser or a callback, which is over in a moment
            threading.Timer(0.01, os.kill, (os.getpid(), received[0])).start()
        else:
            sys.__unraisablehook__(dropped)

    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    for number in numbers:
        signal.signal(number, stop)
    sys.unraisablehook = repeat_if_dropped
    try:
        yield
    finally:
        if received:
            for number in numbers:
                signal.signal(number, signal.SIG_IGN)
            sys.exit(128 + received[0])
