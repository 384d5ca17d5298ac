from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.presenting import presenting
from sftrack_ros.cli.running import Runner
from sftrack_ros.core.settings import SETTINGS

if TYPE_CHECKING:
    from sftrack_ros.evaluation.datasets import Clip
    from sftrack_ros.evaluation.results import Result

PathArgument = Annotated[
    Path,
    Argument(help="A recording, a folder of labelled ones, or EventVOT, FE108 or COESOT.", metavar="RECORDING|DATASET"),
]
LabelsOption = Annotated[
    Path | None, Option(help="Rows of t,x,y,w,h. The default is NAME.csv beside the recording.", metavar="LABELS.csv")
]
ResultsOption = Annotated[
    Path | None, Option(help="Write the result files that the benchmarks' toolkits read.", metavar="FOLDER")
]
ModesOption = Annotated[
    list[str] | None,
    Option(
        "--mode",
        help=f"{SETTINGS['mode'].description} Give several, as in fast,slow, to compare them.",
        metavar="|".join(SETTINGS["mode"].choices),
        show_default=SETTINGS["mode"].default,
    ),
]


def eval(
    path: PathArgument,
    labels: LabelsOption = None,
    modes: ModesOption = None,
    as_json: options.JsonOption = False,
    report: options.ReportOption = None,
    results: ResultsOption = None,
    live: options.LiveOption = False,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    model: options.ModelOption = SETTINGS["model"].default,
    device: options.DeviceOption = SETTINGS["device"].default,
) -> None:
    """Track from the first label, and score the boxes against the others."""
    names = dict.fromkeys(name.strip() for name in ",".join(modes or [SETTINGS["mode"].default]).split(","))
    runners = [Runner.checked(name, model, device, live) for name in names]
    sensor_size = options.parse_size(size)

    from sftrack_ros.evaluation.datasets import find_clips
    from sftrack_ros.evaluation.results import Summary

    clips = [replace(clip, topic=topic, size=sensor_size) for clip in find_clips(path, labels)]
    with presenting(path, as_json, report) as present:
        for clip in clips:  # a fault in the last clip should not wait for the others' tracking
            with clip.named_in_errors():
                clip.check()
        by_clip = [_evaluate(clip, runners, results) for clip in clips]
        summaries = [Summary(runner.mode, [row[i] for row in by_clip]) for i, runner in enumerate(runners)]
        present(summaries, {clip.name: clip for clip in clips})


def _evaluate(clip: "Clip", runners: list[Runner], results_folder: Path | None) -> list["Result"]:
    from sftrack_ros.evaluation.offline import PACKET_US, evaluate_steps
    from sftrack_ros.evaluation.timed import LIVE_RULE, RULE, first_label
    from sftrack_ros.evaluation.toolkit import write_result

    results = []
    with clip.named_in_errors():
        recording, labels = clip.open(), clip.labels()
        start, box = first_label(labels)
        for runner in runners:
            with runner.following(recording, box, start, PACKET_US, clip.frames()) as steps:
                evaluation = evaluate_steps(steps, labels)
            if results_folder:
                write_result(results_folder, runner.mode, clip.name, evaluation)
            result = clip.judge(evaluation)
            results.append(replace(result, rule=LIVE_RULE) if runner.live and result.rule == RULE else result)
    return results
