"""Runs a model on torch. On a GPU each function is one CUDA graph, and base runs in half precision."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.devices import replayed
from sftrack_ros.inference.model import Framing
from sftrack_ros.model.functions import Tensors, functions_of
from sftrack_ros.model.slowfast import SlowFast


class TorchModel:
    def __init__(self, model: SlowFast, device: str, replay: bool = True) -> None:
        config = model.config
        self.points, self.batch = config.fast.points, 64 if device == "cuda" else 4
        self.accumulates = config.accumulates
        self.framing = Framing(config.frame_us, config.boxes_per_frame) if config.reads_frames else None
        precision = torch.float16 if device == "cuda" and self.framing else torch.float32
        self._functions = functions_of(model.to(device, precision))
        self._device, self._replay_on = device, device if replay else "cpu"
        self._calls: dict[tuple[str, int], tuple[list[Tensor], Callable[[], Tensors]]] = {}

    def run(self, function: str, batch: Sequence[Arrays]) -> list[Arrays]:
        work, key = self._functions[function], (function, len(batch))
        inputs = [torch.from_numpy(np.concatenate([item[name] for item in batch])) for name in work.inputs]
        if key not in self._calls:
            fixed = [tensor.to(self._device, copy=True) for tensor in inputs]
            self._calls[key] = fixed, replayed(partial(work, *fixed), self._replay_on)
        fixed, call = self._calls[key]
        for kept, fresh in zip(fixed, inputs, strict=True):
            kept.copy_(fresh)
        outputs = {name: tensor.cpu().numpy() for name, tensor in call().items()}
        return [{name: array[i : i + 1] for name, array in outputs.items()} for i in range(len(batch))]
