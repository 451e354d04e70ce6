"""A file as named columns and numbered rows, whatever its format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
BATCH_CELLS = 2_000_000  # Large enough to hide the cost of a batch, at some 100 MB of work space.
LISTED = 12  # Names shown in a message; a wide table can have thousands.

_DATA_CELL = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T]\d.*)?")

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
    certainty: tuple[bool, bool, bool]
    """Whether it has an expected name, several cells, and the width of the rows below."""
    row: int
    cells: Sequence[str]


def find_header(rows: Sequence[Sequence[str]], is_key: IsKey) -> Header | None:
    """The first of the rows that look most like a header, below any titles."""
    widths = [_width(row) for row in rows]
    found = []
    for index, row in enumerate(rows):
        cells = [cell.strip() for cell in row]
        if not widths[index] or any(map(_DATA_CELL.fullmatch, cells)):
            continue
        below = Counter(width for width in widths[index + 1 :] if width).most_common(1)
        fits = not below or widths[index] >= below[0][0]
        several = widths[index] > 1
        expected = (several or fits) and any(map(is_key, cells))
        found.append(Header((expected, several, fits), index, cells[: widths[index]]))
    return max(found, key=lambda header: header.certainty, default=None)


def column_names(cells: Iterable[str]) -> list[str]:
    """Distinct names for a header's cells, some of which may be blank or repeated."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"#{position}"
        names[f"{name} #{position}" if name in names else name] = None
    return list(names)


def tidy(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Trim text cells, and leave out the rows that have nothing in them."""
    cells = pl.selectors.by_name(columns)
    trimmed = frame.with_columns(cells.str.strip_chars().replace("", None))
    return trimmed.filter(pl.any_horizontal(cells.is_not_null(), pl.col(BROKEN).is_not_null()))


def col(name: str) -> pl.Expr:
    """A column by its exact name: `pl.col` would take `*` and `^…$` for patterns."""
    return pl.selectors.by_name(name).as_expr()


def unwrapped(text: pl.Expr) -> pl.Expr:
    """A name without its padding, or the ="007" that keeps Excel from dropping its zeros."""
    return text.str.strip_chars().str.replace(r'^="(.*)"$', "$1").str.normalize("NFC")


def listed(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - LISTED} more" if len(shown) > LISTED else ""
    return ", ".join(shown[:LISTED]) + more


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)
