"""What differs in the training of the two sizes: losses, optimiser and rates."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from sftrack_ros.model.config import ModelConfig
from sftrack_ros.training.frame_losses import DISTILLATION_WEIGHT, frame_losses
from sftrack_ros.training.frame_pairs import FrameBatch
from sftrack_ros.training.losses import map_distillation, tracking_losses
from sftrack_ros.training.optimiser import Muon
from sftrack_ros.training.pairs import Batch

Output = tuple[Tensor, Tensor]  # a network's maps and features


class Recipe(Protocol):
    gradient_limit: float | None

    def run(self, network: nn.Module, batch: Any) -> Output: ...

    def losses(self, maps: Tensor, batch: Any) -> dict[str, Tensor]: ...

    def distillation(self, student: Output, teacher: Output) -> dict[str, Tensor]: ...

    def optimiser(self, weights: dict[str, Tensor], rate: float) -> Optimizer: ...

    def rate_share(self, steps: int) -> Callable[[int], float]: ...


class CompactRecipe:
    gradient_limit: float | None = None

    def run(self, network: nn.Module, batch: Batch) -> Output:
        maps, features = network(batch.template, batch.search, batch.graph)
        return maps.float(), features

    def losses(self, maps: Tensor, batch: Batch) -> dict[str, Tensor]:
        return tracking_losses(maps, batch.box, batch.present)

    def distillation(self, student: Output, teacher: Output) -> dict[str, Tensor]:
        return {"features": F.mse_loss(student[1], teacher[1]), "maps": map_distillation(student[0], teacher[0])}

    def optimiser(self, weights: dict[str, Tensor], rate: float) -> Optimizer:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in weights.items():
            hidden = weight.ndim > 1 and not any(part in name for part in ("position", "output", "graph"))
            (matrices if hidden else others).append(weight)
        groups = [{"params": matrices, "orthogonal": True, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}]
        return Muon(groups, lr=rate, betas=(0.9, 0.98), fused=True)

    def rate_share(self, steps: int) -> Callable[[int], float]:
        warm_up = min(100, steps / 10)
        return lambda step: min((step + 1) / warm_up, 1, (1 - step / steps) / 0.7)


class PaperRecipe:
    """A stage's rate is the head's. The transformer has a tenth of it, and the graph its own in both stages."""

    gradient_limit: float | None = 0.1
    graph_rate = 5e-4

    def run(self, network: nn.Module, batch: FrameBatch) -> Output:
        return network(batch.template, batch.search, batch.graph, batch.template_graph)

    def losses(self, maps: Tensor, batch: FrameBatch) -> dict[str, Tensor]:
        return frame_losses(maps, batch.box)

    def distillation(self, student: Output, teacher: Output) -> dict[str, Tensor]:
        return {"features": DISTILLATION_WEIGHT * F.mse_loss(student[1], teacher[1])}

    def optimiser(self, weights: dict[str, Tensor], rate: float) -> Optimizer:
        groups: dict[float, list[Tensor]] = {}
        for name, weight in weights.items():
            own = self.graph_rate if ".graph." in name else rate if ".head." in name else rate / 10
            groups.setdefault(own, []).append(weight)
        return torch.optim.AdamW([{"params": group, "lr": own} for own, group in groups.items()], weight_decay=1e-4)

    def rate_share(self, steps: int) -> Callable[[int], float]:
        return lambda step: 1 if step < 0.8 * steps else 0.1


def recipe_of(config: ModelConfig) -> Recipe:
    return PaperRecipe() if config.reads_frames else CompactRecipe()
