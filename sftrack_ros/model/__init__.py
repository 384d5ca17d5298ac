"""The torch model."""

from sftrack_ros.model.slowfast import SlowFast

__all__ = ["SlowFast"]
