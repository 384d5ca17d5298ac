"""What a training run is asked to do. Nothing here needs torch, so that a bad request is refused at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sftrack_ros.errors import InputError
from sftrack_ros.model.config import NETWORKS, ModelConfig

MAE = "facebook/vit-mae-base"
PAPER_STAGES = "slow", "fast", "distil"
# The networks that each stage trains.
STAGES = {
    "slow": ("slow",),
    "fast": ("fast",),
    "distil": ("fast",),
    "joint": ("slow", "fast"),
    "presence": (),
    "proposals": ("proposer",),
}


class Schedule(NamedTuple):
    steps: int
    rate: float


class Defaults(NamedTuple):
    batch: int
    scenes: int
    schedules: dict[str, Schedule]
    stages: tuple[str, ...]


class Work(NamedTuple):
    """One process's part in one stage."""

    stage: str
    learners: tuple[str, ...]  # parts of the model
    schedule: Schedule
    scenes: int
    batch: int
    seed: int
    rank: int = 0

    @property
    def distils(self) -> bool:
        return self.stage in ("distil", "joint")


@dataclass(frozen=True)
class Machine:
    """Where and how a run computes. It may differ when the run resumes."""

    device: str = "cpu"
    mixed_precision: bool = False
    workers: int = 0


def learners_of(stage: str, config: ModelConfig) -> tuple[str, ...]:
    """The small models of compact read what the networks give, so they learn whenever a network does."""
    networks = STAGES[stage]
    if config.reads_frames or stage == "proposals":
        return networks
    return (*networks, *["accumulator"] * bool(networks), "presence")


_PAPER_EPOCH = 60_000 // 38
COMPACT = Defaults(64, 20_000, dict.fromkeys(STAGES, Schedule(24_000, 4e-3)), ("joint",))
COMPACT_TUNING = Defaults(64, 300, dict.fromkeys(STAGES, Schedule(400, 5e-4)), ("joint",))
BASE = Defaults(
    38,
    0,
    {
        "slow": Schedule(50 * _PAPER_EPOCH, 4e-4),
        "fast": Schedule(50 * _PAPER_EPOCH, 4e-4),
        "distil": Schedule(20 * _PAPER_EPOCH, 4e-5),
    },
    PAPER_STAGES,
)
BASE_TUNING = Defaults(38, 0, dict.fromkeys(PAPER_STAGES, Schedule(_PAPER_EPOCH, 4e-5)), ("slow", "distil"))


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
    time_unit: str | None = None

    def __post_init__(self) -> None:
        self.schedules(COMPACT)
        for path in *self.init, *filter(None, [self.data]):
            path.stat()

    def defaults(self, config: ModelConfig) -> Defaults:
        """A trained model is tuned briefly. Any other takes the stages that it lacks, in full."""
        fresh, tuning = (BASE, BASE_TUNING) if config.reads_frames else (COMPACT, COMPACT_TUNING)
        lacking = [name for name in NETWORKS if name in config.untrained]
        if not lacking:
            return tuning
        return fresh._replace(stages=(*lacking, "distil")) if config.reads_frames or len(lacking) == 1 else fresh

    def schedules(self, defaults: Defaults) -> dict[str, Schedule]:
        """Each stage is written NAME[:STEPS[:RATE]]."""
        schedules = {}
        for stage in self.stages or defaults.stages:
            name, *numbers = stage.strip().lower().split(":")
            if name not in defaults.schedules or name in schedules:
                known = ", ".join(defaults.schedules)
                raise InputError(f"the stages are {known}, each once at most; {stage!r} is not possible")
            try:
                steps, rate = *numbers, *map(str, defaults.schedules[name][len(numbers) :])
                schedules[name] = Schedule(int(steps), float(rate))
            except ValueError:
                schedules[name] = Schedule(0, 0)
            if not all(0 < number < math.inf for number in schedules[name]):
                raise InputError(f"a stage is NAME[:STEPS[:RATE]], as in fast:500:1e-3, not {stage!r}")
        return schedules
