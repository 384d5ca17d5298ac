"""Follow objects in an event camera's stream."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sftrack_ros.core.track import Detection, State, Track
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from sftrack_ros.recordings.recording import open_recording
    from sftrack_ros.tracking.tracker import Tracker

__all__ = ["Detection", "InputError", "State", "Track", "Tracker", "open_recording"]

# Unless told so before its import, ONNX Runtime keeps an identifier of the machine and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HEAVY = {"Tracker": "sftrack_ros.tracking.tracker", "open_recording": "sftrack_ros.recordings.recording"}


def __getattr__(name: str) -> Any:
    """These take a second to import, which `sftrack --help` should not wait for."""
    if name not in _HEAVY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HEAVY[name]), name)
