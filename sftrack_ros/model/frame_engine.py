"""Runs the base model on torch: on a GPU in half precision, each pass one CUDA graph with the event graph in it."""

from collections.abc import Callable

import torch
from numpy.typing import NDArray
from torch import Tensor

from sftrack_ros.features.frames import SEARCH, TEMPLATE
from sftrack_ros.model.branch_head import best_box
from sftrack_ros.model.devices import replayed
from sftrack_ros.model.pixel_graph import Points
from sftrack_ros.model.slowfast import Network, SlowFast


class FrameNetwork:
    """Its answers are the peak score, and the box's centre and size as shares of the crop."""

    def __init__(self, network: Network, device: str, replay: bool = True) -> None:
        self._network = network.to(device, torch.float16 if device == "cuda" else torch.float32)
        self._template, self._search = (
            torch.zeros(1, scale.pixels, scale.pixels, 3, dtype=torch.uint8, device=device)
            for scale in (TEMPLATE, SEARCH)
        )
        shapes = (1, network.config.points, 3), (1, 2)
        self._graph = Points(*(torch.ones(shape, dtype=torch.int64, device=device) for shape in shapes))
        self._memory = self._look()
        self._features = torch.zeros_like(network.embedding.search_position)
        self._locate: Callable[[], Tensor] = replayed(self._whole_pass, device if replay else "cpu")
        self._relocate: Callable[[], Tensor] = replayed(self._head_pass, device if replay else "cpu")

    def remember(self, picture: NDArray, points: NDArray, sensor: tuple[int, int]) -> None:
        self._template.copy_(torch.from_numpy(picture))
        self._take(points, sensor)
        for kept, fresh in zip(self._memory, self._look(), strict=True):
            kept.copy_(fresh)

    def locate(self, picture: NDArray, points: NDArray, sensor: tuple[int, int]) -> NDArray:
        self._search.copy_(torch.from_numpy(picture))
        self._take(points, sensor)
        return self._locate().cpu().numpy()

    def relocate(self, points: NDArray, sensor: tuple[int, int]) -> NDArray:
        """The last picture's features with another graph."""
        self._take(points, sensor)
        return self._relocate().cpu().numpy()

    def _take(self, points: NDArray, sensor: tuple[int, int]) -> None:
        self._graph.events.copy_(torch.from_numpy(points))
        self._graph.sensor.copy_(torch.tensor(sensor))

    @torch.no_grad()
    def _look(self) -> list[Tensor]:
        return [self._network.embedding.template(self._template)[0], *self._network.graph_tokens(self._graph)]

    def _whole_pass(self) -> Tensor:
        maps, features = self._network.locate(self._memory[0], None, self._search, self._graph, self._memory[1:])
        self._features.copy_(features)
        return _answer(maps)

    def _head_pass(self) -> Tensor:
        return _answer(self._network.decide(self._features, self._graph))


class FrameEngine:
    def __init__(self, model: SlowFast, device: str) -> None:
        self.config, networks = model.config, model.to_run()
        self.fast, self.slow = (FrameNetwork(networks[name], device) for name in ("fast", "slow"))


def _answer(maps: Tensor) -> Tensor:
    return torch.cat([maps[0, 0].max()[None], best_box(maps, windowed=True)[0]])
