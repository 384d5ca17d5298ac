"""How `eval` and `score` give their scores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sftrack_ros.cli.terminal import progress_bar, say
from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from sftrack_ros.evaluation.clip import Clip
    from sftrack_ros.evaluation.results import Summary


@contextmanager
def presenting(subject: Path, as_json: bool, report: Path | None) -> Iterator[Callable[..., None]]:
    """Yield the function that prints the scores and writes the report. A bad report path fails before the work."""
    from sftrack_ros.evaluation import results

    def present(summaries: list["Summary"], clips: dict[str, "Clip"]) -> None:
        print(results.as_json(summaries) if as_json else results.as_text(summaries), flush=True)
        if draft:
            from sftrack_ros.evaluation.report import render_report

            with progress_bar("Drawing the report") as advance:
                page = render_report(subject.resolve().name, summaries, clips, advance)
            draft.write_text(page, encoding="utf-8", errors="replace")

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write the report {report}: its name must end in .html")
    with replacing(report) if report else nullcontext() as draft:
        yield present
    if report:
        say(f"wrote {report}")
