"""Any number of files of readings, merged by time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from stream_ad.arrays import Table
from stream_ad.config import Register
from stream_ad.errors import FileError
from stream_ad.files.clocks import ClockCheck, within
from stream_ad.files.intake import REJECTED, Intake, as_rejected
from stream_ad.files.meters import BAD_NAME, Meters
from stream_ad.files.options import FileOptions
from stream_ad.files.source import Layout, Source
from stream_ad.files.spill import RECORD, Spill, by_meter, day_of
from stream_ad.readings.batch import DAY, MeterKey, Readings, Reason, Rejection


def open_readings(
    paths: Sequence[Path], options: FileOptions, register: Register
) -> "ReadingFiles":
    """Read the files through once. Use the result in a `with`, as it holds a temporary file."""
    if not paths:
        raise FileError("Name at least one file of readings.")
    sources = [Source(Path(path), options) for path in paths]
    spill = Spill(RECORD)
    try:
        return ReadingFiles(sources, register, spill)
    except BaseException:
        spill.close()
        raise


class ReadingFiles:
    keys: list[MeterKey]
    """The meters that have readings, sorted."""
    count: int
    first: float
    last: float
    layouts: list[Layout]
    rejected: pl.DataFrame
    """The rows that never became readings, as the files have them."""

    def __init__(self, sources: Sequence[Source], register: Register, spill: Spill) -> None:
        self._spill = spill
        self._meters = Meters(register)
        self._sources: list[tuple[Source, int, int]] = []
        """Each file, with the count of lines before it and through it."""
        clocks, truths, rejected = ClockCheck(), [], [REJECTED.to_frame()]
        rows = 0
        for source in sources:
            intake = Intake(source, self._meters, rows)
            for records, is_true in intake.records():
                clocks.add(spill.add(records, day_of(records["time"])), len(self._meters.keys))
                truths.append(records.compress(is_true))
            rejected += intake.rejected
            self._sources.append((source, rows, rows := rows + intake.last_line))
        self.layouts = [source.layout for source in sources]

        periods = clocks.periods()
        self._wrong, right = periods.filter("is_wrong"), periods.filter(~pl.col("is_wrong"))
        self.count, self.first, self.last = right.select(
            pl.sum("count"), pl.min("first"), pl.max("last")
        ).row(0)
        self.keys = sorted(self._meters.keys[number] for number in right["meter"].unique())
        self._index = np.zeros(len(self._meters.keys), np.int32)
        """[meter number]: its place in `keys`."""
        self._index[[self._meters.number_of[key] for key in self.keys]] = range(len(self.keys))
        self._true = self._on_time(np.concatenate(truths))
        place = {source.name: index for index, source in enumerate(sources)}
        self.rejected = pl.concat([*rejected, self._wrong_clocks()]).sort(
            pl.col("source").replace_strict(place, return_dtype=pl.Int64),
            "line",
            maintain_order=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spill.close()

    def chunks(self, edges: Iterable[float]) -> Iterator[Readings]:
        """For each of the ascending edges, the readings before it that were not yet given.

        They are sorted by meter, then time, then their place in the files.
        """
        start = -math.inf
        for edge in edges:
            yield self._between(start, edge)
            start = max(start, edge)

    def truth(self) -> pl.DataFrame:
        """`store, meter, time` of the readings that the truth column marks."""
        names = pl.DataFrame(self.keys, {"store": pl.String, "meter": pl.String}, orient="row")
        marked = names.select(pl.all().gather(self._index[self._true["meter"]]))
        timed = marked.with_columns(time=np.ascontiguousarray(self._true["time"]))
        return timed.unique().sort(pl.all())

    def locate(self, rejections: Sequence[Rejection]) -> pl.DataFrame:
        """Refused readings as rows like those of `rejected`, in the order given.

        This reads the files again, so gather the rejections and ask once. One that is in no file
        keeps its row, without a source or a line.
        """
        schema = {"store": pl.String, "meter": pl.String, "number": pl.Int32}
        asked = pl.DataFrame(
            [
                (*key, self._meters.number_of.get(key, BAD_NAME), time, value, str(reason))
                for key, time, value, reason in rejections
            ],
            {**schema, "time": pl.Float64, "value": pl.Float64, "reason": pl.String},
            orient="row",
        ).with_row_index("order")
        found = self._as_written(self._rows_of(asked))
        stamp = (pl.col("time") * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        lost = asked.join(found, "order", "anti").with_columns(
            pl.col("value").cast(pl.String), timestamp=stamp.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        )
        return pl.concat([found, lost], how="diagonal").sort("order").select(REJECTED.names())

    def _between(self, start: float, end: float) -> Readings:
        records = self._spill.read(np.floor(start / DAY), np.ceil(end / DAY))
        if len(self._wrong.filter(pl.col("last") >= start, pl.col("first") < end)):
            records = self._on_time(records)
        return Readings(self.keys, *by_meter(records, self._index, float(start), float(end)))

    def _on_time(self, records: Table) -> Table:
        return records.compress(~within(records, self._wrong)) if len(self._wrong) else records

    def _wrong_clocks(self) -> pl.DataFrame:
        firsts, lasts = (day_of(self._wrong[name].to_numpy()) for name in ("first", "last"))
        days = {day for a, b in zip(firsts, lasts, strict=True) for day in range(a, b + 1)}
        found = [np.empty(0, RECORD)]
        for day in days:
            records = self._spill.read(day, day + 1)
            found.append(records.compress(within(records, self._wrong)))
        wanted = _frame(np.concatenate(found)).select(
            "row", "number", reason=pl.lit(Reason.WRONG_CLOCK.value)
        )
        return self._as_written(wanted.with_row_index("order")).drop("order")

    def _rows_of(self, asked: pl.DataFrame) -> pl.DataFrame:
        """`order, row, number, reason` of the rejections that match a record."""
        same = ["number", "time", "value"]
        # Where a reading is there twice and refused twice, each rejection gets its own line.
        copy = pl.int_range(pl.len()).over(same).alias("copy")
        asked = asked.filter(pl.col("time").is_finite()).with_columns(copy)
        found = [_frame(np.empty(0, RECORD))]
        for (day,), of_day in asked.group_by(day=pl.Series(day_of(asked["time"].to_numpy()))):
            records = self._spill.read(day, day + 1)
            records = records.compress(np.isin(records["meter"], of_day["number"].to_numpy()))
            found.append(_frame(records).join(of_day, same, "semi"))
        matches = pl.concat(found).sort("row").with_columns(copy)
        return asked.join(matches, [*same, "copy"]).select("order", "row", "number", "reason")

    def _as_written(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """The files' own text for each `row` and meter `number`, with its `order` and `reason`."""
        found = [REJECTED.to_frame().with_columns(order=pl.lit(0, pl.UInt32))]
        for source, before, through in self._sources:
            here = wanted.filter(pl.col("row").is_between(before + 1, through))
            here = here.with_columns(line=pl.col("row").cast(pl.Int64) - before)
            missing = len(here)
            for cells in source.cells() if missing else ():
                cells = cells.filter(pl.col("line").is_in(here["line"].implode()))
                number = self._meters.numbers(cells["store"], cells["meter"])
                cells = cells.with_columns(number=number).join(here, ["line", "number"])
                text = as_rejected(source.name, cells, pl.col("reason"))
                found.append(text.with_columns(cells["order"]))
                if (missing := missing - len(cells)) <= 0:
                    break
        return pl.concat(found)


def _frame(records: Table) -> pl.DataFrame:
    columns = {name: np.ascontiguousarray(records[name]) for name in RECORD.names or ()}
    return pl.DataFrame(columns).rename({"meter": "number"})
