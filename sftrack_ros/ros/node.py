"""The tracker_node process: signals, start-up and exit."""

import os
import signal
import sys
import threading
from types import FrameType

from sftrack_ros.errors import InputError

GRACE_S = 0.7  # for an orderly end, which a load or a first compilation would hold up


def main() -> int:
    stopping = _stop_on_signals()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle pool would only slow the start

    # Imported here, so that a signal during the slow imports is handled too.
    import rclpy

    from sftrack_ros.ros.lifecycle import TrackerNode

    try:
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f"sftrack: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    try:
        with TrackerNode() as node:
            while not stopping.is_set():
                node.turn()
    except InputError as error:
        print(f"sftrack: {error}", file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()
    return 0


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    asked = []

    def stop(number: int, frame: FrameType | None) -> None:
        if not asked:  # `ros2 launch` and the terminal both send Ctrl-C
            asked.append(number)
            stopping.set()
            signal.setitimer(signal.ITIMER_REAL, GRACE_S)

    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    return stopping
