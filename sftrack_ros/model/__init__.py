"""The torch model."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sftrack_ros.model.slowfast import SlowFast

__all__ = ["SlowFast"]


def __getattr__(name: str) -> Any:
    """Only the model itself imports torch, so that its settings can be read without."""
    if name != "SlowFast":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sftrack_ros.model.slowfast import SlowFast

    return SlowFast
