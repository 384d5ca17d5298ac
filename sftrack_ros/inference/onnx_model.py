"""Runs an exported model on ONNX Runtime, on one thread."""

import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.model import Framing
from sftrack_ros.model.config import FORMAT, MANIFEST, NETWORKS


class _Function(NamedTuple):
    session: onnxruntime.InferenceSession
    inputs: dict[str, list[int]]  # their shapes
    outputs: dict[str, list[int]]


class OnnxModel:
    batch = 1
    framing: Framing | None = None

    def __init__(self, folder: Path) -> None:
        try:
            manifest = json.loads((folder / MANIFEST).read_text())
            if (version := manifest["format"]) <= FORMAT:
                self.points: int = manifest["points"]
                checksums = dict(manifest["checksums"]) if version > 1 else {}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is not a folder written by `sftrack export`: no usable {MANIFEST}") from error
        if version > FORMAT:
            raise InputError(f"{folder} was exported by a newer sftrack (format {version})")
        names = dict.fromkeys([*NETWORKS, *(f"{name}_template" for name in NETWORKS), *checksums])
        self._functions = {name: _load(folder / f"{name}.onnx", checksums.get(name)) for name in names}
        self.accumulates = "accumulate" in self._functions
        if version == 1:
            self._functions |= {name: _load(WEIGHTS / f"{name}.onnx", None) for name in ("presence", "propose")}
        if self.accumulates and self._functions["accumulate"].outputs != {"shift": [1, 3]}:
            raise InputError(f"{folder}: accumulate.onnx does not fit this sftrack")
        for name in NETWORKS:
            template, search = self._functions[f"{name}_template"], self._functions[name]
            fits = all(search.inputs.get(key) == shape for key, shape in template.outputs.items())
            if not fits or "cells" not in search.outputs or search.inputs.get("points") != [1, self.points, 4]:
                raise InputError(f"{folder}: {name}.onnx does not fit {name}_template.onnx and {MANIFEST}")

    def run(self, function: str, batch: Sequence[Arrays]) -> list[Arrays]:
        session, inputs, outputs = self._functions[function]
        names = list(outputs)
        return [dict(zip(names, session.run(names, {key: item[key] for key in inputs}), strict=True)) for item in batch]


def _load(path: Path, checksum: int | None) -> _Function:
    try:
        if checksum not in (None, actual := zlib.crc32(path.read_bytes())):
            raise ValueError("it is damaged, or is not the file that was exported under this name")
        return _function(path.resolve(), actual)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(f"cannot load {path}: {error}") from error


@lru_cache(maxsize=8)
def _function(path: Path, checksum: int) -> _Function:
    """From the path, as a session would keep any bytes that it was made from."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    inputs, outputs = ({end.name: end.shape for end in ends} for ends in (session.get_inputs(), session.get_outputs()))
    return _Function(session, inputs, outputs)
