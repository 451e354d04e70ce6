"""The store register, from the settings and from a table of stores."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import polars as pl

from stream_ad.config import MeterSettings, Register, Settings, StoreSettings, validated
from stream_ad.config.stores import SiteSettings
from stream_ad.errors import ConfigError
from stream_ad.files import names
from stream_ad.files.formats import open_table, reading
from stream_ad.files.numbers import decimal_mark, parse_numbers
from stream_ad.files.table import BROKEN, LINE, Table, listed, unwrapped

_FIELDS = ("store", "meter", *SiteSettings.model_fields)
_NUMBERS = ("cadence", "modulus", "ceiling", "tariff")
_NEAR_MISS = 0.8  # The likeness of `tarif` or `timzone` to its setting, but not of `manager`.


def load_register(settings: Settings, overrides: SiteSettings | None = None) -> Register:
    """Where `settings.stores` and the table both give a setting, the former wins."""
    stores = _read_stores(settings.stores_file) if settings.stores_file else {}
    for name, store in settings.stores.items():
        given, tabled = store.model_dump(exclude_unset=True), stores.get(name, {})
        meters = tabled.get("meters", {})
        for meter, own in given.pop("meters", {}).items():
            meters[meter] = meters.get(meter, {}) | own
        stores[name] = tabled | given | {"meters": meters}
    checked = {name: validated(StoreSettings, values) for name, values in stores.items()}
    return Register(settings.defaults, checked, overrides)


def _read_stores(path: Path) -> dict[str, dict[str, Any]]:
    stores: dict[str, dict[str, Any]] = {}
    for line, row in _rows(path):
        place = f"{path}, line {line}"
        name, meter = row.pop("store", None), row.pop("meter", None)
        if name is None:
            raise ConfigError(f"{place}: the column store is empty.")
        try:
            checked = validated(SiteSettings, row)
        except ConfigError as error:
            raise ConfigError(f"{place}: {error}") from None
        store = stores.setdefault(name, {"meters": {}})
        own = store["meters"].setdefault(meter, {}) if meter else store
        for field, value in checked.model_dump(exclude_unset=True).items():
            # A time zone on a meter's row is its store's.
            owner = own if field in MeterSettings.model_fields else store
            if owner.setdefault(field, value) != value:
                raise ConfigError(
                    f"{place}: {field} is {value!r}, but an earlier line gives store {name!r} "
                    f"{owner[field]!r}."
                )
    return stores


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its filled cells by the name of their setting."""
    with reading(path):
        table = open_table(path, lambda cell: names.meaning(cell) in names.STORE)
        column_of = _columns(table)
        batches = list(table.batches(list(column_of.values())))
    if not batches:
        return
    rows = pl.concat(batches).select(
        LINE,
        BROKEN,
        *(
            unwrapped(pl.col(name).cast(pl.String)).alias(field)
            for field, name in column_of.items()
        ),
    )
    if len(broken := rows.drop_nulls(BROKEN)):
        raise ConfigError(
            f"{path}, line {broken[LINE][0]}: the row does not fit the header. "
            "Put quotes around a cell that holds the separator."
        )
    if numeric := [field for field in _NUMBERS if field in column_of]:
        cells = pl.concat([rows[field] for field in numeric])
        remedy = "Write numbers without grouping, and add a 0 after three decimals."
        mark = decimal_mark(table, [cells], remedy)
        for field in numeric:
            # What is no number stays as it is, for the settings to accept (5min) or explain.
            number = parse_numbers(rows[field], mark).cast(pl.String).str.strip_suffix(".0")
            rows = rows.with_columns(number.fill_null(rows[field]).alias(field))
    for row in rows.iter_rows(named=True):
        yield row.pop(LINE), {field: cell for field, cell in row.items() if cell}


def _columns(table: Table) -> dict[str, str]:
    known = {names.meaning(field): field for field in _FIELDS}
    known |= dict.fromkeys(names.STORE, "store") | dict.fromkeys(names.METER, "meter")
    # Beside a plain `store`, a `store name` is a description.
    plain = {names.meaning(name) for name in table.columns} & {"store", "meter"}
    column_of: dict[str, str] = {}
    for name in table.columns:
        meaning = names.meaning(name.partition(" #")[0])
        field = known.get(meaning)
        if field is None:
            # A register has addresses and managers too. Only a near miss is a mistake.
            if close := get_close_matches(meaning, map(names.meaning, _FIELDS), 1, _NEAR_MISS):
                raise ConfigError(
                    f"{table.name}: unknown column {name!r}; is it {known[close[0]]}? "
                    f"The columns that are read are {', '.join(_FIELDS)}."
                )
        elif field not in plain or meaning == field:
            if field in column_of:
                raise ConfigError(
                    f"{table.name}: both {column_of[field]!r} and {name!r} give the {field}."
                )
            column_of[field] = name
    if "store" not in column_of:
        raise ConfigError(f"{table.name} needs a column store, but has {listed(table.columns)}.")
    return column_of
