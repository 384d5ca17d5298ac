"""What accumulation, the slow network's graph and distillation each add, on simulated scenes."""

import tempfile
from dataclasses import replace
from pathlib import Path

import labelled
import numpy as np
import torch
import typer

from sftrack_ros import Tracker
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.export import export_model
from sftrack_ros.simulation.scenes import HARD_SCENES, make_scene
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.training.plan import Machine, Plan
from sftrack_ros.training.trainer import train

ACCUMULATION_SCENES = "camera_motion", "shape_change", "tiny_ball", "bouncing", "speck"


def row(name, without, with_it):
    gains = np.subtract(with_it, without)
    error = gains.std(ddof=1) / len(gains) ** 0.5
    print(f"{name:44}{np.mean(without):6.1f}{np.mean(with_it):6.1f}{gains.mean():+7.1f} ± {error:.1f}", flush=True)


def live_overlap(footage, frames, accumulation):
    """The mean overlap of the answers to packets of so many of the simulator's frames, in percent."""
    tracker = Tracker(
        footage.width, footage.height, auto_select=False, parameters=Parameters(accumulation=accumulation)
    )
    before, *packets, _ = np.split(footage.events, footage.ends[30::frames])
    tracker.update(before)
    tracker.set_target(footage.boxes[30])
    boxes = []
    for packet in packets:
        track = tracker.answer(packet)
        boxes.append(np.multiply(track.box, track.state.has_target))
        tracker.refine()
    return 100 * overlap(np.array(boxes), footage.boxes[30 + frames :: frames]).mean()


def scores(clips, mode, model):
    return [clip.evaluated(mode, model=model).score.sr for clip in clips]


def run(seeds: int = 2, steps: int = 0, scenes: int = 500) -> None:
    """Each row has the score without and with, and the gain with its standard error over the scenes' seeds.

    With --steps, networks are also trained anew for so long, with and without, on two seeds.
    """
    for name in ACCUMULATION_SCENES:
        footage = [make_scene(name, seed) for seed in range(4 * seeds)]
        for frames in 1, 5:
            overlaps = ([live_overlap(each, frames, on) for each in footage] for on in (False, True))
            row(f"accumulation, {name}, {frames} frames", *overlaps)

    clips, model = list(labelled.scenes(HARD_SCENES, range(seeds))), load_model(WEIGHTS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_model(model, folder / "teacher.safetensors", replace(model.config, untrained=("fast",)))
        model.slow.graph.register_forward_pre_hook(lambda _, given: (given[0]._replace(points=0 * given[0].points),))
        export_model(model, folder / "blind")
        row("the shipped slow network's graph", scores(clips, "slow", folder / "blind"), scores(clips, "slow", None))

        torch.set_flush_denormal(True)
        teacher = [folder / "teacher.safetensors"]
        pairs = {
            "training with the graph": ("slow", ([], ["fusion=none"], "slow"), ([], [], "slow")),
            "distillation": ("fast", (teacher, [], "fast"), (teacher, [], "distil")),
        }
        for title, (mode, *variants) in pairs.items() if steps else ():
            for seed in 0, 1:
                results = []
                for init, settings, stage in variants:
                    own = Path(tempfile.mkdtemp(dir=folder))
                    plan = Plan(init=init, settings=settings, scenes=scenes, stages=[f"{stage}:{steps}"], seed=seed)
                    train(plan, own, Machine())
                    results.append(scores(clips, mode, own))
                row(f"{title}, seed {seed}", *results)


if __name__ == "__main__":
    typer.run(run)
