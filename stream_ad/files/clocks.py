"""Finds stamps that lie far from the rest of their meter's, as when a clock was reset to 1970."""

import numpy as np
import polars as pl

from stream_ad.arrays import Bools, Table
from stream_ad.files.spill import day_of
from stream_ad.readings.batch import DAY

PERIOD_DAYS = 32  # Stamps are summed up by period. No gap that matters fits inside one.
_ISOLATION = 366 * DAY
# More readings than both of these are an earlier stretch of history, and are kept.
_FEW, _FEW_SHARE = 12, 0.01
_PLAUSIBLE = (631_152_000, 3_786_912_000)  # 1990 to 2090: any number of others is wrong.


class ClockCheck:
    def __init__(self) -> None:
        self._summaries: list[pl.DataFrame] = []

    def add(self, records: Table) -> None:
        time = np.ascontiguousarray(records["time"])
        stamps = pl.DataFrame({"cell": _cells(records), "time": time})
        self._summaries.append(
            stamps.group_by("cell").agg(
                count=pl.len().cast(pl.Int64), first=pl.min("time"), last=pl.max("time")
            )
        )

    def periods(self) -> pl.DataFrame:
        """A row per meter and period: `cell, meter, count, first, last, is_wrong`."""
        periods = (
            pl.concat(self._summaries)
            .group_by("cell")
            .agg(pl.sum("count"), pl.min("first"), pl.max("last"))
            .with_columns(meter=pl.col("cell") // 2**32)
            .sort("meter", "first")
        )
        gap = pl.col("first") - pl.col("last").shift().over("meter")
        is_plausible = pl.col("first").is_between(*_PLAUSIBLE)
        size, bulk = pl.col("size"), pl.col("size").max().over("meter")
        is_few = (size < bulk) & ((size <= _FEW) | (size <= _FEW_SHARE * bulk))
        return (
            periods.with_columns(stretch=(gap > _ISOLATION).fill_null(True).cum_sum())
            .with_columns(size=pl.col("count").filter(is_plausible).sum().over("stretch"))
            .with_columns(is_wrong=is_few | ((size == 0) & is_plausible.any()))
        )


def within(records: Table, periods: pl.DataFrame) -> Bools:
    return np.isin(_cells(records), periods["cell"].to_numpy())


def _cells(records: Table) -> Table:
    """[record]: one number for the meter and the period."""
    period = day_of(records["time"]) // PERIOD_DAYS + 2**31
    return (records["meter"].astype(np.int64) << 32) + period
