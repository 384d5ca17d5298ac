"""The paper's two stages: each tracker alone, then the fast one distilled from the frozen slow one."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
import torch.nn.functional as F
from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, Subset

from sftrack_ros.model import SlowFast
from sftrack_ros.training.losses import map_distillation, tracking_losses
from sftrack_ros.training.optimiser import Muon
from sftrack_ros.training.pairs import Batch

StageName = Literal["slow", "fast", "distil"]

STEPS_PER_EPOCH = 200  # a checkpoint is written after each


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float


class Stage(LightningModule):
    def __init__(self, model: SlowFast, name: StageName, batches: Dataset[Batch], schedule: Schedule) -> None:
        super().__init__()
        self.model, self._batches, self._schedule = model, batches, schedule
        self._distils, self._learner = name == "distil", "slow" if name == "slow" else "fast"
        model.requires_grad_(False).eval().get_submodule(self._learner).requires_grad_(True).train()
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        widths = model.config.fast.width, model.config.slow.width
        self.adapter = nn.Linear(*widths) if self._distils and widths[0] != widths[1] else nn.Identity()

    def train_dataloader(self) -> DataLoader[Batch]:
        count = STEPS_PER_EPOCH * self.trainer.world_size
        first = self.current_epoch * count
        return DataLoader(Subset(self._batches, range(first, first + count)), batch_size=None)

    def training_step(self, batch: Batch) -> Tensor:
        inputs = batch.template, batch.search, batch.graph
        maps, features = self.model.get_submodule(self._learner)(*inputs)
        losses = tracking_losses(maps.float(), batch.box, batch.present)
        if self._distils:
            with torch.no_grad():
                taught_maps, taught_features = self.model.slow(*inputs)
            losses["features"] = F.mse_loss(self.adapter(features), taught_features)
            losses["maps"] = map_distillation(maps.float(), taught_maps.float())
        self.log_dict(losses, prog_bar=True, on_step=False, on_epoch=True, batch_size=len(maps))
        return torch.stack(list(losses.values())).sum()

    def configure_optimizers(self) -> Any:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in self.named_parameters():
            if weight.requires_grad:
                hidden = weight.ndim > 1 and not any(part in name for part in ("position", "output", "graph"))
                (matrices if hidden else others).append(weight)
        groups = [{"params": matrices, "orthogonal": True, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}]
        optimiser = Muon(groups, lr=self._schedule.rate, betas=(0.9, 0.98), fused=True)
        steps = self._schedule.steps
        warm_up = min(100, steps / 10)
        rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda i: min((i + 1) / warm_up, 1, (1 - i / steps) / 0.7))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": rates, "interval": "step"}}
