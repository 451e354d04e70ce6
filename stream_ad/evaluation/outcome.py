"""Everything that a backtest found."""

from dataclasses import dataclass

import polars as pl

from stream_ad.config import Register


@dataclass(frozen=True)
class Outcome:
    """The frames have the columns that `frames` gives them. Times are UTC seconds."""

    hours: pl.DataFrame
    """Sorted by store, meter and hour."""
    incidents: pl.DataFrame
    questions: pl.DataFrame
    rejected: pl.DataFrame
    anomalous: pl.DataFrame | None
    """`store, meter, hour` of the hours that the truth marks, or None without a truth."""
    register: Register

    def hours_by_meter(self) -> dict[tuple[str, str], pl.DataFrame]:
        """Slices of `hours`, which copy nothing."""
        runs = self.hours.group_by("store", "meter", maintain_order=True).len()
        runs = runs.with_columns(first=pl.col("len").cum_sum() - pl.col("len"))
        return {
            (store, meter): self.hours.slice(first, count)
            for store, meter, count, first in runs.rows()
        }
