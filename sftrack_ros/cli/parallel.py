"""One job for each recording, on all cores."""

import logging
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import TYPE_CHECKING

from sftrack_ros.cli.terminal import progress_bar, progress_in

if TYPE_CHECKING:
    from numpy.typing import NDArray

log = logging.getLogger("sftrack_ros")


def run_all[Item, Out](job: Callable[[Item], Out], items: Sequence[Item], bars: int, one_by_one: bool) -> list[Out]:
    """Each job goes through that many progress bars. Side by side, they add up to one."""
    from joblib import Parallel, cpu_count, delayed

    if one_by_one or (workers := min(len(items), cpu_count())) < 2:
        return list(map(job, items))
    outputs = []
    # Ctrl-C is for this process alone, which then ends the workers.
    parallel = Parallel(
        workers, return_as="generator", initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    with _shared_progress(len(items), bars) as done:
        for output, notices in parallel(delayed(_work)(job, item, done[n : n + 1]) for n, item in enumerate(items)):
            outputs.append(output)
            for notice in notices:
                log.warning("%s", notice)
    return outputs


def _work[Item, Out](job: Callable[[Item], Out], item: Item, done: "NDArray") -> tuple[Out, list[str]]:
    log.handlers = [notices := BufferingHandler(1000)]
    with progress_in(done):
        return job(item), [record.getMessage() for record in notices.buffer]


@contextmanager
def _shared_progress(jobs: int, bars: int) -> Iterator["NDArray"]:
    """Yield a number for each job to count its bars in. joblib hands a mapped file to its workers uncopied."""
    import numpy as np

    def show() -> None:
        while not ended.wait(0.25):
            advance(float(done.mean()) / bars)

    with tempfile.NamedTemporaryFile() as file, progress_bar(f"Tracking {jobs} clips") as advance:
        done, ended = np.memmap(file.name, float, "w+", shape=jobs), threading.Event()
        threading.Thread(target=show, daemon=True).start()
        try:
            yield done
            advance(float(done.mean()) / bars)
        finally:
            ended.set()
