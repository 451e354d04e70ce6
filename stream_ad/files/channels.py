"""Refuses rows of different series that would be read as one meter."""

import polars as pl

from stream_ad.errors import FileError
from stream_ad.files import names
from stream_ad.files.columns import Columns
from stream_ad.files.table import listed

# Corrections and the autumn hour also repeat stamps, but not for this share of the rows.
_CLASHING_SHARE = 0.25
_FEW_LABELS = 10  # In a short file, these are labels even if each is on one row only.


class ChannelCheck:
    """Watches the columns that have no role for one that tells two series apart."""

    def __init__(self, source: str, columns: Columns) -> None:
        self.watched = [name for name in columns.ignored if not names.is_aside(name)]
        self._source = source
        self._columns = columns
        self._meter = [name for name in (columns.store, columns.meter) if name]
        self._units: dict[str, pl.DataFrame] = {}

    def check(self, rows: pl.DataFrame) -> None:
        for name in self.watched:
            needed = (name, *self._meter, *self._columns.time)
            labelled = rows.filter(pl.col(column).is_not_null() for column in needed)
            is_unit = names.meaning(name) in names.UNIT
            if clash := (self._two_units if is_unit else self._two_series)(labelled, name):
                raise FileError(
                    f"In {self._source}, rows with different {name!r} ({listed(clash)}) would be "
                    f"mixed in one meter. Keep one with --where '{name}={clash[0]}', or tell them "
                    f"apart with --meter-column, --store-column or --time-column."
                )

    def _two_units(self, rows: pl.DataFrame, name: str) -> list[str]:
        """A meter has one unit, even where its stamps never meet."""
        pairs = rows.select(*self._meter, pl.col(name).cast(pl.String)).unique()
        seen = self._units[name] = pl.concat([self._units.get(name, pairs), pairs]).unique()
        spellings = pl.col(name).str.normalize("NFKC").str.to_lowercase().n_unique()
        per_meter = spellings.over(self._meter) if self._meter else spellings
        return sorted(set(seen.filter(per_meter > 1)[name]))

    def _two_series(self, rows: pl.DataFrame, name: str) -> list[str]:
        if not 1 < rows[name].n_unique() <= max(_FEW_LABELS, len(rows) / 2):
            return []  # One label, or a row number.
        stamp = [pl.col(column) for column in (*self._meter, *self._columns.time)]
        clashing = rows.filter(pl.col(name).n_unique().over(stamp) > 1)
        is_channel = not names.CHANNEL.isdisjoint(names.words(name))
        if is_channel or len(clashing) >= _CLASHING_SHARE * len(rows):
            return sorted(set(clashing[name].cast(pl.String)))
        return []
