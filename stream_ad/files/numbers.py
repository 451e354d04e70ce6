"""Numbers as people write them: with either decimal mark, and with or without grouping."""

from collections.abc import Iterable

import polars as pl

from stream_ad.errors import FileError
from stream_ad.files.survey import survey
from stream_ad.files.table import Table

_OTHER = {".": ",", ",": "."}
_NO_VALUE = r"(?i)^(|-+|\?|nan|n/?a|#.*|null|none|unknown|unavailable)$"


def decimal_mark(table: Table, batches: Iterable[pl.Series], remedy: str) -> str:
    """The mark that these cells prove. `1,234` alone proves nothing."""
    cell = pl.col("cell").str.strip_chars()
    point, comma = cell.str.contains(_pattern(".")), cell.str.contains(_pattern(","))
    # Only where semicolons hint at a decimal comma is 1.234 likely to be a thousand and more.
    marks = "[.,]" if table.separator == ";" else ","
    verdict = survey(
        batches,
        proofs={".": point & ~comma, ",": comma & ~point},
        unsure=point & comma & cell.str.contains(marks),
    )
    if verdict.doubt:
        problem = "has both decimal marks" if verdict.is_mixed else "does not show its decimal mark"
        raise FileError(f"{table.name} {problem}, as in {verdict.doubt}. {remedy}")
    return verdict.choice or "."


def parse_numbers(cells: pl.Series, mark: str, *, trust_points: bool = False) -> pl.Series:
    """Floats, with null for what is no number. `trust_points` keeps 1.234 a fraction."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String)
    direct = text.cast(pl.Float64, strict=False)
    if mark == "." and direct.null_count() == text.null_count():
        return direct
    text = text.str.strip_chars().str.replace("−", "-", literal=True)
    bare = text.str.replace_all(_grouping(mark), "").str.replace(",", ".", literal=True)
    written = pl.when(text.str.contains(_pattern(mark))).then(bare.cast(pl.Float64, strict=False))
    return pl.select(
        pl.coalesce(direct, written) if trust_points or mark == "." else written
    ).to_series()


def holds_numbers(cells: pl.Series, share: float = 0.5) -> bool | None:
    """Whether this share of the cells that say anything are numbers; None if none does."""
    if cells.dtype.is_numeric():
        return True
    text = cells.cast(pl.String).drop_nulls().str.strip_chars()
    text = text.filter(~text.str.contains(_NO_VALUE)).str.replace("−", "-", literal=True)
    if text.is_empty():
        return None
    return text.str.contains(f"{_pattern('.')}|{_pattern(',')}").sum() >= share * len(text)


def _grouping(mark: str) -> str:
    return rf"[{_OTHER[mark]}\s'’]"


def _pattern(mark: str) -> str:
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({_grouping(mark)}[0-9]{{3}})+)"
    return rf"^[-+]?{whole}([{mark}][0-9]*)?([eE][-+]?[0-9]+)?$"
