"""Scores of clips and of whole data sets, as a table or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.evaluation import identities, timed, toolkit
from sftrack_ros.evaluation.identities import IdentityEvaluation, IdentityScore
from sftrack_ros.evaluation.metrics import Floats, Score
from sftrack_ros.evaluation.timed import Evaluation

AnyScore = Score | IdentityScore
AnyEvaluation = Evaluation | IdentityEvaluation


@dataclass(frozen=True)
class Result:
    """One tracker on one clip."""

    clip: str
    rule: str
    score: AnyScore
    never_moving: AnyScore
    evaluation: AnyEvaluation | None = None  # what happened when, if the boxes have times

    @classmethod
    def timed(cls, clip: str, evaluation: Evaluation) -> "Result":
        return cls(clip, timed.RULE, evaluation.score, evaluation.never_moving, evaluation)

    @classmethod
    def several(cls, clip: str, evaluation: IdentityEvaluation) -> "Result":
        return cls(clip, identities.RULE, evaluation.score, evaluation.never_moving, evaluation)

    @classmethod
    def by_frame(cls, clip: str, boxes: Floats, truth: Floats, absent: NDArray[np.bool_]) -> "Result":
        first_box = np.tile(truth[np.argmax((truth[:, 2:] > 0).all(axis=1))], (len(truth), 1))
        scores = (toolkit.score_frames(candidate, truth, absent) for candidate in (boxes, first_box))
        return cls(clip, toolkit.RULE, next(scores), next(scores))

    def as_dict(self) -> dict[str, Any]:
        details = self.evaluation.details() if self.evaluation else {}
        return {**_figures(self.score), "never_moving": _figures(self.never_moving), **details}


@dataclass(frozen=True)
class Summary:
    """One tracker, or one mode of ours, on all clips. Each clip has the same weight."""

    tracker: str
    results: Sequence[Result]
    model: str | None = None  # unknown for boxes that were read from disk

    @property
    def rule(self) -> str:
        return self.results[0].rule

    @cached_property
    def score(self) -> AnyScore:
        return self._mean([result.score for result in self.results])

    @cached_property
    def never_moving(self) -> AnyScore:
        return self._mean([result.never_moving for result in self.results])

    def _mean(self, scores: Sequence[Any]) -> AnyScore:
        if isinstance(scores[0], IdentityScore):
            return IdentityScore.mean(scores)
        return Score.mean(scores, skip_zero_curves=self.rule == toolkit.RULE)

    def as_dict(self) -> dict[str, Any]:
        return {
            **_figures(self.score),
            "tracker": self.tracker,
            "model": self.model,
            "rule": self.rule,
            "never_moving": _figures(self.never_moving),
            "clips": {result.clip: result.as_dict() for result in self.results},
        }


def _figures(score: AnyScore) -> dict[str, float]:
    return {name: round(float(getattr(score, name)), 4) for name in score.figures}


def as_json(summaries: Sequence[Summary]) -> str:
    """The first tracker's figures stand at the top level; with several, all are also under `trackers`."""
    document = summaries[0].as_dict()
    if len(summaries) > 1:
        document["trackers"] = {summary.tracker: summary.as_dict() for summary in summaries}
    return json.dumps(document, indent=2)


def score_rows(summaries: Sequence[Summary]) -> list[tuple[str, list[AnyScore]]]:
    """For each clip, and then their mean: the trackers' scores, followed by the never-moving box's."""
    rows = [
        (results[0].clip, [*(result.score for result in results), results[0].never_moving])
        for results in zip(*(summary.results for summary in summaries), strict=True)
    ]
    if len(rows) > 1:
        rows.append(("mean", [*(summary.score for summary in summaries), summaries[0].never_moving]))
    return rows


def as_text(summaries: Sequence[Summary]) -> str:
    figures = summaries[0].score.figures
    trackers = [*(summary.tracker for summary in summaries), "never-moving box"]
    rows = [("", trackers), ("", [" ".join(f"{heading:>7}" for heading in figures.values())] * len(trackers))]
    for clip, scores in score_rows(summaries):
        rows.append((clip, [" ".join(f"{getattr(score, name):7.2f}" for name in figures) for score in scores]))
    first_width = max(len(clip) for clip, _ in rows)
    widths = [max(len(tracker), 8 * len(figures) - 1) + 2 for tracker in trackers]
    lines = [clip.ljust(first_width) + "".join(map(str.rjust, cells, widths)) for clip, cells in rows]
    return "\n".join([*lines, *footnotes(summaries)])


def footnotes(summaries: Sequence[Summary]) -> list[str]:
    models = ", ".join(dict.fromkeys(summary.model for summary in summaries if summary.model))
    return [f"Model: {models}"] * bool(models) + [f"Rule: {summaries[0].rule}"]
