"""The compact model's two passes, and an engine that runs them on torch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sftrack_ros.model.devices import replayed
from sftrack_ros.model.graph import Graph
from sftrack_ros.model.head import cell_boxes
from sftrack_ros.model.slowfast import Network, SlowFast
from sftrack_ros.tracking.engine import Inputs


class Remember(nn.Module):
    """Runs once for a target."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.embedding.template(image)


class Locate(Remember):
    """Runs at each step, and gives a row for the logit, four for the box and four for its log error."""

    def forward(self, template: Tensor, kernels: Tensor, image: Tensor, *graph: Tensor) -> Tensor:  # type: ignore[override]
        maps, _ = self.network.locate(template, kernels, image, Graph(*graph))
        return torch.cat([maps[:, :1].flatten(2), *cell_boxes(maps)], 1)


class TorchNetwork:
    def __init__(self, network: Network, inputs: Inputs, device: str) -> None:
        self._device, self._remember, locate = device, Remember(network.to(device)), Locate(network)
        self._arrays = [torch.from_numpy(array) for array in inputs.named().values()]
        self._search = [array.to(device) for array in self._arrays]
        self._memory = self._look_at(inputs.template())
        self._locate = replayed(lambda: locate(*self._memory, *self._search)[0], device)

    def remember(self, template: NDArray) -> None:
        for kept, fresh in zip(self._memory, self._look_at(template), strict=True):
            kept.copy_(fresh)

    def cells(self) -> NDArray:
        for tensor, array in zip(self._search, self._arrays, strict=True):
            tensor.copy_(array)
        return self._locate().cpu().numpy()

    @torch.no_grad()
    def _look_at(self, template: NDArray) -> tuple[Tensor, Tensor]:
        return self._remember(torch.from_numpy(np.ascontiguousarray(template))[None].to(self._device))


class TorchEngine:
    """Stands where `tracking.engine.Engine` does."""

    def __init__(self, model: SlowFast, device: str) -> None:
        self.inputs, networks = Inputs(model.config.fast.points), model.to_run()
        self.fast, self.slow = (TorchNetwork(networks[name], self.inputs, device) for name in ("fast", "slow"))
