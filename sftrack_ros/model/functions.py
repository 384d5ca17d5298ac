"""A model as the named, stateless functions that the tracker calls. They are exported, or run on torch as they are."""

from collections.abc import Callable
from inspect import signature

import torch
from torch import Tensor, nn

from sftrack_ros.model.branch_head import best_box
from sftrack_ros.model.graph import Graph
from sftrack_ros.model.head import cell_values
from sftrack_ros.model.pixel_graph import Points
from sftrack_ros.model.slowfast import Network, SlowFast

type Tensors = dict[str, Tensor]


class Function(nn.Module):
    """Its inputs are named as the arguments of `work`."""

    def __init__(self, model: SlowFast, work: Callable[..., Tensors]) -> None:
        super().__init__()
        self.model, self.inputs, self._work = model, list(signature(work).parameters), work

    def forward(self, *inputs: Tensor) -> Tensors:
        return self._work(*inputs)


def functions_of(model: SlowFast) -> dict[str, Function]:
    """In an order in which each reads only the events and the outputs of those before it."""
    works: dict[str, Callable[..., Tensors]] = {}
    of_network, of_model = (_base_network, _base) if model.config.reads_frames else (_compact_network, _compact)
    serving = model.serving()
    for name, own in serving.items():
        works[f"{name}_template"], works[name] = of_network(model, own)
    works |= of_model(model, getattr(model, serving["fast"]))
    if not model.config.accumulates:
        del works["accumulate"]
    return {name: Function(model, work).eval() for name, work in works.items()}


def _compact_network(model: SlowFast, name: str) -> tuple[Callable[..., Tensors], ...]:
    network = getattr(model, name)

    def encode(image: Tensor) -> Tensors:
        return dict(zip(("template", "kernels"), network.embedding.template(image), strict=True))

    def locate(
        template: Tensor, kernels: Tensor, image: Tensor, points: Tensor, adjacency: Tensor, grid: Tensor
    ) -> Tensors:
        """Each cell gets a row for the logit, four for the box and four for its log error."""
        maps, _, layers = network.locate(template, kernels, image, Graph(points, adjacency, grid))
        cells = {"cells": cell_values(maps)}
        return cells | {"features": model.accumulator.features(name, *layers)} if model.config.accumulates else cells

    return encode, locate


def _compact(model: SlowFast, fast: Network) -> dict[str, Callable[..., Tensors]]:
    def accumulate(features: Tensor, new_points: Tensor, new_adjacency: Tensor) -> Tensors:
        return {"shift": model.accumulator(features, new_points, new_adjacency)[0]}

    def presence(evidence: Tensor, memory: Tensor) -> Tensors:
        logits, memory = model.presence(evidence, memory)
        return {"probabilities": logits.sigmoid(), "new_memory": memory}

    def propose(tile: Tensor) -> Tensors:
        return dict(zip(("objects", "clicked"), model.proposer(tile), strict=True))

    return {"accumulate": accumulate, "presence": presence, "propose": propose}


def _base_network(model: SlowFast, name: str) -> tuple[Callable[..., Tensors], ...]:
    network = getattr(model, name)
    patches = network.embedding.template_position.shape[1]

    def encode(image: Tensor, points: Tensor, sensor: Tensor) -> Tensors:
        tokens = network.embedding.template(image)[0], *network.graph_tokens(Points(points, sensor))
        return {"template": torch.cat(tokens, 1)}

    def locate(template: Tensor, image: Tensor, points: Tensor, sensor: Tensor) -> Tensors:
        graph_tokens = [template[:, i : i + 1] for i in range(patches, template.shape[1])]
        maps, tokens, _ = network.locate(template[:, :patches], None, image, Points(points, sensor), graph_tokens)
        return _peak(maps) | {"features": tokens} if name == "fast" and model.config.accumulates else _peak(maps)

    return encode, locate


def _base(model: SlowFast, fast: Network) -> dict[str, Callable[..., Tensors]]:
    def accumulate(features: Tensor, points: Tensor, sensor: Tensor) -> Tensors:
        return _peak(fast.decide(features, Points(points, sensor)))

    return {"accumulate": accumulate}


def _peak(maps: Tensor) -> Tensors:
    """The peak score, and the box's centre and size as shares of the crop."""
    return {"peak": torch.cat([maps[:, 0].flatten(1).amax(1, keepdim=True), best_box(maps, windowed=True)], 1)}
