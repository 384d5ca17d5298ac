import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.presenting import presenting
from sftrack_ros.cli.running import SHIPPED, Runner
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
ModelsOption = Annotated[
    list[str] | None,
    Option(
        "--model", help="A model's path, or shipped. Give it again to compare.", metavar="PATH", show_default=SHIPPED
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
    time_unit: options.TimeUnitOption = None,
    models: ModelsOption = None,
    device: options.DeviceOption = SETTINGS["device"].default,
) -> None:
    """Track from the first label, and score the boxes against the others."""
    modes = [name.strip() for name in ",".join(modes or [SETTINGS["mode"].default]).split(",")]
    models = [model or SHIPPED for model in models or [SHIPPED]]
    runners = {
        f"{model} {mode}" if len(set(models)) > 1 else mode: Runner.checked(mode, model, device, live)
        for model in models
        for mode in modes
    }
    sensor_size = options.parse_size(size)

    from sftrack_ros.evaluation.datasets import find_clips
    from sftrack_ros.evaluation.results import Summary

    clips = [replace(clip, topic=topic, size=sensor_size, time_unit=time_unit) for clip in find_clips(path, labels)]
    with presenting(path, as_json, report) as present:
        for clip in clips:  # a fault in the last clip should not wait for the others' tracking
            with clip.named_in_errors():
                clip.check()
        by_clip = [_evaluate(clip, runners, results) for clip in clips]
        summaries = [
            Summary(name, [row[name] for row in by_clip], runner.model or SHIPPED) for name, runner in runners.items()
        ]
        present(summaries, {clip.name: clip for clip in clips})


def _evaluate(clip: "Clip", runners: dict[str, Runner], results_folder: Path | None) -> dict[str, "Result"]:
    from sftrack_ros.evaluation.offline import PACKET_US, evaluate_steps
    from sftrack_ros.evaluation.timed import LIVE_RULE, RULE, first_label
    from sftrack_ros.evaluation.toolkit import write_result

    results = {}
    with clip.named_in_errors():
        recording, labels = clip.open(), clip.labels()
        start, box = first_label(labels)
        for name, runner in runners.items():
            with runner.following(recording, box, start, PACKET_US, clip.frames()) as steps:
                evaluation = evaluate_steps(steps, labels)
            if results_folder:
                write_result(results_folder, re.sub(r"\W", "_", name), clip.name, evaluation)
            result = clip.judge(evaluation)
            results[name] = replace(result, rule=LIVE_RULE) if runner.live and result.rule == RULE else result
    return results
