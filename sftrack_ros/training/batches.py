"""Batches for the compact model, cut from files of runs and mirrored at random."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator

from sftrack_ros.features.crop import SEARCH_FACTOR
from sftrack_ros.features.graph import GRID
from sftrack_ros.model.functions import Tensors
from sftrack_ros.training.recorder import GONE, IMAGE_SCALE

PIECES = 16  # files that a batch draws on
SAMPLES_PER_RUN = 4  # in a batch, which holds whole runs too, for the presence model
EVIDENCE_BLUR = 0.1
STRANGERS = 0.05  # the share of the samples that get a part of another file's


def draw_batch(sample_files: Sequence[Tensors], pass_files: Sequence[Tensors], size: int, rng: Generator) -> Tensors:
    batch = draw_rows(sample_files, size, rng)
    runs = draw_rows(pass_files, max(size // SAMPLES_PER_RUN, 2), rng)
    longest = int(runs["verdicts"].any(2).sum(1).max())
    batch |= {name: tensor[:, :longest] for name, tensor in runs.items()}
    # Without a blur, of each run and of each pass, the presence model learns its runs by heart.
    evidence, blur = batch["evidence"], torch.Generator(batch["evidence"].device).manual_seed(int(rng.integers(2**62)))
    of_runs, of_passes = (torch.empty_like(part).normal_(generator=blur) for part in (evidence[:, :1], evidence))
    batch["evidence"] = evidence + EVIDENCE_BLUR * (of_runs + of_passes / 2)
    if strangers := int(STRANGERS * len(batch["box"]) + rng.random()) * (len(sample_files) > 1):
        estrange(batch, strangers)
    mirror(batch, rng)
    for name in "template", "image":
        batch[name] = batch[name] / IMAGE_SCALE
    swerve(batch, rng)
    return {name: tensor.float() for name, tensor in batch.items()}


def estrange(batch: Tensors, count: int) -> None:
    """Give so many samples another target's template, and so many more its newest events, as after a cut."""
    batch["template"][:count] = batch["template"][-count:].clone()
    for name in "new_points", "new_adjacency":
        batch[name][count : 2 * count] = batch[name][-count:].clone()
    batch["present"][:count] = batch["shift_weight"][: 2 * count] = 0
    batch["change"][: 2 * count] = GONE


def swerve(batch: Tensors, rng: Generator) -> None:
    """Move the newest events as if some targets had left their predicted paths. Too few do so by themselves."""
    points, count = batch["new_points"], len(batch["shift"])
    spreads = rng.choice([0, 0.04, 0.15], (count, 1), p=[0.5, 0.25, 0.25])
    swerves = points.new_tensor(spreads * rng.standard_normal((count, 2)))
    points[..., :2] += swerves[:, None] * (1 - points[..., 2:3]) * points[..., 3:4].abs() * 2 / SEARCH_FACTOR
    batch["shift"] += swerves


def draw_rows(files: Sequence[Tensors], count: int, rng: Generator) -> Tensors:
    pieces = []
    for share in map(len, np.array_split(range(count), min(PIECES, count))):
        file = files[int(rng.integers(len(files)))]
        start = int(rng.integers(max(min(map(len, file.values())) - share, 0) + 1))
        pieces.append({name: tensor[start : start + share] for name, tensor in file.items()})
    return {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}


def mirror(batch: Tensors, rng: Generator) -> None:
    grid = batch["grid"].unflatten(1, (GRID, GRID))
    # Where each tensor holds an x, with its y just after.
    pairs = ("points", 0), ("new_points", 0), ("new_points", 4), ("shift", 0), ("box", 0)
    if rng.random() < 0.5:
        grid = grid.transpose(1, 2)
        for name in "template", "image":
            batch[name] = batch[name].mT
        for name, at in (*pairs, ("box", 2)):
            batch[name][..., at : at + 2] = batch[name][..., at : at + 2].flip(-1)
    for axis in np.flatnonzero(rng.random(2) < 0.5).tolist():
        grid = grid.flip(2 - axis)
        for name in "template", "image":
            batch[name] = batch[name].flip(-1 - axis)
        for name, at in pairs:
            batch[name][..., at + axis] *= -1
    batch["grid"] = grid.flatten(1, 2)
    batch["image"] = batch["image"].contiguous(memory_format=torch.channels_last)
