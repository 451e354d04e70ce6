"""Text files, gzipped or not: delimited tables and JSON Lines."""

import csv
import gzip
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from stream_ad.errors import FileError
from stream_ad.files.names import plain
from stream_ad.files.table import (
    BROKEN,
    LINE,
    TOP_ROWS,
    IsKey,
    Table,
    column_names,
    find_header,
    tidy,
)

_GZIP = b"\x1f\x8b"
_BOM = "\ufeff"
_BLOCK = 4_000_000  # Characters read at a time: about 100,000 rows of a long table.
_LONGEST_RECORD = 50  # Lines. A quote that stays open for longer was never meant as one.
# A comma comes last, as it loses a tie: it also turns up inside names and numbers.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_REST = " rest"
# Numbers stay text, so that a store called 1.10 keeps its name.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def open_text(path: Path, encoding: str, is_key: IsKey) -> Table:
    with _opened(path, encoding) as file:
        top = [line.removeprefix(_BOM) for line in islice(file, TOP_ROWS)]
    start = "".join(top).lstrip()
    if not start:
        raise FileError(f"{path} is empty.")
    if start.count("\0") > len(top):
        raise FileError(
            f"{path} is not {encoding} text. If it is text, name its encoding with --encoding, "
            "such as utf-16. Otherwise use CSV, JSON Lines, Parquet or Excel."
        )
    if start.startswith("[") and start[1:].lstrip().startswith("{"):
        raise FileError(f"{path} is a JSON array. Write it as JSON Lines: one object on each line.")
    if start.startswith("{") or {".jsonl", ".ndjson"} & set(map(str.lower, path.suffixes)):
        return _json_lines(path, encoding)
    return _delimited(path, encoding, top, is_key)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[IO[str]]:
    with path.open("rb") as raw:
        is_gzip = raw.read(len(_GZIP)) == _GZIP
    try:
        "".encode(encoding)
    except LookupError:
        raise FileError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    try:
        with (gzip.open if is_gzip else open)(path, "rt", encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise FileError(
            f"{path} is not {encoding} text. Save it as UTF-8 or, if it holds readings, name "
            "its encoding with --encoding, such as cp1252 or utf-16."
        ) from None


def _delimited(path: Path, encoding: str, top: list[str], is_key: IsKey) -> Table:
    candidates = []
    for separator in _SEPARATORS:
        records = list(_records(top, iter(()), separator))
        if header := find_header([cells or [] for _, _, cells in records], is_key):
            candidates.append((header, separator, records[header.row]))
    if not candidates:
        raise FileError(f"{path} has no header. Add a first line such as store,timestamp,value.")
    header, separator, (start, end, _) = max(
        candidates, key=lambda found: (found[0].certainty, len(found[0].cells))
    )
    columns = column_names(header.cells)

    def batches(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        with _opened(path, encoding) as file:
            line = 1 + len(list(islice(file, end)))
            while block := file.read(_BLOCK) + file.readline():
                lines = block.removesuffix("\n").split("\n")
                text = pl.Series(BROKEN, lines, pl.String)
                if '"' in block and not _has_idle_quotes(text, separator):
                    frame = _split_quoted(lines, file, separator, columns)
                else:
                    frame = _split_plain(text, separator, columns)
                frame = frame.with_columns(pl.col(LINE).cast(pl.Int64) + line)
                yield tidy(frame, columns).select(LINE, BROKEN, *wanted)
                line += len(lines)

    notes = {"separator": _SEPARATORS[separator], "header": f"line {start + 1}"}
    return Table(str(path), "CSV", columns, batches, separator, notes)


def _has_idle_quotes(lines: pl.Series, separator: str) -> bool:
    """Whether all quotes are around whole cells that would do without, as R writes them."""
    cell = f'("[^"{separator}]*"|[^"{separator}]*)'
    return lines.str.contains(f"^{cell}([{separator}]{cell})*$").all()


def _split_plain(text: pl.Series, separator: str, columns: list[str]) -> pl.DataFrame:
    """The quick way, where quotes hide nothing. `read_csv` cannot say which rows are too long."""
    cells = text.str.replace_all('"', "", literal=True).str.splitn(separator, len(columns) + 1)
    cells = cells.struct.rename_fields([*columns, _REST])
    too_long = pl.col(_REST).str.strip_chars(f"{separator} \t") != ""
    frame = cells.struct.unnest().with_columns(text).with_row_index(LINE)
    return frame.with_columns(pl.when(too_long).then(BROKEN).alias(BROKEN))


def _split_quoted(
    lines: list[str], more: Iterator[str], separator: str, columns: list[str]
) -> pl.DataFrame:
    width = len(columns)
    rows = []
    for start, _, cells in _records(lines, more, separator):
        is_broken = cells is None or "".join(cells[width:]).strip()
        broken = lines[start].rstrip("\n") if is_broken else None
        cells = cells or []
        rows.append((start, broken, *cells[:width], *[""] * (width - len(cells))))
    schema = {LINE: pl.Int64, **dict.fromkeys([BROKEN, *columns], pl.String)}
    return pl.DataFrame(rows, schema, orient="row")


def _records(
    lines: list[str], more: Iterator[str], separator: str
) -> Iterator[tuple[int, int, list[str] | None]]:
    """Each record's span of lines and its cells, which are None where a quote never closes.

    A record that runs past the end of `lines` extends that list from `more`.
    """
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    start = 0
    while start < len(lines):
        end, cells = start + 1, None
        try:
            cells = next(reader([lines[start].rstrip("\n") + "\n"]), [])
            if cells and cells[-1].endswith("\n"):  # The line ended inside quotes.
                lines.extend(islice(more, max(0, start + _LONGEST_RECORD - len(lines))))
                window = lines[start : start + _LONGEST_RECORD]
                record = reader((line.rstrip("\n") + "\n" for line in window), strict=True)
                cells = next(record)
                # Two stray quotes would swallow the whole rows between them.
                if min(line.count(separator) for line in window[:2]) >= len(cells) - 1 > 0:
                    cells = None
                else:
                    end = start + record.line_num
        except csv.Error:
            cells = None
        yield start, end, cells
        start = end


def _json_lines(path: Path, encoding: str) -> Table:
    # Any line may bring a new key, such as the optional meter.
    keys = dict.fromkeys(chain.from_iterable(item or () for _, _, item in _items(path, encoding)))
    spelling: dict[str, str] = {}
    column_of = {key: spelling.setdefault(plain(key), key.strip()) for key in keys}
    if not spelling:
        raise FileError(f"{path} is not JSON Lines, which has one whole object on each line.")

    def row(item: dict[str, object], wanted: Sequence[str]) -> list[str | None]:
        cells = {column_of[key]: str(value) for key, value in item.items() if value is not None}
        return [cells.get(column, "").strip() or None for column in wanted]

    def batches(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema = {LINE: pl.Int64, **dict.fromkeys([BROKEN, *wanted], pl.String)}
        rows = (
            (number, text if item is None else None, *row(item or {}, wanted))
            for number, text, item in _items(path, encoding)
        )
        while block := list(islice(rows, max(1, _BLOCK // 10 // len(schema)))):
            yield pl.DataFrame(block, schema, orient="row")

    return Table(str(path), "JSON Lines", list(spelling.values()), batches)


def _items(path: Path, encoding: str) -> Iterator[tuple[int, str, dict[str, object] | None]]:
    with _opened(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if text := line.removeprefix(_BOM).strip():
                try:
                    item = _JSON.decode(text)
                except (ValueError, RecursionError):
                    item = None
                yield number, text, item if isinstance(item, dict) else None
