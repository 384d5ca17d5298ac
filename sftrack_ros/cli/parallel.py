"""One job for each recording, on all cores."""

import logging
import signal
from collections.abc import Callable, Sequence
from logging.handlers import BufferingHandler

from sftrack_ros.cli.terminal import progress_bar

log = logging.getLogger("sftrack_ros")


def run_all[Item, Out](job: Callable[[Item], Out], items: Sequence[Item], title: str, one_by_one: bool) -> list[Out]:
    from joblib import Parallel, cpu_count, delayed

    if one_by_one or (workers := min(len(items), cpu_count())) < 2:
        return list(map(job, items))
    outputs = []
    # Ctrl-C is for this process alone, which then ends the workers.
    parallel = Parallel(
        workers, return_as="generator", initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    with progress_bar(title) as advance:
        for output, notices in parallel(delayed(_with_notices)(job, item) for item in items):
            outputs.append(output)
            for notice in notices:
                log.warning("%s", notice)
            advance(len(outputs) / len(items))
    return outputs


def _with_notices[Item, Out](job: Callable[[Item], Out], item: Item) -> tuple[Out, list[str]]:
    log.handlers = [notices := BufferingHandler(1000)]
    return job(item), [record.getMessage() for record in notices.buffer]
