"""Training in closed loop: each round learns from runs that the model made a round earlier, and from a few before."""

import math
import multiprocessing
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.config import MANIFEST, NETWORKS
from sftrack_ros.model.export import export_functions, write_manifest
from sftrack_ros.model.functions import Tensors
from sftrack_ros.model.slowfast import SlowFast
from sftrack_ros.training.batches import draw_batch
from sftrack_ros.training.plan import Machine, Work
from sftrack_ros.training.recordings import Prepared
from sftrack_ros.training.runs import write_runs

STEPS_PER_ROUND = 600
ROUNDS_KEPT = {"samples": 4, "passes": 12}
RUNS_PER_FILE = 12
FUNCTIONS = 7  # that an export has


class Rounds:
    """Item i is a whole batch. Other processes make the next round's runs while this one trains."""

    workers = 0  # a batch is cut from tensors that are on the device already

    def __init__(self, model: SlowFast, work: Work, recordings: Sequence[Prepared], folder: Path, machine: Machine):
        self._model, self._work, self._recordings, self._folder = model, work, recordings, folder
        self._count, self._processes = math.ceil(work.schedule.steps / STEPS_PER_ROUND), max(machine.workers, 1)
        self._pool = ProcessPoolExecutor(self._processes, multiprocessing.get_context("spawn"), _begin_worker)
        self._background, self._made = ThreadPoolExecutor(1), dict[int, Future[list[Path]]]()
        self._loaded: dict[Path, Tensors] = {}

    def prepare(self, step: int) -> None:
        """Call before the steps from this one on, and at least at the start of each round."""
        current, device = step // STEPS_PER_ROUND, str(next(self._model.parameters()).device)
        for number in range(max(current + 1 - max(ROUNDS_KEPT.values()), 0), min(current + 2, self._count)):
            if number not in self._made:
                self._made[number] = self._background.submit(self._make, number, self._snapshot(number))
        self._files = {}
        for kind, count in ROUNDS_KEPT.items():
            for path in self._folder.glob(f"{current - count}/*.{kind}"):
                path.unlink()
            numbers = range(max(current + 1 - count, 0), current + 1)
            paths = [path.with_suffix(f".{kind}") for number in numbers for path in self._made[number].result()]
            self._files[kind] = {path: self._loaded.get(path) or load_file(path, device) for path in paths}
        self._loaded = {path: file for files in self._files.values() for path, file in files.items()}

    def __getitem__(self, index: int) -> Tensors:
        samples, passes = (list(files.values()) for files in self._files.values())
        return draw_batch(samples, passes, self._work.batch, np.random.default_rng([self._work.seed, index]))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._background.shutdown(cancel_futures=True)

    def _snapshot(self, number: int) -> Path | None:
        """The weights that make a round's runs. A model that cannot track yet leaves them to the shipped one."""
        path, config = self._folder / str(number) / "model.safetensors", self._model.config
        untrained = tuple(part for part in config.untrained if not (number > 1 and part in self._work.learners))
        if set(NETWORKS) <= set(untrained):
            return None
        if not path.exists():
            save_model(self._model, path, replace(config, untrained=untrained))
        return path

    def _make(self, number: int, weights: Path | None) -> list[Path]:
        work, folder, points = self._work, self._folder / str(number), self._model.config.fast.points
        driver = WEIGHTS if weights is None else self._folder / str(number if number > 1 else 0)
        if driver == folder and not (folder / MANIFEST).exists():
            shares = [slice(i, None, self._processes) for i in range(min(self._processes, FUNCTIONS))]
            parts = self._pool.map(_export, [weights] * len(shares), shares)
            write_manifest(folder, points, {name: checksum for part in parts for name, checksum in part.items()})
        rng, scenes = np.random.default_rng([work.seed, number, work.rank]), math.ceil(work.scenes / self._count)
        own = (scenes or math.ceil(work.schedule.steps * work.batch / self._count / 200)) * bool(self._recordings)
        sources = [None] * scenes + [self._recordings[i] for i in rng.integers(max(len(self._recordings), 1), size=own)]
        files = math.ceil(len(sources) / RUNS_PER_FILE)
        paths = [folder / f"{i}.passes" for i in range(files)]
        jobs = [
            self._pool.submit(write_runs, path, driver, points, sources[i::files], [work.seed, number, work.rank, i])
            for i, path in enumerate(paths)
            if not path.exists()
        ]
        for job in jobs:
            job.result()
        return paths


def _export(weights: Path, share: slice) -> dict[str, int]:
    return export_functions(load_model(weights), weights.parent, share)


def _begin_worker() -> None:
    """One core each, and no life beyond the trainer's, even if that is killed."""

    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    threading.Thread(target=end_with_parent, daemon=True).start()
