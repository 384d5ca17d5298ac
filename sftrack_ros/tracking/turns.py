"""Work that comes in slices, and may be broken off after any."""

from collections.abc import Callable, Iterator

type Job = Callable[[], Iterator[None]]  # it yields after each slice, and what it leaves undone comes up again


class Turns:
    """Runs jobs in order. After a break it goes on with the next, so that none starves."""

    def __init__(self) -> None:
        self._next = 0

    def of(self, *jobs: Job) -> Iterator[None]:
        for _ in jobs:
            job, self._next = jobs[self._next], (self._next + 1) % len(jobs)
            yield from job()
        self._next = 0
