"""A file as named columns and numbered rows, whatever its format."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode
from typing import NamedTuple

import polars as pl

from stream_ad.errors import FileError
from stream_ad.files.names import plain

# Two columns that every batch has. No header cell keeps a leading space, so they cannot clash.
LINE = " line"
"""The row's 1-based line in the file."""
BROKEN = " broken"
"""The text of a row that could not be split into its cells, else null."""

TOP_ROWS = 200  # Where the header is looked for: past any preamble, and well into the data.
BATCH_CELLS = 1_200_000  # Enough to hide the cost of a batch; more would not stay in the cache.
LISTED = 12  # Names shown in a message; a wide table can have thousands.

# A cell that is a date, or holds one between other separators than those being tried.
_DATA_CELL = re.compile(r"(^|[,;|\t])\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}($|[,;|\t]|[ T]\d)")

IsKey = Callable[[str], bool]
"""Whether a cell is a name that the header is expected to hold."""


@dataclass(frozen=True)
class Table:
    name: str
    format: str
    columns: list[str]
    batches: Callable[[Sequence[str]], Iterator[pl.DataFrame]]
    """Reads the given columns from the start, with LINE and BROKEN. Blank text is null."""
    separator: str | None = None
    """None in the formats that have numbers of their own."""
    notes: dict[str, str] = field(default_factory=dict)

    def column(self, name: str, option: str) -> str:
        """The column that an option names, in any letter case and spacing."""
        if found := self.find(name):
            return found
        raise FileError(
            f"{self.name} has no column {name!r}, which {option} names. "
            f"Its columns are {listed(self.columns)}."
        )

    def find(self, name: str) -> str | None:
        if name in self.columns:
            return name
        return next((column for column in self.columns if plain(column) == plain(name)), None)


class Header(NamedTuple):
    certainty: tuple[bool, bool, bool, bool]
    """Whether it has an expected name, several cells, the width of the rest, and data below."""
    row: int
    cells: Sequence[str]


def find_header(rows: Sequence[Sequence[str]], is_key: IsKey) -> Header | None:
    """The first of the rows that look most like a header, below any titles."""
    widths = [_width(row) for row in rows]
    is_data = [any(_DATA_CELL.search(cell.strip()) for cell in row) for row in rows]
    found = []
    for index, row in enumerate(rows):
        if not widths[index] or is_data[index]:
            continue
        cells = [cell.strip() for cell in row[: widths[index]]]
        below = [later for later in range(index + 1, len(rows)) if widths[later]]
        fits = not below or len(cells) >= mode(widths[later] for later in below)
        several = len(cells) > 1
        expected = (several or fits) and any(map(is_key, cells))
        leads = bool(below) and is_data[below[0]] and all(cells)
        found.append(Header((expected, several, fits, leads), index, cells))
    return max(found, key=lambda header: header.certainty, default=None)


def column_names(cells: Iterable[str]) -> list[str]:
    """Distinct names for a header's cells, some of which may be blank or repeated."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"#{position}"
        is_pattern = re.fullmatch(r"\*|\^.*\$", name)  # To polars, which has no way to escape one.
        names[f"{name} #{position}" if name in names or is_pattern else name] = None
    return list(names)


def tidy(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Trim text cells, and leave out the rows that have nothing in them."""
    cells = pl.selectors.by_name(columns)
    trimmed = frame.with_columns(cells.str.strip_chars().replace("", None))
    return trimmed.filter(pl.any_horizontal(cells.is_not_null(), pl.col(BROKEN).is_not_null()))


def unwrapped(text: pl.Expr) -> pl.Expr:
    """A name without its padding, or the ="007" that keeps Excel from dropping its zeros."""
    return text.str.strip_chars().str.replace(r'^="(.*)"$', "$1").str.normalize("NFC")


def listed(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - LISTED} more" if len(shown) > LISTED else ""
    return ", ".join(shown[:LISTED]) + more


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)
