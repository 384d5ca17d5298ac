"""Where the model runs, and how a GPU replays its work."""

from collections.abc import Callable

import torch

from sftrack_ros.errors import InputError


def choose_device(device: str) -> str:
    if device != "cpu" and torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        reason = "finds none" if torch.version.cuda else f"{torch.__version__} is built without CUDA"
        raise InputError(f"device cuda needs a GPU, but torch {reason}; use cpu or auto")
    return "cpu"


def replayed[Result](work: Callable[[], Result], device: str) -> Callable[[], Result]:
    """On a GPU, `work` as one CUDA graph. It must read fixed tensors, and each call overwrites the last result."""
    work = torch.no_grad()(work)
    if device != "cuda":
        return work
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # libraries choose their kernels and allocate on first use, which cannot be recorded
            work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        result = work()

    def replay() -> Result:
        graph.replay()
        return result

    return replay
