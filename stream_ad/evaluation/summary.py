"""The contents of summary.json."""

from typing import Any

import polars as pl

from stream_ad.config import Settings
from stream_ad.evaluation import quality
from stream_ad.evaluation.learning import learning_curve
from stream_ad.evaluation.new_normals import new_normals
from stream_ad.evaluation.outcome import Outcome
from stream_ad.evaluation.precision import audited_precision
from stream_ad.files import ReadingFiles


def summarise(outcome: Outcome, files: ReadingFiles, settings: Settings) -> dict[str, Any]:
    spans, incidents, questions = outcome.spans, outcome.incidents, outcome.questions
    summary: dict[str, Any] = {
        "detector": settings.detector.name,
        "strategy": settings.labels.strategy,
        "seed": settings.seed,
        "stores": len({key.store for key in files.keys}),
        "meters": len(files.keys),
        "readings": files.count + len(files.rejected),
        "rejected": len(outcome.rejected),
        "rejected_by_reason": counts(outcome.rejected, "reason"),
        "hours": spans["hours"].sum(),
        "hours_scored": spans["scored"].sum(),
        "incidents": len(incidents),
        "incidents_by_kind": counts(incidents, "kind"),
        "excess_by_unit": sums(incidents, "excess", "unit"),
        "cost_by_currency": sums(incidents, "cost", "currency"),
        "incident_precision": audited_precision(questions),
        "questions": len(questions),
        "answers": counts(questions, "verdict"),
        "new_normal_suggestions": new_normals(outcome),
    }
    if outcome.anomalous is not None:
        judged = quality.judged(pl.concat(outcome.hours.values()).lazy(), outcome.anomalous)
        summary["quality"] = quality.score_quality(judged)
        summary["quality"] |= quality.incident_quality(judged, incidents)
        summary["quality_by_period"] = learning_curve(judged, questions)
    return summary


def counts(frame: pl.DataFrame, column: str) -> dict[str, int]:
    return dict(frame[column].drop_nulls().value_counts().sort(column).rows())


def sums(frame: pl.DataFrame, column: str, by: str) -> dict[str, float]:
    """Rounded, because the last digits of a parallel sum differ from run to run."""
    totals = frame.drop_nulls(column).group_by(by).agg(pl.sum(column).round_sig_figs(9))
    return dict(totals.sort(by).rows())
