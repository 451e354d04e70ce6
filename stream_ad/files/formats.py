"""Opens a file as a table, going by its first bytes rather than its name."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from stream_ad.errors import FileError
from stream_ad.files.table import (
    BATCH_CELLS,
    BROKEN,
    LINE,
    TOP_ROWS,
    IsKey,
    Table,
    column_names,
    find_header,
    listed,
    tidy,
)
from stream_ad.files.text import open_text

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip, as in .xlsx; the older .xls.
_READ_AHEAD = 5  # Batches. A read decodes whole row groups, so a short one wastes most of its work.


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn the ways in which a missing or damaged file fails into one message."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (EOFError, zlib.error, pl.exceptions.ComputeError, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(f"Cannot read {path}, which is damaged or cut short: {cause}") from None


def open_table(
    path: Path, is_key: IsKey, *, encoding: str = "utf-8", sheet: str | None = None
) -> Table:
    if path.is_dir():
        raise FileError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
    if path.exists() and not path.is_file():
        raise FileError(f"{path} is a pipe or a device. Save its content to a file first.")
    with path.open("rb") as file:
        magic = file.read(len(_PARQUET))
    if magic == _PARQUET:
        return _parquet(path)
    if magic in _WORKBOOKS:
        return _excel(path, is_key, sheet)
    return open_text(path, encoding, is_key)


def _parquet(path: Path) -> Table:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    stored = [name for name, dtype in schema.items() if not _is_opaque(dtype)]
    source = dict(zip(column_names(stored), stored, strict=True))
    height = scan.select(pl.len()).collect().item()

    def batches(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        step = max(1, BATCH_CELLS // max(len(wanted), 4))
        named = scan.select(pl.selectors.by_name(source[name]).alias(name) for name in wanted)
        is_filled = pl.any_horizontal(pl.col(name).is_not_null() for name in wanted)
        for start in range(0, height, _READ_AHEAD * step):
            block = named.slice(start, _READ_AHEAD * step).collect()
            for offset in range(0, len(block), step):
                rows = block.slice(offset, step)
                line = pl.Series(LINE, np.arange(len(rows)) + (start + offset + 1))
                rows = rows.hstack([line, pl.Series(BROKEN, dtype=pl.String).clear(len(rows))])
                yield rows.filter(is_filled) if rows[wanted[0]].has_nulls() else rows

    return Table(str(path), "Parquet", list(source), batches)


def _is_opaque(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype == pl.Duration


def _excel(path: Path, is_key: IsKey, sheet: str | None) -> Table:
    book = fastexcel.read_excel(path.read_bytes())  # From a path, it would go by the suffix.
    names = [name for name in book.sheet_names if not sheet or name.lower() == sheet.lower()]
    if not names:
        raise FileError(
            f"{path} has no sheet {sheet!r}, which --sheet names. "
            f"Its sheets are {listed(book.sheet_names)}."
        )
    found = {}
    for name in names:
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        header = find_header(cells.head(TOP_ROWS).fill_null("").rows(), is_key)
        if header:
            found[name] = header, cells
    if not found:
        raise FileError(f"{path} is empty, or has no header such as store, timestamp, value.")
    best = max(header.certainty for header, _ in found.values())
    name, *rivals = (name for name, (header, _) in found.items() if header.certainty == best)
    if rivals:
        raise FileError(
            f"{path} has a table on each of the sheets {listed([name, *rivals])}. "
            "Keep only one or, if they hold readings, choose one with --sheet."
        )
    header, cells = found[name]
    columns = column_names(header.cells)
    named = cells.select(_as_shown(pl.nth(i)).alias(column) for i, column in enumerate(columns))
    rows = named.with_columns(
        pl.int_range(1, pl.len() + 1).alias(LINE), pl.lit(None, pl.String).alias(BROKEN)
    )
    rows = tidy(rows.slice(header.row + 1), columns)

    def batches(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        step = max(1, BATCH_CELLS // len(columns))
        return rows.select(LINE, BROKEN, *wanted).iter_slices(step)

    notes = {"sheet": name, "header": f"row {header.row + 1}"}
    return Table(str(path), "Excel", columns, batches, notes=notes)


def _as_shown(cell: pl.Expr) -> pl.Expr:
    """Excel keeps a time of day as a moment of its day zero, and a date as its midnight."""
    clock = cell.str.replace(r"^(1899-12-3[01]|1904-01-01) ", "")
    return clock.replace("1900-01-01 00:00:00", "24:00:00").str.strip_suffix(" 00:00:00")
