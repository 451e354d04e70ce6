"""Which column holds what, from the options, the headers and a sample of the rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import polars as pl

from stream_ad.errors import FileError
from stream_ad.files import names
from stream_ad.files.names import meaning
from stream_ad.files.numbers import holds_numbers
from stream_ad.files.options import FileOptions
from stream_ad.files.stamps import CLOCK, MONTH_FIRST, parse_stamps
from stream_ad.files.table import Table, listed

_SHAPE_SAMPLE = 200  # Cells that show whether a column holds dates, times or neither.
_LEAST_NUMBERS = 0.01  # In a wide table, a meter that mostly reports errors is still a meter.


@dataclass(frozen=True)
class Columns:
    time: list[str]
    """One column, or a date and a time."""
    values: list[str]
    """With more than one, each header names a store, or a meter if the store is known."""
    store: str | None
    meter: str | None
    truth: str | None
    fixed_store: str | None
    """The store of every row, where neither a column nor the headers name it."""
    ignored: list[str]

    @property
    def used(self) -> list[str]:
        single = [name for name in (self.store, self.meter, self.truth) if name]
        return list(dict.fromkeys([*self.time, *self.values, *single]))


def choose_columns(
    table: Table, sample: pl.DataFrame, options: FileOptions, filtered: Collection[str]
) -> Columns:
    """Give the columns their roles, or say which option would."""
    store = options.store_column and table.column(options.store_column, "--store-column")
    meter = options.meter_column and table.column(options.meter_column, "--meter-column")
    truth = options.truth and table.column(options.truth, "--truth")
    time = _named(table, options.time_column, "--time-column")
    values = _named(table, options.value_column, "--value-column")
    if len(time) > 2:
        raise FileError("--time-column takes one column, or a date and a time as DATE,TIME.")

    def free() -> list[str]:
        taken = {store, meter, truth, *time, *values}
        return [name for name in table.columns if name not in taken]

    store = store or _by_header(table, free(), names.STORE, "store")
    meter = meter or _by_header(table, free(), names.METER, "meter")
    if store and options.store:
        raise FileError(
            f"{table.name} names its stores in the column {store!r}, so --store does not apply. "
            f"To read one of them, use --where '{store}={options.store}'."
        )
    if not store and not options.store:
        store = _by_header(table, free(), names.SOURCE, "store")
    elif not meter and options.store:
        meter = _by_header(table, free(), names.SOURCE, "meter")
    time = time or _time_columns(table, sample, free())
    if not values:
        candidates = [name for name in free() if name not in filtered]
        # A table that has to be filtered by a number has a row for each thing that it measures.
        is_long = bool(store or meter) or any(holds_numbers(sample[name]) for name in filtered)
        values = _value_columns(table, sample, candidates, is_long=is_long)
    if meter and len(values) > 1:
        raise FileError(
            f"{table.name} names its meters in the column {meter!r}, "
            "so --value-column can name only one column."
        )
    stem = Path(table.name.removesuffix(".gz").removesuffix(".GZ")).stem
    fixed = options.store or (stem if not store and len(values) == 1 else None)
    return Columns(time, values, store or None, meter or None, truth or None, fixed, free())


def _named(table: Table, text: str | None, option: str) -> list[str]:
    if not text:
        return []
    parts = [text] if table.find(text) else text.split(",")
    return list(dict.fromkeys(table.column(part.strip(), option) for part in parts))


def _by_header(table: Table, free: list[str], known: frozenset[str], role: str) -> str | None:
    found = [name for name in free if meaning(name.partition(" #")[0]) in known]
    found = [name for name in found if meaning(name.partition(" #")[0]) == role] or found
    if len(found) > 1:
        _refuse(table, role, found)
    return found[0] if found else None


def _time_columns(table: Table, sample: pl.DataFrame, free: list[str]) -> list[str]:
    shapes = {name: _shape(name, sample[name]) for name in free}
    stamps, dates, clocks = (
        [name for name in free if shapes[name] == shape] for shape in ("stamp", "date", "clock")
    )
    if dates and clocks and not any(map(_is_time_name, stamps)):
        pairs = [(date, clock) for date in _preferred(dates) for clock in _preferred(clocks)]
        if len(pairs) > 1:
            _refuse(table, "time", [",".join(pair) for pair in pairs])
        return list(pairs[0])
    # A column that is called timestamp but holds something else fails later, by its first cell.
    found = _preferred(stamps or dates or list(filter(_is_time_name, free)))
    if len(found) != 1:
        _refuse(table, "time", found)
    return found


def _is_time_name(name: str) -> bool:
    return meaning(name) in names.TIME


def _preferred(found: list[str]) -> list[str]:
    plainest = [name for name in found if meaning(name) == "timestamp"]
    return plainest or list(filter(_is_time_name, found)) or found


def _shape(name: str, cells: pl.Series) -> str | None:
    if cells.dtype.is_temporal():
        return "date" if cells.dtype == pl.Date else "clock" if cells.dtype == pl.Time else "stamp"
    cells = cells.drop_nulls().head(_SHAPE_SAMPLE)
    if cells.is_empty() or (holds_numbers(cells) and names.TIME.isdisjoint(names.words(name))):
        return None  # A register's count can be the size of an epoch.
    text = cells.cast(pl.String)
    if 2 * text.str.contains(rf"(?i)^\s*{CLOCK}\s*(Z|[-+][\d:]+)?$").sum() > len(text):
        return "clock"
    seconds = parse_stamps(text)["seconds"].fill_null(parse_stamps(text, MONTH_FIRST)["seconds"])
    if 2 * (seconds != 0).sum() <= len(text):
        return None
    return "stamp" if text.str.contains(r":|\d{9}|^\d+[.,]\d+$").any() else "date"


def _value_columns(
    table: Table, sample: pl.DataFrame, free: list[str], *, is_long: bool
) -> list[str]:
    called_value = [name for name in free if meaning(name.partition(" #")[0]) == "value"]
    if len(called_value) == 1:
        return called_value
    numeric = [name for name in free if holds_numbers(sample[name])]
    meters = [
        name
        for name in filter(names.is_measurement, free)
        if holds_numbers(sample[name], _LEAST_NUMBERS) is not False
    ]
    if pl.Series(free, dtype=pl.String).str.contains(rf"^{CLOCK}").sum() > 1:
        raise FileError(
            f"{table.name} has a column for each time of day. Reshape it to a row for each time."
        )
    is_long = is_long or any(meaning(name) in names.VALUE for name in numeric)
    if is_long or len(meters) < 2:
        measured = [name for name in numeric if names.is_measurement(name)]
        # Beside a reading, a difference or a total may be the very column that is wanted.
        rivals = [name for name in numeric if not names.RIVAL.isdisjoint(names.words(name))]
        found = list(dict.fromkeys(measured + rivals)) or meters
        if len(found) != 1:
            _refuse(table, "value", numeric)
        return found
    strangers = [name for name in numeric if name not in meters and not names.is_unnamed(name)]
    strangers += [name for name in numeric if name.partition(" #")[0] in set(meters) - {name}]
    if strangers:
        raise FileError(
            f"{table.name} has numbers in {listed(numeric)}, but {strangers[0]!r} does not look "
            "like a meter of its own. Name the column of readings with --value-column, or "
            "several as A,B. A column that marks anomalies goes with --truth."
        )
    return meters


def _refuse(table: Table, role: str, candidates: Sequence[str]) -> NoReturn:
    if len(candidates) > 1:
        several = ", or several meters as A,B" if role == "value" else ""
        raise FileError(
            f"In {table.name}, the {role} could be in any of {listed(candidates)}. "
            f"Choose one with --{role}-column{several}."
        )
    raise FileError(
        f"Cannot find the {role} column of {table.name} among {listed(table.columns)}. "
        f"Name it with --{role}-column."
    )
