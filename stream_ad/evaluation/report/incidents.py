"""The report's lists of incidents."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from stream_ad import wording
from stream_ad.config import Unit
from stream_ad.evaluation.outcome import Outcome
from stream_ad.incidents.incident import DATA_FAULTS
from stream_ad.readings.batch import HOUR

_MOST_LISTED = 200  # In each table. Nobody reads further, and incidents.csv has them all.


def ranked(outcome: Outcome) -> pl.DataFrame:
    """Costliest first; without a tariff, the largest excess; and without that, the longest.

    Adds `is_data_fault`, `size` (the excess, in litres if it is water) and `until` (the end, or
    for an open incident the end of the backtest).
    """
    incidents = outcome.incidents
    litres = {unit: Unit.parse(unit).litres or 1.0 for unit in incidents["unit"].unique()}
    last = int(outcome.spans["last"].to_numpy().max()) + HOUR
    return incidents.with_columns(
        is_data_fault=pl.col("kind").is_in(sorted(DATA_FAULTS)),
        size=pl.col("excess") * pl.Series([litres[u] for u in incidents["unit"]], dtype=pl.Float64),
        until=pl.col("end").fill_null(pl.max_horizontal("start", last)),
    ).sort(
        "cost",
        "size",
        pl.col("until") - pl.col("start"),
        descending=True,
        nulls_last=True,
        maintain_order=True,
    )


def tables(ranked: pl.DataFrame, outcome: Outcome) -> dict[str, Any]:
    def table(incidents: pl.DataFrame) -> dict[str, Any]:
        return {
            "count": len(incidents),
            "open": incidents["end"].null_count(),
            "priced": incidents["cost"].count(),
            "wasteful": incidents["excess"].count(),
            "rows": [_row(row, outcome) for row in incidents.head(_MOST_LISTED).rows(named=True)],
        }

    return {
        "use": table(ranked.filter(is_data_fault=False)),
        "data": table(ranked.filter(is_data_fault=True)),
    }


def local(row: dict[str, Any], column: str, outcome: Outcome) -> datetime:
    """A time in a row, on the clock of that row's store."""
    zone = ZoneInfo(outcome.register.spec(row["store"], row["meter"]).timezone)
    return datetime.fromtimestamp(row[column], zone)


def _row(incident: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    return incident | {
        "began": wording.moment(local(incident, "start", outcome)),
        "lasted": wording.duration(incident["until"] - incident["start"]),
    }
