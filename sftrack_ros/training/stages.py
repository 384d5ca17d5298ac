"""One stage of training, as Lightning runs it."""

import logging
from typing import Any, Protocol

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset

from sftrack_ros.errors import InputError
from sftrack_ros.model import SlowFast
from sftrack_ros.training.plan import Work
from sftrack_ros.training.recipes import recipe_of

log = logging.getLogger(__name__)

STEPS_PER_EPOCH = 200  # a checkpoint is written after each


class Batches(Protocol):
    workers: int  # processes that make them

    def prepare(self, step: int) -> None: ...

    def __getitem__(self, index: int) -> Any: ...

    def close(self) -> None: ...


class Stage(LightningModule):
    def __init__(self, model: SlowFast, work: Work, batches: Batches) -> None:
        super().__init__()
        self.model, self.recipe, self._work, self._batches = model, recipe_of(model.config), work, batches
        self.log_period = min(max(work.schedule.steps // 200, 1), 10)
        model.requires_grad_(False).eval()
        for name in work.learners:
            model.get_submodule(name).requires_grad_(True).train()
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        widths = model.config.fast.width, model.config.slow.width
        self.adapter = nn.Linear(*widths) if work.distils and widths[0] != widths[1] else nn.Identity()

    def train_dataloader(self) -> DataLoader[Any]:
        """Batches are numbered through the stage, so a resumed run gets those that it would have had."""
        left = STEPS_PER_EPOCH - self.global_step % STEPS_PER_EPOCH  # Lightning resumes with an epoch of one step
        steps, batches = range(self.global_step, self._work.schedule.steps)[:left], self._batches
        if steps:
            batches.prepare(self.global_step)
        numbers = [step * self.trainer.world_size + self.global_rank for step in steps]
        own = Subset[Any](batches, numbers)  # type: ignore[arg-type]
        return DataLoader(own, None, num_workers=batches.workers, pin_memory=self.on_gpu and batches.workers > 0)

    def training_step(self, batch: Any) -> Tensor:
        number = self.global_step * self.trainer.world_size + self.global_rank
        torch.manual_seed(hash((self._work.seed, number)))  # so that a resumed run drops out as it would have
        losses = self.recipe.losses(self.model, self._work, self.adapter, batch)
        loss = torch.stack(list(losses.values())).sum()
        if (self.global_step + 1) % self.log_period == 0:  # logging takes as long as a step on a GPU
            self.log_dict(losses, on_step=False, on_epoch=True, batch_size=1)
            self.log("loss", loss, prog_bar=True, batch_size=1)
        return loss

    def on_train_epoch_end(self) -> None:
        for statistic in self.model.buffers():  # each process has normalised its own last batch
            statistic.copy_(self.trainer.strategy.broadcast(statistic.cpu()))
        if not all(weight.isfinite().all() for weight in self.model.state_dict().values()):
            raise InputError(f"stage {self._work.stage} diverged by step {self.global_step}: give it a lower rate")
        means = [f"{name} {mean:.3f}" for name, mean in self.trainer.callback_metrics.items() if name != "loss"]
        if self.trainer.is_global_zero and means:
            stage, steps = self._work.stage, self._work.schedule.steps
            log.info("%s, step %d of %d: %s", stage, self.global_step, steps, ", ".join(means))

    def configure_optimizers(self) -> Any:
        weights: dict[str, Tensor] = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        optimiser = self.recipe.optimiser(weights, self._work.schedule.rate)
        rates = torch.optim.lr_scheduler.LambdaLR(optimiser, self.recipe.rate_share(self._work.schedule.steps))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": rates, "interval": "step"}}
