"""One self-contained HTML page about a run."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import numpy as np

from sftrack_ros.drawing.colours import LABEL, STATE_COLOURS
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.report.charts import Axis, Chart
from sftrack_ros.evaluation.results import Summary, footnotes, score_rows
from sftrack_ros.evaluation.timed import Evaluation, is_present

if TYPE_CHECKING:
    from sftrack_ros.evaluation.clip import Clip

WORST_MOMENTS = 4
MOST_CLIPS_PICTURED = 12


class Moment(NamedTuple):
    t: float
    overlap: float
    state: str
    png: str  # in base 64


def render_report(
    title: str,
    summaries: Sequence[Summary],
    clips: Mapping[str, "Clip"],
    advance: Callable[[float], None] = lambda share: None,
) -> str:
    """`clips` has, by name, those whose recordings are at hand for pictures."""
    runs: dict[str, dict[str, Evaluation]] = {}
    for summary in summaries:
        for result in summary.results:
            if result.evaluation:
                runs.setdefault(result.clip, {})[summary.tracker] = result.evaluation
    worst_first = sorted(runs.keys() & clips, key=lambda name: (min(run.score.sr for run in runs[name].values()), name))
    pictured = worst_first[:MOST_CLIPS_PICTURED]
    moments = {}
    for name in pictured:
        moments[name] = _worst_moments(clips[name], runs[name])
        advance(len(moments) / len(pictured))

    latencies = {
        summary.tracker: total
        for summary in summaries
        if (total := Latencies.merge(by_tracker[summary.tracker].latencies for by_tracker in runs.values()))
    }
    colours = {"label": LABEL, **{str(state): colour for state, colour in STATE_COLOURS.items()}}
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        title=title,
        summaries=summaries,
        figures=summaries[0].score.figures,
        footnotes=footnotes(summaries),
        rows=score_rows(summaries),
        curves=_curves(summaries),
        latencies=latencies,
        latency_chart=_latency_chart(list(latencies.values())) if latencies else None,
        timelines={name: _timeline(by_tracker) for name, by_tracker in runs.items()},
        moments=moments,
        colours={name: f"#{red:02x}{green:02x}{blue:02x}" for name, (blue, green, red) in colours.items()},
    )


def _curves(summaries: Sequence[Summary]) -> dict[str, Chart]:
    scores = {"reference": summaries[0].never_moving} | {f"series{i}": s.score for i, s in enumerate(summaries)}
    charts: dict[str, Chart] = {}
    for style, score in scores.items():
        for name, x_title, y_title, thresholds, percentages in score.curves():
            chart = charts.setdefault(name, Chart(Axis(x_title, 0, thresholds[-1]), Axis(y_title, 0, 100)))
            chart.add_line(style, thresholds, percentages)
    return charts


def _latency_chart(latencies: Sequence[Latencies]) -> Chart:
    low, high = min(each.percentile(0) for each in latencies), max(each.percentile(100) for each in latencies)
    edges = np.geomspace(low / 1.5, high * 1.5, 71)
    shares = []
    for each in latencies:
        milliseconds, counts = each.histogram()
        shares.append(np.histogram(milliseconds, edges, weights=100 * counts / len(each))[0])
    y = Axis("boxes (%)", 0, 1.1 * float(np.max(shares)))
    chart = Chart(Axis("milliseconds", edges[0], edges[-1], logarithmic=True), y, 1030, 140)
    for index, share in enumerate(shares):
        chart.add_line(f"series{index} filled", edges.repeat(2), np.concatenate([[0], share.repeat(2), [0]]))
    return chart


def _timeline(runs: Mapping[str, Evaluation]) -> dict[str, Any]:
    labels = next(iter(runs.values())).labels
    times = labels[:, 0]
    chart = Chart(Axis("seconds since the first event", times[0], times[-1]), Axis("overlap", 0, 1), 1030, 130)
    columns = chart.columns(times)  # where labels are denser than pixels, a column shows its worst overlap
    strips = {"target": list(chart.spans(times[columns], np.where(is_present(labels), "present", "absent")[columns]))}
    for index, (tracker, run) in enumerate(runs.items()):
        overlaps = np.where(run.scored, run.comparisons[:, 0], np.nan)
        chart.add_line(f"series{index}", times[columns], np.fmin.reduceat(overlaps, columns))
        strips[tracker] = list(chart.spans(times[columns], [str(run.held[column].state) for column in columns]))
    return {"chart": chart, "strips": strips}


def worst_labels(run: Evaluation) -> list[int]:
    """The indices of the scored labels with the least overlap, kept apart so that they show different moments."""
    times = run.labels[:, 0]
    overlaps = np.where(run.scored, run.comparisons[:, 0], np.inf)
    chosen: list[int] = []
    while len(chosen) < WORST_MOMENTS and np.isfinite(overlaps).any():
        chosen.append(int(overlaps.argmin()))
        overlaps[np.abs(times - times[chosen[-1]]) <= np.ptp(times) / (3 * WORST_MOMENTS)] = np.inf
    return chosen


def _worst_moments(clip: "Clip", runs: Mapping[str, Evaluation]) -> dict[str, list[Moment]]:
    from sftrack_ros.drawing.stills import close_up, encode
    from sftrack_ros.evaluation.moments import pictures_at

    wanted = sorted((index, tracker) for tracker, run in runs.items() for index in worst_labels(run))
    times = [runs[tracker].labels[index, 0] for index, tracker in wanted]
    moments: dict[str, list[Moment]] = {tracker: [] for tracker in runs}
    recording = clip.open()
    pictures = pictures_at(recording, (recording.width, recording.height), times)
    for (index, tracker), t, events in zip(wanted, times, pictures, strict=True):
        run = runs[tracker]
        png = encode(close_up(events, run.labels[index, 1:], run.held[index]), ".png")
        moments[tracker].append(
            Moment(t, run.comparisons[index, 0], str(run.held[index].state), b64encode(png).decode())
        )
    return moments
