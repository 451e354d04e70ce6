"""One file of readings: how it is laid out, and its cells in long form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from stream_ad.errors import FileError
from stream_ad.files import names
from stream_ad.files.channels import ChannelCheck
from stream_ad.files.columns import choose_columns
from stream_ad.files.formats import open_table, reading
from stream_ad.files.numbers import decimal_mark, parse_numbers
from stream_ad.files.options import FileOptions
from stream_ad.files.stamps import date_order, has_year_last, refuse_date_or_epoch
from stream_ad.files.table import BROKEN, LINE, listed, unwrapped
from stream_ad.readings.batch import DEFAULT_METER

_SAMPLE_ROWS = 5_000  # Spread over the first batch, to tell numbers from text.
_TRUE = ("1", "1.0", "1,0", "true", "yes")


@dataclass(frozen=True)
class Layout:
    """How a file was read."""

    name: str
    format: str
    roles: Mapping[str, str]


class Source:
    def __init__(self, path: Path, options: FileOptions) -> None:
        if options.decimal not in (None, ".", ","):
            raise FileError(f"--decimal takes '.' or ',', not {options.decimal!r}.")
        if options.date_format and "%" not in options.date_format:
            raise FileError("--date-format takes a strptime format, such as %d/%m/%Y.")
        self.name = str(path)
        self._filtered_out = 0
        with reading(path):
            self._table = open_table(
                path, _HeaderTest(options), encoding=options.encoding, sheet=options.sheet
            )
            self._where = self._conditions(options.where)
            sample = self._sample()
            self.columns = choose_columns(self._table, sample, options, self._where)
            self.date_format = options.date_format or self._date_order(sample)
            self._decimal = options.decimal or self._decimal_mark(sample)
        # Excel and JSON have numbers of their own, which --decimal must not reinterpret.
        self._has_own_numbers = self._table.separator is None and options.decimal is not None

    @property
    def layout(self) -> Layout:
        columns, wide = self.columns, len(self.columns.values) > 1
        headers = "the header of each value column"
        meter = headers if wide and (columns.store or columns.fixed_store) else DEFAULT_METER
        roles = {
            **self._table.notes,
            "time": listed(columns.time),
            "value": listed(columns.values),
            "store": f"column {columns.store!r}"
            if columns.store
            else columns.fixed_store or headers,
            "meter": f"column {columns.meter!r}" if columns.meter else meter,
            "truth": columns.truth and repr(columns.truth),
            "ignored": listed(columns.ignored),
            "decimal mark": "comma" if self._decimal == "," else "point",
            "date format": self.date_format or "unambiguous",
            "rows filtered out": str(self._filtered_out) if self._where else None,
        }
        return Layout(self.name, self._table.format, {k: v for k, v in roles.items() if v})

    def cells(self, *, check: bool = False) -> Iterator[pl.DataFrame]:
        """Batches of `line, broken, store, meter, timestamp, value, truth`, as written."""
        channels = ChannelCheck(self.name, self.columns)
        with reading(self.name):
            for rows in self._rows([*self.columns.used, *(channels.watched if check else ())]):
                if check:
                    channels.check(rows)
                yield self._long(rows)

    def numbers(self, cells: pl.Series) -> pl.Series:
        return parse_numbers(cells, self._decimal, trust_points=self._has_own_numbers)

    def _long(self, rows: pl.DataFrame) -> pl.DataFrame:
        columns = self.columns

        def constant(text: str | None) -> pl.Series:
            return pl.Series([text], dtype=pl.String).new_from_index(0, len(rows))

        # Put together from series, which copies nothing, rather than by a query, which does.
        shared = {
            "line": rows[LINE],
            "broken": rows[BROKEN],
            "store": rows[columns.store] if columns.store else constant(columns.fixed_store),
            "meter": rows[columns.meter] if columns.meter else constant(DEFAULT_METER),
            "timestamp": _stamps(*(rows[name] for name in columns.time)),
            "truth": _is_true(rows[columns.truth]) if columns.truth else np.zeros(len(rows), bool),
        }
        if len(columns.values) == 1:
            return pl.DataFrame({**shared, "value": rows[columns.values[0]]})
        role = "meter" if columns.store or columns.fixed_store else "store"
        parts = [
            pl.DataFrame({**shared, role: constant(name), "value": rows[name]})
            for name in columns.values
        ]
        if rows[BROKEN].is_not_null().any():  # One rejection, and not one for each column.
            parts[1:] = [part.filter(pl.col("broken").is_null()) for part in parts[1:]]
        return pl.concat(parts, how="vertical_relaxed", rechunk=True)

    def _conditions(self, where: Sequence[str]) -> dict[str, list[str]]:
        wanted: dict[str, list[str]] = {}
        for condition in where:
            name, equals, value = condition.partition("=")
            if not equals:
                raise FileError(f"--where needs COLUMN=VALUE, such as unit=kWh, not {condition!r}.")
            wanted.setdefault(self._table.column(name.strip(), "--where"), []).append(value)
        return wanted

    def _rows(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        self._filtered_out = 0
        for rows in self._table.batches(list(dict.fromkeys([*columns, *self._where]))):
            kept = rows
            for name, values in self._where.items():
                wanted = pl.select(_comparable(pl.lit(pl.Series(values)))).to_series().to_list()
                matches = _comparable(pl.col(name)).is_in(wanted)
                kept = kept.filter(matches | pl.col(BROKEN).is_not_null())
            self._filtered_out += len(rows) - len(kept)
            if len(kept):
                yield kept

    def _sample(self) -> pl.DataFrame:
        broken = None
        for rows in self._rows(self._table.columns):
            if len(whole := rows.filter(pl.col(BROKEN).is_null())):
                return whole.gather_every(1 + len(whole) // _SAMPLE_ROWS)
            broken = broken or rows[LINE][0]
        if self._filtered_out:
            rows = next(filter(len, self._table.batches(list(self._where))))
            seen = "; ".join(
                f"{name!r} holds {listed(rows[name].drop_nulls().unique(maintain_order=True))}"
                for name in self._where
            )
            raise FileError(f"No row of {self.name} matches --where: {seen}.")
        if broken:
            raise FileError(
                f"No row of {self.name} fits its header, from line {broken} on. Check for a "
                "missing header, an open quote, or decimal commas in a comma-separated file."
            )
        raise FileError(f"{self.name} has no rows under its header.")

    def _date_order(self, sample: pl.DataFrame) -> str | None:
        date = self.columns.time[0]
        refuse_date_or_epoch(self.name, sample[date])
        if not has_year_last(sample[date]):
            return None
        return date_order(self.name, (rows[date] for rows in self._rows([date])))

    def _decimal_mark(self, sample: pl.DataFrame) -> str:
        text = [name for name in self.columns.values if sample[name].dtype == pl.String]
        if not text:
            return "."
        whole = (rows.filter(pl.col(BROKEN).is_null()) for rows in self._rows(text))
        cells = (pl.concat([rows[name] for name in text]) for rows in whole)
        return decimal_mark(self._table, cells, "Say which with --decimal . or --decimal ,")


def _stamps(date: pl.Series, clock: pl.Series | None = None) -> pl.Series:
    if clock is None:
        return date
    day = date.cast(pl.String).fill_null("").str.replace(r"[ T]00:00(:00(\.0+)?)?$", "")
    # A missing time must not turn into midnight, so it leaves a mark that fails to parse.
    return day + " " + clock.cast(pl.String).str.replace(r"^(\d\d?)$", "$1:00").fill_null("?")


def _is_true(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        cells = cells == 1
    elif cells.dtype != pl.Boolean:
        cells = cells.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_TRUE)
    return cells.fill_null(False)


class _HeaderTest:
    def __init__(self, options: FileOptions) -> None:
        given = (options.time_column, options.value_column, options.store_column)
        self._given = {names.plain(part) for text in given if text for part in text.split(",")}

    def __call__(self, cell: str) -> bool:
        return names.meaning(cell) in names.TIME or names.plain(cell) in self._given


def _comparable(cell: pl.Expr) -> pl.Expr:
    """So that `m3` matches `m³`, and `12` a stored 12.0."""
    text = unwrapped(cell.cast(pl.String).fill_null("")).str.normalize("NFKC").str.to_lowercase()
    return text.str.replace(r"^(-?\d+)\.0$", "$1")
