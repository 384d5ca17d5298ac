"""What differs in the training of the two sizes: losses, optimiser and rates."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from sftrack_ros.model.config import NETWORKS, ModelConfig
from sftrack_ros.model.functions import Tensors
from sftrack_ros.model.graph import Graph
from sftrack_ros.model.slowfast import SlowFast
from sftrack_ros.training.frame_losses import DISTILLATION_WEIGHT, frame_losses
from sftrack_ros.training.frame_pairs import FrameBatch
from sftrack_ros.training.losses import (
    accumulation_losses,
    map_distillation,
    presence_losses,
    proposal_losses,
    tracking_losses,
)
from sftrack_ros.training.optimiser import Muon
from sftrack_ros.training.plan import Work


class Recipe(Protocol):
    gradient_limit: float | None

    def losses(self, model: SlowFast, work: Work, adapter: nn.Module, batch: Any) -> Tensors:
        """`adapter` gives the fast tracker's tokens the slow one's width."""

    def optimiser(self, weights: dict[str, Tensor], rate: float) -> Optimizer: ...

    def rate_share(self, steps: int) -> Callable[[int], float]: ...


class CompactRecipe:
    gradient_limit: float | None = None

    def losses(self, model: SlowFast, work: Work, adapter: nn.Module, batch: Tensors) -> Tensors:
        if "proposer" in work.learners:
            cells, clicked = model.proposer(batch["tile"])
            return proposal_losses(cells.float(), clicked.float(), batch)
        with torch.autocast(batch["image"].device.type, enabled=False):
            losses = presence_losses(model.presence(batch["evidence"])[0], batch)
        if "accumulator" not in work.learners:
            return losses
        graph = Graph(batch["points"], batch["adjacency"], batch["grid"])
        outputs = {name: model.get_submodule(name)(batch["template"], batch["image"], graph) for name in NETWORKS}
        for name, (maps, _, layers) in outputs.items():
            features = model.accumulator.features(name, *layers)
            shift, votes = model.accumulator(features.float(), batch["new_points"], batch["new_adjacency"])
            own = accumulation_losses(shift, votes, batch)
            if name in work.learners:
                own |= tracking_losses(maps.float(), batch["box"], batch["present"])
            losses |= {f"{name}_{kind}": loss for kind, loss in own.items()}
        if work.distils:
            fast, slow = outputs["fast"], outputs["slow"]
            losses["tokens"] = 0.5 * F.mse_loss(adapter(fast.tokens), slow.tokens.detach())
            losses["maps"] = 0.5 * map_distillation(fast.maps.float(), slow.maps.detach().float())
        return losses

    def optimiser(self, weights: dict[str, Tensor], rate: float) -> Optimizer:
        kinds: dict[tuple[bool, bool], list[Tensor]] = {}
        for name, weight in weights.items():
            hidden = weight.ndim > 1 and not any(part in name for part in ("position", "output", "graph"))
            kinds.setdefault((hidden, "presence" in name or "accumulator" in name), []).append(weight)
        groups = [
            {"params": params, "orthogonal": hidden, "weight_decay": 0.05 * hidden, "lr": rate * (3 if small else 1)}
            for (hidden, small), params in kinds.items()
        ]
        return Muon(groups, lr=rate, betas=(0.9, 0.98), fused=True)

    def rate_share(self, steps: int) -> Callable[[int], float]:
        warm_up = min(100, steps / 10)
        return lambda step: min((step + 1) / warm_up, 1, (1 - step / steps) / 0.7)


class PaperRecipe:
    """A stage's rate is the head's. The transformer has a tenth of it, and the graph its own in both stages."""

    gradient_limit: float | None = 0.1
    graph_rate = 5e-4

    def losses(self, model: SlowFast, work: Work, adapter: nn.Module, batch: FrameBatch) -> Tensors:
        maps, tokens, _ = model.get_submodule(work.learners[0])(*batch[:4])
        losses = frame_losses(maps, batch.box)
        if work.distils:
            losses["tokens"] = DISTILLATION_WEIGHT * F.mse_loss(adapter(tokens), model.slow(*batch[:4]).tokens)
        return losses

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
