"""What the graph is worth to the compact fast tracker: equal short trainings, and graph accumulation."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from numpy.typing import NDArray

from sftrack_ros import Tracker
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.features.crop import thinning, to_samples
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import load_model
from sftrack_ros.model.config import NETWORKS, config_of, with_settings
from sftrack_ros.model.export import export_model
from sftrack_ros.model.graph import Graph
from sftrack_ros.model.head import cell_boxes
from sftrack_ros.simulation.scenes import HARD_SCENES, make_scene
from sftrack_ros.simulation.stage import Footage
from sftrack_ros.tracking.engine import Inputs
from sftrack_ros.tracking.motion import centred, moved
from sftrack_ros.training.clips import SimulatedClips
from sftrack_ros.training.pairs import Pairs
from sftrack_ros.training.plan import COMPACT, Schedule
from sftrack_ros.training.run import run_stage

# A name, settings and a seed. The second row shows how far chance alone moves a score.
VARIANTS = (
    ("default", [], 0),
    ("default, another seed", [], 1),
    ("no graph", ["fusion=none"], 0),
    ("random graph", ["edges=random"], 0),
    ("300 points", ["points=300"], 0),
)
LATER = 3, 6  # frames of the simulator, after a transformer pass


def trained_scores(
    settings: Sequence[str], seed: int, steps: int, clips: SimulatedClips, takes: list[Footage]
) -> NDArray:
    torch.manual_seed(seed)
    model = SlowFast(replace(with_settings(config_of("compact"), settings), untrained=NETWORKS))
    with tempfile.TemporaryDirectory() as folder:
        batches = Pairs(clips, COMPACT.batch, model.config.fast.points, seed)
        run_stage(model, "fast", batches, Schedule(steps, COMPACT.schedules["fast"].rate), Path(folder))
        export_model(model, Path(folder))
        trackers = (Tracker(take.width, take.height, "fast", model=folder) for take in takes)
        pairs = zip(trackers, takes, strict=True)
        return np.array([evaluate(tracker, [take.events], take.labels).score.sr for tracker, take in pairs])


@torch.no_grad()
def accumulation(model: SlowFast, take: Footage) -> NDArray:
    """Mean overlaps, in percent, of a held box, of one from the newer graph alone, and of one from a whole new pass."""
    network, inputs, samples = model.fast, Inputs(model.config.fast.points), to_samples(take.events)
    image, *graph = map(torch.from_numpy, inputs.named().values())

    def crop(frame: int, box: NDArray) -> None:
        inputs.fill(samples[: take.ends[frame]], box, thinning(*box[2:]))

    def box_of(maps: torch.Tensor, around: NDArray) -> NDArray:
        box = moved(around, cell_boxes(maps)[0][0, :, maps[0, 0].argmax()].double().numpy())
        return np.concatenate([box[:2] - box[2:] / 2, box[2:]])

    overlaps = []
    for frame in range(50, len(take.ends) - max(LATER), len(take.ends) // 20):
        if take.visible[frame - 10 : frame + max(LATER)].min() < 0.9:
            continue
        crop(frame - 10, centred(take.boxes[frame - 10]))
        template, around = torch.from_numpy(inputs.template())[None], centred(take.boxes[frame])
        crop(frame, around)
        held, features = network(template, image, Graph(*graph))
        for later in frame + np.array(LATER):
            crop(later, around)
            answers = held, network.decide(features, Graph(*graph)), network(template, image, Graph(*graph))[0]
            overlaps.append(overlap(np.array([box_of(maps, around) for maps in answers]), take.boxes[[later] * 3]))
    return 100 * np.mean(overlaps, 0)


def row(name: str, scores: NDArray, reference: NDArray) -> str:
    gaps = scores - reference
    return f"{name:24}{scores.mean():6.1f}{gaps.mean():+8.2f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.2f}"


def run(steps: int = 1500, scenes: int = 1000, takes: int = 2) -> None:
    """Differences are from the first row, with their standard error over the takes. No steps skips the trainings."""
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    torch.set_flush_denormal(True)
    footage = [make_scene(name, seed) for name in HARD_SCENES for seed in range(takes)]
    shipped = load_model(WEIGHTS)
    overlaps = np.array([accumulation(shipped, take) for take in footage]).T
    print("Overlap between passes, shipped fast tracker")
    for name, scores in zip(("hold the last box", "graph accumulation", "a new pass"), overlaps, strict=True):
        print(row(name, scores, overlaps[0]), flush=True)

    clips, results = SimulatedClips(scenes, 0), []
    for name, settings, seed in VARIANTS if steps else ():
        results.append(trained_scores(settings, seed, steps, clips, footage))
        print(f"SR after {steps} steps:", row(name, results[-1], results[0]), flush=True)


if __name__ == "__main__":
    typer.run(run)
