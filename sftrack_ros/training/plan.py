"""What a training run is asked to do. Nothing here needs torch, so that a bad request is refused at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sftrack_ros.errors import InputError
from sftrack_ros.model.config import ModelConfig

MAE = "facebook/vit-mae-base"
STAGES = "slow", "fast", "distil"


class Schedule(NamedTuple):
    steps: int
    rate: float


class Defaults(NamedTuple):
    batch: int
    scenes: int
    schedules: dict[str, Schedule]
    stages: tuple[str, ...]


_PAPER_EPOCH = 60_000 // 38
COMPACT = Defaults(
    64,
    10_000,
    {"slow": Schedule(24_000, 4e-3), "fast": Schedule(8000, 4e-3), "distil": Schedule(12_000, 3e-3)},
    STAGES,
)
COMPACT_TUNING = Defaults(
    64,
    1000,
    {"slow": Schedule(400, 1e-3), "fast": Schedule(400, 1e-3), "distil": Schedule(400, 1e-3)},
    ("slow", "distil"),
)
BASE = Defaults(
    38,
    0,
    {
        "slow": Schedule(50 * _PAPER_EPOCH, 4e-4),
        "fast": Schedule(50 * _PAPER_EPOCH, 4e-4),
        "distil": Schedule(20 * _PAPER_EPOCH, 4e-5),
    },
    STAGES,
)
BASE_TUNING = Defaults(38, 0, dict.fromkeys(STAGES, Schedule(_PAPER_EPOCH, 4e-5)), ("slow", "distil"))


@dataclass(frozen=True)
class Plan:
    """The options of `sftrack train` that decide the weights. None and () leave the choice to the size."""

    size: str | None = None
    init: Sequence[Path] = ()
    mae: str = MAE
    settings: Sequence[str] = ()
    data: Path | None = None
    topic: str | None = None
    sensor: tuple[int, int] | None = None
    scenes: int | None = None
    stages: Sequence[str] = ()
    batch: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.schedules(COMPACT)
        for path in *self.init, *filter(None, [self.data]):
            path.stat()

    def defaults(self, config: ModelConfig) -> Defaults:
        """A trained model is tuned briefly. Any other takes the stages that it lacks, in full."""
        fresh, tuning = (BASE, BASE_TUNING) if config.reads_frames else (COMPACT, COMPACT_TUNING)
        lacking = tuple(stage for stage in fresh.stages if stage in (*config.untrained, "distil"))
        return fresh._replace(stages=lacking) if config.untrained else tuning

    def schedules(self, defaults: Defaults) -> dict[str, Schedule]:
        """Each stage is written NAME[:STEPS[:RATE]]."""
        schedules = {}
        for stage in self.stages or defaults.stages:
            name, *numbers = stage.strip().lower().split(":")
            if name not in STAGES or name in schedules:
                raise InputError(f"the stages are {', '.join(STAGES)}, each once at most; {stage!r} is not possible")
            try:
                steps, rate = *numbers, *map(str, defaults.schedules[name][len(numbers) :])
                schedules[name] = Schedule(int(steps), float(rate))
            except ValueError:
                schedules[name] = Schedule(0, 0)
            if not all(0 < number < math.inf for number in schedules[name]):
                raise InputError(f"a stage is NAME[:STEPS[:RATE]], as in fast:500:1e-3, not {stage!r}")
        return schedules
