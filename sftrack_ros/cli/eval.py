import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.parallel import run_all
from sftrack_ros.cli.presenting import presenting
from sftrack_ros.cli.running import SHIPPED, Runner
from sftrack_ros.core.settings import SETTINGS
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from sftrack_ros.evaluation.clip import Clip
    from sftrack_ros.evaluation.results import Result

PathArgument = Annotated[
    Path,
    Argument(help="A recording, a folder of labelled ones, or EventVOT, FE108 or COESOT.", metavar="RECORDING|DATASET"),
]
LabelsOption = Annotated[
    Path | None,
    Option(
        help="Rows of t,x,y,w,h, or a folder from sftrack frames. The default is NAME.csv beside it.",
        metavar="LABELS.csv",
    ),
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
    """Track from the first label, and score the boxes against the others. Several targets are found unaided."""
    modes = [name.strip() for name in ",".join(modes or [SETTINGS["mode"].default]).split(",")]
    models = [model or SHIPPED for model in models or [SHIPPED]]
    runners = {
        f"{model} {mode}" if len(set(models)) > 1 else mode: Runner.checked(mode, model, device, live)
        for model in models
        for mode in modes
    }
    sensor_size = options.parse_size(size)

    from sftrack_ros.evaluation.datasets import find_clips
    from sftrack_ros.evaluation.files import has_several, read_targets
    from sftrack_ros.evaluation.results import Summary

    clips = [replace(clip, topic=topic, size=sensor_size, time_unit=time_unit) for clip in find_clips(path, labels)]
    with presenting(path, as_json, report) as present:
        several = any(has_several(clip.labels_path) for clip in clips)  # a mean needs one rule for all
        for clip in clips:  # a fault in the last clip should not wait for the others' tracking
            with clip.named_in_errors():
                read_targets(clip.labels_path) if several else clip.check()
        if several and results:
            raise InputError("--results writes the files of benchmarks that have one target; these labels have several")
        evaluate = _evaluate_several if several else partial(_evaluate, results_folder=results)
        by_clip = run_all(partial(evaluate, runners=runners), clips, "Tracking", one_by_one=live or device == "cuda")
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


def _evaluate_several(clip: "Clip", runners: dict[str, Runner]) -> dict[str, "Result"]:
    import numpy as np

    from sftrack_ros.evaluation.files import read_targets
    from sftrack_ros.evaluation.offline import PACKET_US, tracks_of
    from sftrack_ros.evaluation.results import Result

    results = {}
    with clip.named_in_errors():
        recording, targets = clip.open(), read_targets(clip.labels_path)
        for name, runner in runners.items():
            with runner.following(recording, None, 0, PACKET_US) as steps:
                results[name] = Result.several(clip.name, targets, tracks_of(steps, np.vstack(list(targets.values()))))
    return results
