"""Compiles the node's kernels, or loads them. An install runs this module, so that the first start need not wait."""

from sftrack_ros.core.track import DEFAULT_MODE, Mode
from sftrack_ros.events.stream import warm_up
from sftrack_ros.tracking.tracker import Tracker


def ready_tracker(mode: Mode = DEFAULT_MODE, model: str = "", device: str = "auto", max_targets: int = 1) -> Tracker:
    # The first packet gives the real size.
    tracker = Tracker(640, 480, mode, model=model or None, device=device, max_targets=max_targets)
    warm_up()
    return tracker


if __name__ == "__main__":
    import sftrack_ros.live.pipeline  # noqa: F401 (its kernels compile on import)
    from sftrack_ros.drawing.overlay import Overlay

    ready_tracker()
    Overlay(1, 1)
