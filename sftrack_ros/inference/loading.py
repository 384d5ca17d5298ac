"""From a path and a device to a model that is ready to run. Only an exported one does without torch."""

from functools import lru_cache
from pathlib import Path

from sftrack_ros.core.extra import needing_extra
from sftrack_ros.core.settings import check_setting
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.inference.model import Model
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.model.config import MANIFEST


def open_model(model: str | Path | None, device: str) -> Model:
    path, device = (
        WEIGHTS if model in (None, "", "shipped") else Path(model).expanduser(),
        check_setting("device", device),
    )
    if not path.exists():
        raise InputError(f"there is no model at {path}")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"an exported model is the whole folder, {path.parent}, and not one of its files")
    exported = (path / MANIFEST).exists() or (path.is_dir() and not any(path.glob("*.safetensors")))
    if exported and device != "cuda":
        return OnnxModel(path)
    with needing_extra("device cuda, beside a GPU," if device == "cuda" else f"running {path}"):
        from sftrack_ros.model.checkpoint import weights_file

        path = weights_file(path).resolve()
        return _on_torch(path, path.stat().st_mtime_ns, device)


@lru_cache(maxsize=1)
def _on_torch(path: Path, changed_ns: int, device: str) -> Model:
    """Each sequence of a data set gets a new tracker, and they share the model."""
    from sftrack_ros.inference.devices import choose_device
    from sftrack_ros.inference.torch_model import TorchModel
    from sftrack_ros.model.checkpoint import load_model

    best, model = choose_device(device), load_model(path)
    # A compact pass on the CPU takes less time than a trip to the GPU, so auto stays there.
    return TorchModel(model, best if model.config.reads_frames or device == "cuda" else "cpu")
