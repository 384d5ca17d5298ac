"""From a model's path and a device to the follower that runs it. Only an exported model does without torch."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from numpy.typing import NDArray

from sftrack_ros.core.extra import needing_extra
from sftrack_ros.core.settings import check_setting
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.core.track import Box, Mode, Track
from sftrack_ros.errors import InputError
from sftrack_ros.features.history import History
from sftrack_ros.tracking.engine import MANIFEST, Engine
from sftrack_ros.tracking.follower import Follower

if TYPE_CHECKING:
    from sftrack_ros.model import SlowFast


class AnyFollower(Protocol):
    """What the tracker drives. `Follower` says what each method does."""

    mode: Mode

    def start(self, box: Box, at: int, now_us: int) -> None: ...

    def restart(self) -> None: ...

    @property
    def has_work(self) -> bool: ...

    def track(self, now_us: int, identity: int) -> Track: ...

    def advance(self, start: int, end: int) -> tuple[int, bool]: ...

    def catch_up(self, start: int, end: int) -> None: ...

    def refine(self) -> None: ...

    def search(self, at: int, now_us: int) -> None: ...


def load_follower(
    model: str | Path | None, device: str, history: History, mode: Mode, frames: NDArray | None = None
) -> AnyFollower:
    """`frames` are a benchmark's own, as rows of start and end in µs. Only the base model has a use for them."""
    path, device = Path(model or WEIGHTS).expanduser(), check_setting("device", device)
    if not path.exists():
        raise InputError(f"there is no model at {path}")
    exported = (path / MANIFEST).exists() or (path.is_dir() and not any(path.glob("*.safetensors")))
    if exported and device != "cuda":
        return Follower(Engine(path), history, mode)

    with needing_extra("device cuda, beside a GPU," if device == "cuda" else f"running {path}"):
        from sftrack_ros.model.checkpoint import weights_file
        from sftrack_ros.model.compact_engine import TorchEngine
        from sftrack_ros.model.devices import choose_device
        from sftrack_ros.model.frame_engine import FrameEngine
        from sftrack_ros.tracking.frame_follower import FrameFollower

    best, path = choose_device(device), weights_file(path).resolve()
    weights = _weights(path, path.stat().st_mtime_ns, device)
    if weights.config.reads_frames:
        return FrameFollower(FrameEngine(weights, best), history, mode, frames)
    # A compact pass on the CPU takes less time than a trip to the GPU, so auto stays there.
    return Follower(cast(Engine, TorchEngine(weights, "cuda" if device == "cuda" else "cpu")), history, mode)


@lru_cache(maxsize=1)
def _weights(path: Path, changed_ns: int, device: str) -> "SlowFast":
    """Each sequence of a data set gets a new tracker. They share the weights, which an engine moves to its device."""
    from sftrack_ros.model.checkpoint import load_model

    return load_model(path)
