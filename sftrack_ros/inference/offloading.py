"""A model whose networks can run on another thread, while the caller goes on answering."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from sftrack_ros.features.inputs import Arrays
from sftrack_ros.inference.model import Model
from sftrack_ros.inference.onnx_model import OnnxModel

type Job = Callable[[], list[Arrays]]
type Offload = Callable[[Job], list[Arrays]]  # has the job done, and returns its result

QUICK = "accumulate", "presence"  # done sooner than handed over


class _Cancelled(Exception):
    pass


class Offloading:
    def __init__(self, model: Model) -> None:
        self.points, self.batch = model.points, model.batch
        self.accumulates, self.framing = model.accumulates, model.framing
        self._model = model
        self._offload: Offload | None = None
        self.is_busy = self._is_cancelled = False  # with an offloaded job

    @contextmanager
    def to(self, offload: Offload | None) -> Iterator[None]:
        """Only ONNX Runtime may be called from two threads at once, so any other model runs in place."""
        self._offload = offload if isinstance(self._model, OnnxModel) else None
        try:
            with suppress(_Cancelled):
                yield
        finally:
            self._offload, self.is_busy, self._is_cancelled = None, False, False

    def cancel(self) -> None:
        """If a job is under way, drop its result, and leave the block of `to` when it ends."""
        self._is_cancelled = self.is_busy

    def run(self, function: str, batch: Sequence[Arrays]) -> list[Arrays]:
        if self._offload is None or self.is_busy or function in QUICK:
            return self._model.run(function, batch)
        self.is_busy = True
        outputs = self._offload(partial(self._model.run, function, batch))
        self.is_busy = False
        if self._is_cancelled:
            raise _Cancelled
        return outputs
