"""Fit a stage in a folder, from which a killed run resumes."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins import TorchCheckpointIO

from sftrack_ros.core.outputs import replacing
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import save_model
from sftrack_ros.training import stages
from sftrack_ros.training.plan import Machine, Work

WEIGHTS_FILE = "model.safetensors"


def place_among_processes() -> tuple[int, int]:
    """This process's rank and the number of processes, as `torchrun` gives them."""
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning drafts its checkpoints in the temporary folder, and a move from another disk can be cut short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        for abandoned in Path(path).parent.glob(".*.ckpt"):
            abandoned.unlink()
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)
            file.flush()
            os.fsync(file.fileno())


def fit(model: SlowFast, work: Work, batches: stages.Batches, folder: Path, machine: Machine) -> None:
    name, schedule, stage = work.stage, work.schedule, stages.Stage(model, work, batches)
    checkpoint, bars = folder / f"{name}.ckpt", [RichProgressBar()] * sys.stdout.isatty()
    processes, local_processes = place_among_processes()[1], int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    trainer = Trainer(
        accelerator=machine.device,
        devices=local_processes,
        num_nodes=processes // local_processes,
        strategy="ddp" if processes > 1 else "auto",
        use_distributed_sampler=False,
        precision="bf16-mixed" if machine.mixed_precision else "32-true",
        gradient_clip_val=stage.recipe.gradient_limit,
        max_steps=schedule.steps,
        max_epochs=-1,
        reload_dataloaders_every_n_epochs=1,
        plugins=[WholeCheckpoints()],
        callbacks=[ModelCheckpoint(folder, name, enable_version_counter=False), *bars],
        enable_progress_bar=bool(bars),
        logger=TensorBoardLogger(folder / "logs", name, version=""),
        log_every_n_steps=stage.log_period,
        enable_model_summary=False,
        benchmark=True,
    )
    try:
        trainer.fit(stage, ckpt_path=checkpoint if checkpoint.exists() else None)
    finally:
        batches.close()
    untrained = tuple(part for part in model.config.untrained if part not in work.learners)
    model.config = replace(model.config, untrained=untrained)
    if trainer.is_global_zero:
        save_model(model, folder / WEIGHTS_FILE)
