"""A backtest's hours, incidents and questions as data frames. Times are UTC seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from stream_ad.arrays import Table
from stream_ad.incidents.incident import Incident
from stream_ad.labeling.questions import Question
from stream_ad.monitor.scorer import Results
from stream_ad.readings.batch import MeterKey

_REVISABLE = ("total", "coverage", "estimated")
_AT_CLOSE = ("expected", "usual_low", "usual_high", "prior", "score")
_ROWS_IN_MEMORY = 200_000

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


class HourSheet:
    """Gathers closed hours and their revisions on disk, so that a long run stays small."""

    def __init__(self, folder: Path, keys: Sequence[MeterKey]) -> None:
        self._folder, self._keys = folder, keys
        self._waiting: list[pl.DataFrame] = []
        self._rows = self._parts = 0
        self._revised: list[pl.DataFrame] = []

    def add(self, results: Results) -> None:
        self._waiting.append(_columns(results.hours, _REVISABLE + _AT_CLOSE))
        if len(results.revised) or not self._revised:
            self._revised.append(_columns(results.revised, _REVISABLE))
        self._rows += len(results.hours)
        if self._rows > _ROWS_IN_MEMORY:
            self._spill()

    def close(self) -> pl.LazyFrame:
        """Final totals, with each score as it was given. Hours of which nothing is known go."""
        self._spill()
        name = ["id", "hour"]
        revised = pl.concat(self._revised).unique(name, keep="last").lazy()
        names = pl.LazyFrame(
            [(key.id, *key) for key in self._keys],
            {"id": pl.Int64, "store": pl.String, "meter": pl.String},
            orient="row",
        )
        return (
            pl.scan_ipc([self._folder / f"{part}.arrow" for part in range(self._parts)])
            .join(revised, name, "full", coalesce=True)
            .with_columns(pl.coalesce(f"{name}_right", name).alias(name) for name in _REVISABLE)
            .with_columns(pl.selectors.float().fill_nan(None))
            .filter(pl.col("total").is_not_null())
            .with_columns(pl.col("total").round_sig_figs(12))  # Hides the error of summing slots.
            .join(names, "id")
            .select("store", "meter", "hour", *_REVISABLE, *_AT_CLOSE)
        )

    def _spill(self) -> None:
        if self._waiting:
            pl.concat(self._waiting).write_ipc(self._folder / f"{self._parts}.arrow")
            self._waiting, self._rows, self._parts = [], 0, self._parts + 1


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


def _columns(hours: Table, names: Sequence[str]) -> pl.DataFrame:
    fields = {"id": "meter", "hour": "start"} | {name: name for name in names}
    return pl.DataFrame({name: np.ascontiguousarray(hours[f]) for name, f in fields.items()})
