"""Turns the cells of one file into records in UTC, and rejections."""

from collections import Counter
from collections.abc import Iterator
from typing import cast

import numpy as np
import polars as pl

from stream_ad.arrays import Bools, Floats, Ints, Table
from stream_ad.errors import FileError
from stream_ad.files.meters import BAD_NAME, Meters
from stream_ad.files.source import Source
from stream_ad.files.spill import RECORD
from stream_ad.files.stamps import parse_stamps
from stream_ad.files.zones import instants, second_pass
from stream_ad.readings.batch import DAY, Reason

REJECTED = pl.Schema(
    {
        "source": pl.String(),
        "line": pl.Int64(),
        **dict.fromkeys(["store", "meter", "timestamp", "value", "reason"], pl.String()),
    }
)

# Rows are in no order when this many steps, and this share of them, go against the rest.
_DISORDER_STEPS, _DISORDER_SHARE = 10, 0.25
_ADVICE = {
    Reason.BAD_TIMESTAMP: "Check --time-column, or give the form of the stamps with --date-format.",
    Reason.BAD_NAME: "Check --store-column and --meter-column.",
}


def as_rejected(source: str, cells: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
    """Cells as rows of the table of rejections. A broken row's whole text stands as its value."""
    text = pl.col("store", "meter", "timestamp", "value").cast(pl.String)
    rows = cells.with_columns(text, source=pl.lit(source), reason=reason)
    return rows.with_columns(value=pl.coalesce("broken", "value")).select(REJECTED.names())


class Intake:
    def __init__(self, source: Source, meters: Meters, rows_before: int) -> None:
        self.rejected: list[pl.DataFrame] = []
        self.last_line = 0
        self._source = source
        self._meters = meters
        self._rows_before = rows_before
        self._repeated: list[pl.DataFrame] = []
        self._steps: Counter[tuple[int, int]] = Counter()
        """How often each meter's stamps rise (1) and fall (-1), around repeated hours."""

    def records(self) -> Iterator[tuple[Table, Bools]]:
        """Batches of records, and for each record whether its truth cell is true."""
        first_value = None
        has_numbers = has_records = False
        for rows in self._accepted():
            has_records = True
            first_value = first_value or next(iter(rows["value"].drop_nulls().head(1)), None)
            records = np.empty(len(rows), RECORD)
            records["time"], records["meter"] = rows["time"], rows["number"]
            records["value"] = self._source.numbers(rows["value"]).to_numpy()
            records["row"] = rows["line"].to_numpy() + self._rows_before
            has_numbers = has_numbers or not np.isnan(records["value"]).all()
            yield records, rows["truth"].to_numpy()
        if not has_records:
            raise FileError(self._nothing_usable())
        if not has_numbers:
            found = f"its first value is {first_value!r}" if first_value else "its values are blank"
            raise FileError(
                f"{self._source.name} has no numbers: {found}. Check --value-column and --decimal."
            )

    def _accepted(self) -> Iterator[pl.DataFrame]:
        for cells in self._source.cells(check=True):
            self.last_line = cast("int", cells["line"].max())
            if len(rows := self._in_utc(self._parsed(cells))):
                yield rows
        if self._repeated and len(rows := self._by_row_order(pl.concat(self._repeated))):
            yield rows

    def _parsed(self, cells: pl.DataFrame) -> pl.DataFrame:
        rows = cells.hstack(parse_stamps(cells["timestamp"], self._source.date_format))
        rows = self._unless(rows, rows["broken"].is_not_null(), Reason.MALFORMED)
        rows = self._unless(rows, rows["seconds"].is_null(), Reason.BAD_TIMESTAMP)
        rows = rows.hstack(
            [pl.Series("number", self._meters.numbers(rows["store"], rows["meter"]))]
        )
        return self._unless(rows, rows["number"] == BAD_NAME, Reason.BAD_NAME)

    def _in_utc(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose stamp is one instant. Those of a repeated hour wait for the file's end."""
        specs = self._meters.specs
        zones = sorted({spec.timezone for spec in specs} - {"UTC"})
        if not zones or not rows["is_local"].any():
            return rows.hstack([rows["seconds"].alias("time")])
        meter, local = rows["number"].to_numpy(), rows["seconds"].to_numpy()
        is_local = rows["is_local"].to_numpy()
        is_end = np.array([spec.stamps == "end" for spec in specs])[meter]
        first, last = local.copy(), local.copy()
        for zone in zones:
            in_zone = np.array([spec.timezone == zone for spec in specs])[meter] & is_local
            here = slice(None) if in_zone.all() else np.flatnonzero(in_zone)
            first[here], last[here] = instants(local[here], is_end[here], zone)
        rows = rows.hstack([pl.Series("time", first), pl.Series("last", last)])
        if (repeated := first < last).any():
            self._repeated.append(rows.filter(repeated))
            self._count_steps(meter, local)
            rows = rows.filter(~repeated)
        return self._unless(rows, rows["time"].is_nan(), Reason.NONEXISTENT_TIME)

    def _count_steps(self, meter: Ints, local: Floats) -> None:
        order = np.argsort(meter, kind="stable")
        meter, step = meter[order], np.sign(np.diff(local[order]))
        for direction in (1, -1):
            counts = np.bincount(meter[1:][(step == direction) & (np.diff(meter) == 0)])
            self._steps.update({(m, direction): n for m, n in enumerate(counts.tolist()) if n})

    def _by_row_order(self, rows: pl.DataFrame) -> pl.DataFrame:
        local, first, last = (rows[name].to_numpy() for name in ("seconds", "time", "last"))
        value = self._source.numbers(rows["value"]).to_numpy()
        time = np.full(len(rows), np.nan)
        # Clocks change months apart, and not on a Thursday, when these weeks turn.
        week = pl.col("time") // (7 * DAY)
        for (meter, _), hour in rows.with_row_index().group_by("number", week):
            rises, falls = self._steps[meter, 1], self._steps[meter, -1]
            if min(rises, falls) >= max(_DISORDER_STEPS, _DISORDER_SHARE * (rises + falls)):
                continue
            at = hour["index"].to_numpy()[:: -1 if falls > rises else 1]
            spec = self._meters.specs[meter]
            closing = np.zeros(len(at), bool)
            if spec.stamps == "end":
                closing = np.equal(*instants(local[at], closing, spec.timezone))
            time[at] = np.where(second_pass(local[at], value[at], closing), last[at], first[at])
        rows = rows.with_columns(time=time)
        return self._unless(rows, rows["time"].is_nan(), Reason.AMBIGUOUS_TIME)

    def _unless(self, rows: pl.DataFrame, refused: pl.Series, reason: Reason) -> pl.DataFrame:
        if not refused.any():
            return rows
        text = as_rejected(self._source.name, rows.filter(refused), pl.lit(reason.value))
        self.rejected.append(text)
        return rows.filter(~refused)

    def _nothing_usable(self) -> str:
        rejected = pl.concat(self.rejected)
        reason = rejected["reason"].mode().sort()[0]
        row = rejected.filter(reason=reason).row(0, named=True)
        cell = row["store" if reason == Reason.BAD_NAME else "timestamp"] or ""
        return (
            f"{self._source.name} has no usable row. Line {row['line']} is refused as {reason} "
            f"({cell!r}). {_ADVICE.get(reason, '')}"
        ).strip()
