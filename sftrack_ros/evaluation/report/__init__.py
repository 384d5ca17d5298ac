"""One self-contained HTML page about a run."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np

from sftrack_ros.drawing.colours import LABEL, STATE_COLOURS, target_colour
from sftrack_ros.evaluation.identities import IdentityEvaluation
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.report.charts import Axis, Chart
from sftrack_ros.evaluation.report.clips import timelines, worst_moments
from sftrack_ros.evaluation.results import AnyEvaluation, Summary, footnotes, score_rows

if TYPE_CHECKING:
    from sftrack_ros.evaluation.clip import Clip

MOST_CLIPS_PICTURED = 12


def render_report(
    title: str,
    summaries: Sequence[Summary],
    clips: Mapping[str, "Clip"],
    advance: Callable[[float], None] = lambda share: None,
) -> str:
    """`clips` has, by name, those whose recordings are at hand for pictures."""
    runs: dict[str, dict[str, AnyEvaluation]] = {}
    for summary in summaries:
        for result in summary.results:
            if result.evaluation:
                runs.setdefault(result.clip, {})[summary.tracker] = result.evaluation
    leading = next(iter(summaries[0].score.figures))
    least = {name: min(getattr(run.score, leading) for run in runs[name].values()) for name in runs.keys() & clips}
    worst_first = sorted(least, key=lambda name: (least[name], name))
    pictured = worst_first[:MOST_CLIPS_PICTURED]
    moments = {}
    for name in pictured:
        moments[name] = worst_moments(clips[name], runs[name])
        advance(len(moments) / len(pictured))

    latencies = {
        summary.tracker: total
        for summary in summaries
        if (total := Latencies.merge(by_tracker[summary.tracker].latencies for by_tracker in runs.values()))
    }
    colours = {"label": LABEL, **{str(state): colour for state, colour in STATE_COLOURS.items()}}
    for run in (run for by_tracker in runs.values() for run in by_tracker.values()):
        if isinstance(run, IdentityEvaluation):
            colours |= {f"id-{target}": target_colour(target) for target in run.tracked_ids}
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
        timelines={name: timelines(by_tracker) for name, by_tracker in runs.items()},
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
