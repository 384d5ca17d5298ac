from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.presenting import presenting
from sftrack_ros.cli.terminal import progress_bar

ResultsArgument = Annotated[
    Path, Argument(help="A result file, a bag with the node's output, or a folder of them.", metavar="RESULTS")
]
LabelsArgument = Annotated[Path, Argument(help="A label file, or a folder of them.", metavar="LABELS")]


def score(
    results: ResultsArgument,
    labels: LabelsArgument,
    as_json: options.JsonOption = False,
    report: options.ReportOption = None,
    topic: Annotated[str | None, Option(help="The Track topic of a bag that has several.")] = None,
) -> None:
    """Score any tracker's boxes: timed ones, or one a frame by the public benchmarks' rule."""
    options.check_outputs([report], [results, labels])

    from sftrack_ros.evaluation.result_files import score_paths

    with presenting(labels, as_json, report) as present:
        with progress_bar("Scoring") as advance:
            summaries = score_paths(results, labels, topic, advance)
        present(summaries, {})
