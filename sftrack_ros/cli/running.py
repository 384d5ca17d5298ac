"""How `track` and `eval` run the tracker: in this process, or as the live node."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sftrack_ros.cli.terminal import progress_bar, reading
from sftrack_ros.core.settings import check_setting
from sftrack_ros.core.track import Mode
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sftrack_ros.evaluation.guidance import Guidance
    from sftrack_ros.evaluation.offline import Step
    from sftrack_ros.recordings.recording import Recording

SHIPPED = "shipped"


class Runner(NamedTuple):
    mode: Mode
    model: str  # empty for the shipped weights
    device: str
    live: bool

    @classmethod
    def checked(cls, mode: str, model: str, device: str, live: bool) -> "Runner":
        return cls(
            check_setting("mode", mode), "" if model == SHIPPED else model, check_setting("device", device), live
        )

    @contextmanager
    def following(
        self,
        recording: "Recording",
        guidance: "Guidance",
        period_us: int | None,
        frames: "NDArray | None" = None,
    ) -> Iterator[Iterator["Step"]]:
        """Yield the steps of `evaluation.offline.follow`, with a progress bar."""
        description = f"{'Playing' if self.live else 'Tracking'} {recording.path.name} ({self.mode})"
        if self.live:
            from sftrack_ros.ros.replay import follow_live

            parameters = {
                "mode": self.mode,
                "model": self.model,
                "device": self.device,
                "max_targets": guidance.max_targets,
                "auto_select": guidance.auto_select,
            }
            boxes = [box for cue in guidance.cues for box in cue.boxes]
            if len(boxes) > 1 or any(cue.point or cue.detections for cue in guidance.cues):
                raise InputError("--live takes one first box at most, and no --point or --detections")
            with progress_bar(description) as advance:
                yield follow_live(
                    recording,
                    boxes[0] if boxes else None,
                    guidance.start_us / 1e6,
                    period_us,
                    parameters=parameters,
                    advance=advance,
                )
        else:
            from sftrack_ros.evaluation.offline import follow
            from sftrack_ros.tracking.tracker import Tracker

            with reading(recording, description) as chunks:
                tracker = Tracker(
                    recording.width,
                    recording.height,
                    self.mode,
                    model=self.model or None,
                    device=self.device,
                    max_targets=guidance.max_targets,
                    frames=frames,
                )
                yield follow(tracker, chunks, guidance, period_us)
