"""A whole training run: the starting weights, the data, the stages in turn, and a model that is ready to track."""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import datasets
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import load_model, shipped_parts
from sftrack_ros.model.config import NETWORKS, ModelConfig, config_of, with_settings
from sftrack_ros.model.export import export_model
from sftrack_ros.model.mae import start_from_mae
from sftrack_ros.training import recordings
from sftrack_ros.training.fitting import fit, place_among_processes
from sftrack_ros.training.frame_pairs import FramePairs
from sftrack_ros.training.plan import Machine, Plan, Work, learners_of
from sftrack_ros.training.rounds import Rounds
from sftrack_ros.training.tile_batches import TileBatches

RECORD_FILE = "training.json"

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


def train(
    plan: Plan,
    folder: Path,
    machine: Machine,
    cache: Path | None = None,
    progress: Progress = lambda description: nullcontext(lambda share: None),
) -> SlowFast:
    """Train into `folder`, or go on with the same plan where it stopped."""
    clips = recordings.training_clips(plan.data, plan.topic, plan.sensor, plan.time_unit) if plan.data else []
    torch.manual_seed(plan.seed)
    model = _model(plan)
    config, defaults = model.config, plan.defaults(model.config)
    schedules, batch = plan.schedules(defaults), plan.batch or defaults.batch
    scenes = defaults.scenes if plan.scenes is None else plan.scenes
    _check(config, list(schedules), clips, scenes)
    rank, processes = place_among_processes()
    record = {
        "model": asdict(config),
        "start": [path.name for path in plan.init] or (plan.mae if config.reads_frames else "none"),
        "data": [clip.name for clip in clips],
        "scenes": scenes,
        "stages": list(schedules.items()),
        "batch": batch,
        "seed": plan.seed,
    }
    resumes = _resumes(folder, record)

    with progress("Reading the recordings") as advance:
        first = rank * len(clips) // processes
        prepared = recordings.prepare(clips, cache or folder / "cache", config.frame_us, advance, first)
    if config.reads_frames and config.untrained and plan.mae != "none":
        start_from_mae([getattr(model, name) for name in config.untrained], plan.mae)
    if not resumes:
        with replacing(folder / RECORD_FILE) as draft:
            draft.write_text(json.dumps(record, indent=1) + "\n")

    for i, (name, schedule) in enumerate(schedules.items()):
        work = Work(name, learners_of(name, config), schedule, scenes, batch, 10 * plan.seed + i, rank)
        if config.reads_frames:
            fit(model, work, FramePairs(prepared, work, config.fast.points, machine.workers), folder, machine)
        else:
            runs = folder / "runs" / f"{name}-{rank}"
            batches = (
                TileBatches(work, runs, machine)
                if name == "proposals"
                else Rounds(model, work, prepared, runs, machine)
            )
            fit(model, work, batches, folder, machine)
            shutil.rmtree(runs, ignore_errors=True)
    if rank == 0 and not config.reads_frames:
        export_model(model.to(memory_format=torch.contiguous_format), folder)  # type: ignore[call-overload]
    return model.eval()


def _model(plan: Plan) -> SlowFast:
    if not plan.init:
        config = with_settings(config_of(plan.size or "compact"), plan.settings)
        if config.reads_frames:
            return SlowFast(replace(config, untrained=NETWORKS))
        model = SlowFast(replace(config, untrained=(*NETWORKS, "accumulator")))
        model.load_state_dict(shipped_parts(), strict=False)
        return model
    model = load_model(*plan.init, settings=plan.settings)
    if plan.size and config_of(plan.size).reads_frames != model.config.reads_frames:
        raise InputError(f"{plan.init[0]} is not of the size {plan.size}")
    return model


def _check(config: ModelConfig, stages: list[str], clips: Sequence[datasets.Clip], scenes: int) -> None:
    if config.reads_frames and (scenes or not clips):
        raise InputError("base learns from --data alone: give a data set, or a folder made by `sftrack simulate`")
    if not clips and not scenes:
        raise InputError("nothing to learn from: give --data, or some --scenes")
    if "proposals" in stages and not scenes:
        raise InputError("proposals learns from simulated scenes alone: give some --scenes")
    if stages[0] in ("presence", "proposals") and set(NETWORKS) <= set(config.untrained):
        raise InputError(f"{stages[0]} needs a trained tracker: put another stage before it, or give --init")
    if (
        "distil" in stages
        and "slow" in config.untrained
        and not {"slow", "joint"} & set(stages[: stages.index("distil")])
    ):
        raise InputError("distil needs a trained slow tracker: put the stage slow before it, or give --init")


def _resumes(folder: Path, record: dict[str, Any]) -> bool:
    """Refuse a folder that holds other weights, or the checkpoints of another plan."""
    results = [path for path in folder.glob("[!.]*") if path.suffix in (".ckpt", ".safetensors", ".onnx")]
    if not results:
        return False
    try:
        earlier = dict(json.loads((folder / RECORD_FILE).read_text()))
    except (FileNotFoundError, ValueError, TypeError):
        raise InputError(f"{folder} already holds {results[0].name}: train into a new folder") from None
    if changed := [key for key, value in json.loads(json.dumps(record)).items() if earlier.get(key) != value]:
        raise InputError(f"the run in {folder} differs in its {changed[0]}: repeat its command, or use a new folder")
    return True
