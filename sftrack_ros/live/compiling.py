"""Says why a start is slow."""

import sys

from numba.core import event


class CompilingNotice(event.Listener):
    """numba tells it of each kernel that is not in the cache. Some are compiled on import, before there is a log."""

    def __init__(self) -> None:
        self._said = False
        event.register("numba:compile", self)

    def on_start(self, _: event.Event) -> None:
        if not self._said:
            self._said = True
            advice = "`python -m sftrack_ros.live.warm_up` does it in advance"
            print(f"sftrack: compiling kernels, once for each install; it may take a minute. {advice}", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass
