"""The paper's two stages: each tracker alone, then the fast one distilled from the frozen slow one."""

import logging
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, Subset

from sftrack_ros.errors import InputError
from sftrack_ros.model import SlowFast
from sftrack_ros.training.plan import Schedule
from sftrack_ros.training.recipes import recipe_of

log = logging.getLogger(__name__)

STEPS_PER_EPOCH = 200  # a checkpoint is written after each


def learner_of(stage: str) -> str:
    return "slow" if stage == "slow" else "fast"


class Stage(LightningModule):
    def __init__(self, model: SlowFast, name: str, batches: Dataset[Any], schedule: Schedule, workers: int = 0) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe_of(model.config)
        self._name, self._batches, self._schedule, self._workers = name, batches, schedule, workers
        model.requires_grad_(False).eval()
        self.learner.requires_grad_(True).train()
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        widths = model.config.fast.width, model.config.slow.width
        self.adapter = nn.Linear(*widths) if name == "distil" and widths[0] != widths[1] else nn.Identity()

    @property
    def learner(self) -> nn.Module:
        return self.model.get_submodule(learner_of(self._name))

    def train_dataloader(self) -> DataLoader[Any]:
        """Batches are numbered through the stage, so a resumed run gets those that it would have had."""
        steps = range(self.global_step, self._schedule.steps)[:STEPS_PER_EPOCH]
        own = Subset(self._batches, [step * self.trainer.world_size + self.global_rank for step in steps])
        return DataLoader(own, batch_size=None, num_workers=self._workers, pin_memory=self.on_gpu)

    def training_step(self, batch: Any) -> Tensor:
        maps, features = self.recipe.run(self.learner, batch)
        losses = self.recipe.losses(maps, batch)
        if self._name == "distil":
            with torch.no_grad():
                taught = self.recipe.run(self.model.slow, batch)
            losses |= self.recipe.distillation((maps, self.adapter(features)), taught)
        loss = torch.stack(list(losses.values())).sum()
        self.log_dict(losses, on_step=False, on_epoch=True, batch_size=len(maps))
        self.log("loss", loss, prog_bar=True, batch_size=len(maps))
        return loss

    def on_train_epoch_end(self) -> None:
        for statistic in self.learner.buffers():  # each process has normalised its own last batch
            statistic.copy_(self.trainer.strategy.broadcast(statistic.cpu()))
        if not all(weight.isfinite().all() for weight in self.learner.state_dict().values()):
            raise InputError(f"stage {self._name} diverged by step {self.global_step}: give it a lower rate")
        means = [f"{name} {mean:.3f}" for name, mean in self.trainer.callback_metrics.items() if name != "loss"]
        if self.trainer.is_global_zero:
            log.info("%s, step %d of %d: %s", self._name, self.global_step, self._schedule.steps, ", ".join(means))

    def configure_optimizers(self) -> Any:
        weights: dict[str, Tensor] = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        optimiser = self.recipe.optimiser(weights, self._schedule.rate)
        rates = torch.optim.lr_scheduler.LambdaLR(optimiser, self.recipe.rate_share(self._schedule.steps))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": rates, "interval": "step"}}
