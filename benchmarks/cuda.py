"""The base model's passes on a GPU: as the tracker runs them, beside the same model in eager half precision."""

import time

import numpy as np
import torch
import typer

from sftrack_ros.features.frames import SEARCH, TEMPLATE
from sftrack_ros.model import SlowFast
from sftrack_ros.model.frame_engine import FrameNetwork

SENSOR = 1280, 720


def passes_per_second(network: FrameNetwork, points: int, count: int) -> float:
    """From a crop and its points in main memory to a box there. The weights and the picture do not change the time."""
    rng = np.random.default_rng(0)
    template, search = (
        rng.integers(256, size=(scale.pixels, scale.pixels, 3), dtype="u1") for scale in (TEMPLATE, SEARCH)
    )
    rows = np.column_stack([rng.integers(400, size=(points, 2)), rng.choice([-1, 1], points)])
    network.remember(template, rows, SENSOR)
    times = []
    for _ in range(count):
        began = time.perf_counter()
        network.locate(search, rows, SENSOR)
        times.append(time.perf_counter() - began)
    return 1 / float(np.median(times))


def run(passes: int = 300, device: str = "cuda") -> None:
    if device == "cuda" and not torch.cuda.is_available():
        print("skipped: this benchmark needs a CUDA GPU")
        return
    print(f"{torch.cuda.get_device_name() if device == 'cuda' else device}; passes a second, from the median time")
    print(f"{'':6}{'eager':>10}{'CUDA graph':>12}{'ratio':>8}")
    for name, network in SlowFast.from_config("base").eval().named_children():
        eager, replayed = (
            passes_per_second(FrameNetwork(network, device, replay), network.config.points, passes)
            for replay in (False, True)
        )
        print(f"{name:6}{eager:10.1f}{replayed:12.1f}{replayed / eager:8.2f}")


if __name__ == "__main__":
    typer.run(run)
