"""What a user tells the tracker during a recording, in place of the node's services and topics."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sftrack_ros.core.settings import SETTINGS, check_setting
from sftrack_ros.core.track import Box, Detection, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.timed import SPAN_SLACK, Targets, is_present

MOST_TARGETS = int(max(SETTINGS["max_targets"].limits or ()))


class Cue(NamedTuple):
    t_us: int  # since the recording's first event
    boxes: Sequence[Box] = ()  # each starts a target
    point: tuple[float, float] | None = None  # as does this, which becomes the main one
    detections: Sequence[Detection] = ()


class Guidance(NamedTuple):
    cues: Sequence[Cue]  # in time order; tracking starts at the first
    max_targets: int
    auto_select: bool

    @classmethod
    def of(
        cls, first: Cue, later: Iterable[Cue] = (), max_targets: int | None = None, auto_select: bool | None = None
    ) -> "Guidance":
        """By default there is a place for each target given. Moving objects fill free ones, unless cues are to come."""
        cues = [first, *sorted(later, key=lambda cue: cue.t_us)]
        given = sum(len(cue.boxes) + bool(cue.point) for cue in cues)
        places = min(max(given, 1), MOST_TARGETS) if max_targets is None else check_setting("max_targets", max_targets)
        if given > places:
            raise InputError(f"{given} targets are given, but --max-targets is {places}; it takes up to {MOST_TARGETS}")
        if auto_select is None:
            auto_select = given < places and not any(cue.detections or cue.t_us > first.t_us for cue in cues)
        if not (auto_select or given or cues[1:]):
            raise InputError("with --no-auto-select there is nothing to follow: give --box, --point or --detections")
        return cls(cues, places, auto_select)

    @classmethod
    def one(cls, box: Box | None, start: float = 0) -> "Guidance":
        """Follow what is in `box` at `start` seconds or, with no box, what moves from then on."""
        return cls.of(Cue(round(start * 1e6), [box] if box else []))

    @property
    def start_us(self) -> int:
        return self.cues[0].t_us

    def check_end(self, end_us: int) -> None:
        """Refuse cues that are not on the clock of a recording which ends then."""
        lasts = f"the recording lasts {end_us / 1e6:g} s (times are seconds since its first event)"
        if self.start_us >= end_us:
            raise InputError(f"nothing to track from {self.start_us / 1e6:g} s on: {lasts}")
        if self.cues[-1].detections and self.cues[-1].t_us > (1 + SPAN_SLACK) * end_us:
            raise InputError(f"the detections run to {self.cues[-1].t_us / 1e6:g} s, but {lasts}")


def given_track(t_us: int, target: int, box: Box) -> Track:
    return Track(t_us, target, box, (0.0, 0.0), 1.0, State.TRACKING)


def first_boxes(targets: Targets) -> list[Cue]:
    """Each target's first label, in time order."""
    firsts = (row for labels in targets.values() for row in labels[is_present(labels)][:1].tolist())
    return [Cue(round(t * 1e6), [(x, y, w, h)]) for t, x, y, w, h in sorted(firsts, key=lambda row: row[0])]
