"""The options that say what to follow, for `track` and `eval`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from sftrack_ros.core.settings import check_box, check_setting
from sftrack_ros.core.track import Box
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from sftrack_ros.evaluation.guidance import Cue, Guidance
    from sftrack_ros.events.limits import Size

PANEL = "What to follow"
BoxesOption = Annotated[
    list[str] | None,
    Option("--box", help="A target at the start. Give it again for more.", metavar="X,Y,W,H", rich_help_panel=PANEL),
]
PointOption = Annotated[
    list[str] | None,
    Option("--point", help="A point on the main target, whose box is found.", metavar="X,Y", rich_help_panel=PANEL),
]
DetectionsOption = Annotated[
    Path | None,
    Option(help="A detector's rows of t,x,y,w,h and perhaps a class.", metavar="FILE", rich_help_panel=PANEL),
]
MaxTargetsOption = Annotated[
    int | None, Option(help="Most targets at once, from 1 to 64.", metavar="N", rich_help_panel=PANEL)
]
AutoSelectOption = Annotated[
    bool | None,
    Option(
        "--auto-select/--no-auto-select",
        help="Fill the free places with moving objects.",
        show_default="on, but off with --detections",
        rich_help_panel=PANEL,
    ),
]


class Wishes(NamedTuple):
    """These options, checked as far as can be before a recording is open."""

    boxes: Sequence[Box]
    point: tuple[float, float] | None
    detections: Path | None
    max_targets: int | None
    auto_select: bool | None

    @classmethod
    def parse(
        cls,
        boxes: list[str] | None,
        points: list[str] | None,
        detections: Path | None,
        max_targets: int | None,
        auto_select: bool | None,
    ) -> "Wishes":
        if max_targets is not None:
            check_setting("max_targets", max_targets)
        if points and len(points) > 1:
            raise InputError("--point chooses the main target, so give it once; give the others with --box")
        x, y = _numbers(points[0], "--point takes two numbers X,Y", 2) if points else (0, 0)
        checked = [check_box(_numbers(text, "--box takes four numbers X,Y,W,H", 4), "--box") for text in boxes or ()]
        return cls(checked, (x, y) if points else None, detections, max_targets, auto_select)

    @property
    def names_targets(self) -> bool:
        return bool(self.boxes or self.point or self.detections)

    def guidance(self, start: float, size: "Size", labelled: Sequence["Cue"] = ()) -> "Guidance":
        """`labelled` gives further targets, from `start` on."""
        from sftrack_ros.evaluation.files import read_detections
        from sftrack_ros.evaluation.guidance import Cue, Guidance

        if self.point and not all(0 <= place < side for place, side in zip(self.point, size, strict=True)):
            raise InputError("--point {:g},{:g} lies outside the {}x{} sensor".format(*self.point, *size))
        first = Cue(round(start * 1e6), [check_box(box, "--box", size) for box in self.boxes], self.point)
        seen = read_detections(self.detections, size) if self.detections else {}
        later = [*labelled, *(Cue(t_us, detections=each) for t_us, each in seen.items() if t_us >= first.t_us)]
        if seen and max(seen) < first.t_us:
            raise InputError(f"{self.detections} has no detections from {start:g} s on")
        return Guidance.of(first, later, self.max_targets, self.auto_select)


def _numbers(text: str, rule: str, count: int) -> list[float]:
    try:
        numbers = [float(part) for part in re.split(r"[,\s]+", text.strip("[]() "))]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise InputError(f"{rule}, not {text!r}")
    return numbers
