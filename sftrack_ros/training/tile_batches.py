"""Batches for the proposal network. Each epoch adds the tiles of new scenes, and forgets the oldest."""

import math
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from safetensors.torch import load_file

from sftrack_ros.model.functions import Tensors
from sftrack_ros.training.batches import draw_rows
from sftrack_ros.training.plan import Machine, Work
from sftrack_ros.training.recorder import IMAGE_SCALE
from sftrack_ros.training.stages import STEPS_PER_EPOCH
from sftrack_ros.training.tiles import write_tiles

EPOCHS_KEPT = 30


class TileBatches:
    workers = 0

    def __init__(self, work: Work, folder: Path, machine: Machine) -> None:
        self._work, self._folder, self._device, self._processes = work, folder, machine.device, max(machine.workers, 1)
        self._epochs, self._files = math.ceil(work.schedule.steps / STEPS_PER_EPOCH), dict[Path, Tensors]()

    def prepare(self, step: int) -> None:
        work, epoch = self._work, step // STEPS_PER_EPOCH
        scenes = math.ceil(work.scenes / self._epochs / self._processes)
        seeds = {
            self._folder / f"{number}-{part}.tiles": [work.seed, number, work.rank, part]
            for number in range(max(epoch + 1 - EPOCHS_KEPT, 0), epoch + 1)
            for part in range(self._processes)
        }
        missing = (delayed(write_tiles)(path, scenes, seed) for path, seed in seeds.items() if not path.exists())
        Parallel(self._processes)(missing)
        for path in self._files.keys() - seeds:
            path.unlink()
        self._files = {path: self._files.get(path) or load_file(path, self._device) for path in seeds}

    def __getitem__(self, index: int) -> Tensors:
        rng = np.random.default_rng([self._work.seed, index])
        batch = draw_rows(list(self._files.values()), self._work.batch, rng)
        tile, wanted, click = batch["tile"], batch["wanted"], batch["click"]
        if rng.random() < 0.5:
            tile, wanted, click = tile.mT, wanted.mT[:, [0, 1, 3, 2, 5, 4, 6, 7]], click[:, [1, 0, 3, 2, 4]]
        for axis in np.flatnonzero(rng.random(2) < 0.5).tolist():
            tile, wanted = tile.flip(-1 - axis), wanted.flip(-1 - axis)
            wanted[:, 2 + axis] *= -1
            click[:, axis] *= -1
        if rng.random() < 0.5:
            tile[:, 1:-2:2] *= -1  # the polarities
        return {
            "tile": tile.contiguous(memory_format=torch.channels_last) / IMAGE_SCALE,
            "wanted": wanted,
            "click": click,
        }

    def close(self) -> None:
        self._files = {}
