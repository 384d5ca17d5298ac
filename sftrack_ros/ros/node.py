"""The tracker_node process: signals, start-up and exit."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from sftrack_ros.errors import InputError

GRACE_S = 0.7  # for an orderly end, which a load or a first compilation would hold up


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle pool would only slow the start
    try:
        with _stopping_on_signals() as asked_to_stop:
            _run(asked_to_stop)
    except InputError as error:
        print(f"sftrack: {error}", file=sys.stderr)
        return 2
    return 0


def _run(asked_to_stop: Callable[[], bool]) -> None:
    # Imported here, so that a signal during the slow imports is handled too.
    from sftrack_ros.ros.context import ros_context

    with _hiding("scipy.linalg.cython_blas", "coverage"):  # numba loads them if they are there: 20 MB, unused
        from sftrack_ros.live.compiling import CompilingNotice

        CompilingNotice()
        from sftrack_ros.ros.lifecycle import TrackerNode

    with ros_context(sys.argv), TrackerNode() as node:
        while not asked_to_stop():
            node.turn()


@contextmanager
def _hiding(*modules: str) -> Iterator[None]:
    hidden: Any = {name: None for name in modules if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def _stopping_on_signals() -> Iterator[Callable[[], bool]]:
    asked = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal asked
        if not asked:  # `ros2 launch` and the terminal both send Ctrl-C
            asked = True
            signal.setitimer(signal.ITIMER_REAL, GRACE_S)

    handlers = {signal.SIGALRM: lambda *_: os._exit(0), signal.SIGINT: stop, signal.SIGTERM: stop}
    for number, handler in handlers.items():
        signal.signal(number, handler)
    try:
        yield lambda: asked
    finally:
        for number in handlers:  # an exiting interpreter would restore their deadly defaults
            signal.signal(number, signal.SIG_IGN)
