"""What the report shows of one clip: what happened when, and its worst moments."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sftrack_ros.core.track import Track
from sftrack_ros.evaluation.identities import IdentityEvaluation
from sftrack_ros.evaluation.metrics import Floats
from sftrack_ros.evaluation.report.charts import Axis, Chart
from sftrack_ros.evaluation.results import AnyEvaluation
from sftrack_ros.evaluation.timed import Evaluation, is_present

if TYPE_CHECKING:
    from sftrack_ros.evaluation.clip import Clip

WORST_MOMENTS = 4
MOST_STRIPS = 24
NAMED_IDS = 10**6  # a larger id is a name's checksum


class Timeline(NamedTuple):
    title: str
    chart: Chart
    keys: dict[str, str]  # each line's style, and what it shows
    strips: dict[str, list[tuple[str, float, float]]]


class Moment(NamedTuple):
    t: float
    labels: Floats
    tracks: Sequence[Track]
    state: str  # of a lone target
    caption: str
    png: str = ""  # in base 64


def timelines(runs: Mapping[str, AnyEvaluation]) -> list[Timeline]:
    if lone := {tracker: run for tracker, run in runs.items() if isinstance(run, Evaluation)}:
        return [_overlaps(lone)]
    several = {tracker: run for tracker, run in runs.items() if isinstance(run, IdentityEvaluation)}
    return [_identities(tracker, run, index) for index, (tracker, run) in enumerate(several.items())]


def _chart(times: Floats, y: Axis) -> Chart:
    return Chart(Axis("seconds since the first event", times[0], times[-1]), y, 1030, 130)


def _overlaps(runs: Mapping[str, Evaluation]) -> Timeline:
    labels = next(iter(runs.values())).labels
    times = labels[:, 0]
    chart = _chart(times, Axis("overlap", 0, 1))
    columns = chart.columns(times)  # where labels are denser than pixels, a column shows its worst overlap
    strips = {"target": list(chart.spans(times[columns], np.where(is_present(labels), "present", "absent")[columns]))}
    for index, (tracker, run) in enumerate(runs.items()):
        overlaps = np.where(run.scored, run.comparisons[:, 0], np.nan)
        chart.add_line(f"series{index}", times[columns], np.fmin.reduceat(overlaps, columns))
        strips[tracker] = list(chart.spans(times[columns], [str(run.held[column].state) for column in columns]))
    keys = {f"series{index}": tracker for index, tracker in enumerate(runs)}
    return Timeline("Overlap and state over time", chart, keys, strips)


def _identities(tracker: str, run: IdentityEvaluation, index: int) -> Timeline:
    """A strip for each labelled target shows which of the tracker's ids was on it."""
    labelled, (misses, false_boxes, _) = np.array([len(each) for each in run.labels]), run.errors.T
    chart = _chart(run.times, Axis("targets", 0, max(labelled.max(), false_boxes.max()) + 1))
    columns = chart.columns(run.times)
    times = run.times[columns]
    chart.add_line(f"series{index}", times, np.minimum.reduceat(labelled - misses, columns))
    chart.add_line("lost", times, np.maximum.reduceat(false_boxes, columns))
    chart.add_line("reference", times, labelled[columns])

    shown = np.full((len(run.targets), len(columns)), "absent", object)
    for column, frame in enumerate(columns):
        shown[run.frames[frame].labelled, column] = "missed"
        shown[run.matches[frame].labelled, column] = [f"id-{run.tracked_ids[n]}" for n in run.matches[frame].tracked]
    ids = list(run.targets) if max(run.targets) < NAMED_IDS else range(1, len(run.targets) + 1)
    longest = sorted(np.argsort((shown == "absent").sum(axis=1), kind="stable")[:MOST_STRIPS])
    strips = {f"label {ids[n]}": list(chart.spans(times, shown[n])) for n in longest}
    keys = {"reference": "labelled", f"series{index}": "followed", "lost": "false boxes"}
    return Timeline(f"The targets that {tracker} follows, and its id on each", chart, keys, strips)


def worst_moments(clip: "Clip", runs: Mapping[str, AnyEvaluation]) -> dict[str, list[Moment]]:
    from sftrack_ros.drawing.stills import close_up, encode
    from sftrack_ros.evaluation.moments import pictures_at

    wanted = sorted(((each, tracker) for tracker, run in runs.items() for each in _worst(run)), key=lambda x: x[0].t)
    moments: dict[str, list[Moment]] = {tracker: [] for tracker in runs}
    recording = clip.open()
    pictures = pictures_at(recording, (recording.width, recording.height), [moment.t for moment, _ in wanted])
    for (moment, tracker), events in zip(wanted, pictures, strict=True):
        png = encode(close_up(events, moment.labels, *moment.tracks), ".png")
        moments[tracker].append(moment._replace(png=b64encode(png).decode()))
    return moments


def _worst(run: AnyEvaluation) -> list[Moment]:
    if isinstance(run, Evaluation):
        times, overlaps = run.labels[:, 0], np.where(run.scored, run.comparisons[:, 0], np.inf)
        return [
            Moment(times[n], run.labels[n, 1:], [run.held[n]], str(run.held[n].state), f"overlap {overlaps[n]:.2f}")
            for n in _least(times, overlaps)
        ]
    faults = run.errors @ (1.0, 1.0, 3.0)  # a switch of id shows in one frame only, but lasts
    caption = "{} missed, {} false, {} switched"
    return [
        Moment(run.times[n], run.labels[n][:, 1:], run.held[n], "", caption.format(*run.errors[n]))
        for n in _least(run.times, np.where(faults > 0, -faults, np.inf))
    ]


def _least(times: Floats, values: Floats) -> list[int]:
    """The indices of the least finite values, kept apart so that they show different moments."""
    values, chosen = values.copy(), list[int]()
    while len(chosen) < WORST_MOMENTS and np.isfinite(values).any():
        chosen.append(int(values.argmin()))
        values[np.abs(times - times[chosen[-1]]) <= np.ptp(times) / (3 * WORST_MOMENTS)] = np.inf
    return chosen
