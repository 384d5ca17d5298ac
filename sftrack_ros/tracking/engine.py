"""Runs the compact model's networks on ONNX Runtime, one thread, without allocating."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.features.crop import CHANNELS, LOOKS, SEARCH_BINS, Samples, crop, template_of
from sftrack_ros.features.graph import GRID, connect

FORMAT = 1
MANIFEST = "model.json"


class Estimate(NamedTuple):
    """Where a network sees the target, in units of the box that was cropped round."""

    logit: float  # of the target being in the crop
    change: NDArray  # the centre's offset, and the log size
    error: NDArray  # expected, for each of those


class Inputs:
    """The buffers that the networks read."""

    def __init__(self, points: int) -> None:
        self.image = np.zeros((CHANNELS, SEARCH_BINS, SEARCH_BINS), np.float32)
        self.points = np.zeros((points, 4), np.float32)
        self.adjacency = np.zeros((points, points), np.float32)
        self.cells = np.zeros((GRID**2, points), np.float32)

    def fill(self, samples: Samples, box: NDArray, stride: int = 1) -> None:
        crop(samples, stride, box, self.image, self.points)
        connect(self.points, self.adjacency, self.cells)

    def template(self) -> NDArray:
        """A template whose looks are all this crop."""
        return np.stack([template_of(self.image)] * LOOKS)

    def named(self) -> dict[str, NDArray]:
        arrays = {"image": self.image, "points": self.points, "adjacency": self.adjacency, "grid": self.cells}
        return {name: array[None] for name, array in arrays.items()}


class OnnxNetwork:
    def __init__(self, folder: Path, name: str, inputs: Inputs) -> None:
        self._remember, self._locate = _session(folder / f"{name}_template.onnx"), _session(folder / f"{name}.onnx")
        self._memory = {out.name: np.zeros(out.shape, np.float32) for out in self._remember.get_outputs()}
        self._cells = np.zeros(self._locate.get_outputs()[0].shape[1:], np.float32)
        self._binding = self._locate.io_binding()
        for key, array in {**self._memory, **inputs.named()}.items():
            self._binding.bind_input(key, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        self._binding.bind_output("cells", "cpu", 0, np.float32, (1, *self._cells.shape), self._cells.ctypes.data)
        self._inputs = inputs  # bound by address, so they must outlive this

    def remember(self, template: NDArray) -> None:
        for kept, fresh in zip(self._memory.values(), self._remember.run(None, {"image": template[None]}), strict=True):
            kept[:] = fresh

    def cells(self) -> NDArray:
        self._locate.run_with_iobinding(self._binding)
        return self._cells


class Engine:
    """Both networks of an exported model, on shared inputs."""

    def __init__(self, folder: Path) -> None:
        try:
            manifest = json.loads((folder / MANIFEST).read_text())
            version, points = manifest["format"], manifest["points"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is not a folder written by `sftrack export`: no usable {MANIFEST}") from error
        if version > FORMAT:
            raise InputError(f"{folder} was exported by a newer sftrack (format {version})")
        self.inputs = Inputs(points)
        self.fast, self.slow = OnnxNetwork(folder, "fast", self.inputs), OnnxNetwork(folder, "slow", self.inputs)


def _session(path: Path) -> onnxruntime.InferenceSession:
    try:
        return _load(path.resolve(), path.stat().st_mtime_ns)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(f"cannot load {path}: {error}") from error


@lru_cache(maxsize=4)
def _load(path: Path, changed_ns: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def estimate(cells: NDArray, reach: float) -> Estimate:
    """Read a network's cells, preferring a target within about `reach` boxes of the crop's centre."""
    values = np.empty(8)
    return Estimate(_read(cells, reach, values), values[:4], values[4:])


@kernel
def _read(cells: NDArray, reach: float, values: NDArray) -> float:
    logits = cells[0] - (cells[1] ** 2 + cells[2] ** 2) / (2 * reach**2)
    best, total = np.argmax(logits), 0.0
    values[:] = 0
    for cell in range(len(logits)):
        if abs(cells[1, cell] - cells[1, best]) + abs(cells[2, cell] - cells[2, best]) < 0.4:  # the same object
            weight = np.exp(logits[cell] - logits[best])
            total += weight
            for row in range(8):
                values[row] += weight * cells[row + 1, cell]
    values /= total
    values[4:] = np.exp(values[4:])
    return logits[best] + np.log(total)
