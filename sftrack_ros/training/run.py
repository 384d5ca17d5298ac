"""Run stages in a folder, from which a killed run resumes."""

from pathlib import Path

from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.data import Dataset

from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import save_model
from sftrack_ros.training.pairs import Batch
from sftrack_ros.training.stages import Schedule, Stage, StageName


def run_stage(model: SlowFast, name: StageName, batches: Dataset[Batch], schedule: Schedule, folder: Path) -> None:
    checkpoint = folder / f"{name}.ckpt"
    trainer = Trainer(
        max_steps=schedule.steps,
        max_epochs=-1,
        reload_dataloaders_every_n_epochs=1,
        callbacks=[ModelCheckpoint(folder, name, enable_version_counter=False), RichProgressBar()],
        logger=TensorBoardLogger(folder, "logs", name),
        enable_model_summary=False,
    )
    trainer.fit(Stage(model, name, batches, schedule), ckpt_path=checkpoint if checkpoint.exists() else None)
    if trainer.is_global_zero:
        save_model(model, folder / "model.safetensors")
