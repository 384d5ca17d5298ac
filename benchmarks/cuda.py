"""The base model's passes on a GPU: as the tracker runs them, beside the same model in eager half precision."""

import time

import numpy as np
import torch
import typer

from sftrack_ros.features.frames import SEARCH, TEMPLATE
from sftrack_ros.inference.torch_model import TorchModel
from sftrack_ros.model import SlowFast


def passes_per_second(model: TorchModel, network: str, count: int) -> float:
    """From a crop and its points in main memory to a box there. The weights and the picture do not change the time."""
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.integers(400, size=(model.points, 2)), rng.choice([-1, 1], model.points)])
    graph = {"points": points[None], "sensor": np.array([[1280, 720]])}
    template, search = (
        graph | {"image": rng.integers(256, size=(1, scale.pixels, scale.pixels, 3), dtype="u1")}
        for scale in (TEMPLATE, SEARCH)
    )
    search |= model.run(f"{network}_template", [template])[0]
    times = []
    for _ in range(count):
        began = time.perf_counter()
        model.run(network, [search])
        times.append(time.perf_counter() - began)
    return 1 / float(np.median(times))


def run(passes: int = 300, device: str = "cuda") -> None:
    if device == "cuda" and not torch.cuda.is_available():
        print("skipped: this benchmark needs a CUDA GPU")
        return
    print(f"{torch.cuda.get_device_name() if device == 'cuda' else device}; passes a second, from the median time")
    print(f"{'':6}{'eager':>10}{'CUDA graph':>12}{'ratio':>8}")
    base = SlowFast.from_config("base").eval()
    for name in "slow", "fast":
        eager, replayed = (
            passes_per_second(TorchModel(base, device, replay), name, passes) for replay in (False, True)
        )
        print(f"{name:6}{eager:10.1f}{replayed:12.1f}{replayed / eager:8.2f}")


if __name__ == "__main__":
    typer.run(run)
