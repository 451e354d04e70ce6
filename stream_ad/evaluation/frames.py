"""A backtest's hours, incidents and questions as data frames. Times are UTC seconds."""

from collections.abc import Iterable
from dataclasses import asdict

import polars as pl

from stream_ad.incidents.incident import Incident
from stream_ad.labeling.questions import Question

HOURS = ("store", "meter", "hour", "total", "coverage", "expected", "score", "estimated", "prior")
INCIDENTS = pl.Schema(
    dict.fromkeys(("id", "store", "meter", "kind"), pl.String)
    | dict.fromkeys(("start", "end", "detected_at"), pl.Float64)
    | dict.fromkeys(("severity", "reason"), pl.String)
    | {"excess": pl.Float64, "unit": pl.String, "cost": pl.Float64, "currency": pl.String}
)
QUESTIONS = pl.Schema(
    {
        "store": pl.String,
        "meter": pl.String,
        "hour": pl.Int64,
        "asked_at": pl.Float64,
        "arm": pl.String,
        "verdict": pl.String,
        "reward": pl.Float64,
        "score": pl.Float64,
    }
)


def incident_frame(incidents: Iterable[Incident]) -> pl.DataFrame:
    rows = [asdict(incident) | incident.key._asdict() for incident in incidents]
    return pl.DataFrame(rows, INCIDENTS).sort("start", "store", "meter", "id")


def question_frame(questions: Iterable[Question]) -> pl.DataFrame:
    return pl.DataFrame([asdict(q) | q.key._asdict() for q in questions], QUESTIONS)


def as_time(*names: str) -> pl.Expr:
    """Columns of UTC seconds as datetimes."""
    return (pl.col(names).cast(pl.Float64).round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))


def local_time(name: str, timezone: str) -> pl.Expr:
    """A column of UTC seconds as what the clock on the wall said."""
    utc = as_time(name).dt.replace_time_zone("UTC")
    return utc.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
