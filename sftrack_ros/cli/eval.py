import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sftrack_ros.cli import guiding, options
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
FirstBoxesOption = Annotated[
    bool | None,
    Option(
        "--first-boxes/--no-first-boxes",
        help="Give the tracker each target's first label.",
        show_default="on for one target, off for several",
        rich_help_panel=guiding.PANEL,
    ),
]


def eval(
    path: PathArgument,
    labels: LabelsOption = None,
    modes: ModesOption = None,
    first_boxes: FirstBoxesOption = None,
    boxes: guiding.BoxesOption = None,
    point: guiding.PointOption = None,
    detections: guiding.DetectionsOption = None,
    max_targets: guiding.MaxTargetsOption = None,
    auto_select: guiding.AutoSelectOption = None,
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
    wishes = guiding.Wishes.parse(boxes, point, detections, max_targets, auto_select)
    if first_boxes and (boxes or point):
        raise InputError("--box and --point take the place of --first-boxes: give one or the other")

    from sftrack_ros.evaluation.datasets import find_clips
    from sftrack_ros.evaluation.files import has_several, read_targets
    from sftrack_ros.evaluation.results import Summary

    clips = [replace(clip, topic=topic, size=sensor_size, time_unit=time_unit) for clip in find_clips(path, labels)]
    if wishes.names_targets and len(clips) > 1:
        raise InputError(f"--box, --point and --detections are for one recording, and {path} has {len(clips)}")
    with presenting(path, as_json, report) as present:
        several = any(has_several(clip.labels_path) for clip in clips)  # a mean needs one rule for all
        if first_boxes is None:
            first_boxes = not several and not wishes.names_targets
        several |= (wishes.max_targets or 1) > 1 and not (first_boxes or boxes or point)  # none is the main one
        for clip in clips:  # a fault in the last clip should not wait for the others' tracking
            with clip.named_in_errors():
                read_targets(clip.labels_path) if several else clip.check()
        if several and results:
            raise InputError("--results writes the files of benchmarks that have one target; these labels have several")
        evaluate = _evaluate_several if several else partial(_evaluate, results_folder=results)
        job = partial(evaluate, runners=runners, wishes=wishes, given=first_boxes)
        by_clip = run_all(job, clips, len(runners), one_by_one=live or device == "cuda")
        summaries = [
            Summary(name, [row[name] for row in by_clip], runner.model or SHIPPED) for name, runner in runners.items()
        ]
        present(summaries, {clip.name: clip for clip in clips})


def _evaluate(
    clip: "Clip", runners: dict[str, Runner], wishes: guiding.Wishes, given: bool, results_folder: Path | None
) -> dict[str, "Result"]:
    from sftrack_ros.evaluation.guidance import first_boxes
    from sftrack_ros.evaluation.offline import PACKET_US, evaluate_steps
    from sftrack_ros.evaluation.timed import LIVE_RULE, RULE, first_label
    from sftrack_ros.evaluation.toolkit import write_result

    results = {}
    with clip.named_in_errors():
        recording, labels = clip.open(), clip.labels()
        start = first_label(labels)[0] if given or wishes.boxes or wishes.point else 0
        guidance = wishes.guidance(start, (recording.width, recording.height), first_boxes({0: labels}) * given)
        for name, runner in runners.items():
            with runner.following(recording, guidance, PACKET_US, clip.frames()) as steps:
                evaluation = evaluate_steps(steps, labels, main_only=guidance.max_targets > 1)
            if results_folder:
                write_result(results_folder, re.sub(r"\W", "_", name), clip.name, evaluation)
            result = clip.judge(evaluation)
            results[name] = replace(result, rule=LIVE_RULE) if runner.live and result.rule == RULE else result
    return results


def _evaluate_several(
    clip: "Clip", runners: dict[str, Runner], wishes: guiding.Wishes, given: bool
) -> dict[str, "Result"]:
    from sftrack_ros.evaluation.files import read_targets
    from sftrack_ros.evaluation.guidance import MOST_TARGETS, first_boxes
    from sftrack_ros.evaluation.offline import PACKET_US, evaluate_several
    from sftrack_ros.evaluation.results import Result

    if not (given or wishes.boxes or wishes.point):  # the labels' count would be a hint that a robot does not get
        wishes = wishes._replace(max_targets=wishes.max_targets or MOST_TARGETS)
    results = {}
    with clip.named_in_errors():
        recording, targets = clip.open(), read_targets(clip.labels_path)
        firsts = first_boxes(targets)
        start = firsts[0].t_us / 1e6 if firsts and (given or wishes.boxes or wishes.point) else 0
        guidance = wishes.guidance(start, (recording.width, recording.height), firsts * given)
        for name, runner in runners.items():
            with runner.following(recording, guidance, PACKET_US) as steps:
                results[name] = Result.several(clip.name, evaluate_several(steps, targets))
    return results
