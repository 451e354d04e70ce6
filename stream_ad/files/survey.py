"""Settles how a column is written, where single cells can be read in two ways."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

_STRAY_SHARE = 0.05  # Cells written the other way are typing errors up to here, and then a mix.


class Verdict(NamedTuple):
    choice: str | None
    doubt: str | None
    """Where there is no choice but one is needed: a cell that shows it."""
    is_mixed: bool = False


def survey(batches: Iterable[pl.Series], proofs: Mapping[str, pl.Expr], unsure: pl.Expr) -> Verdict:
    """Read on until some cells prove one of the choices. The expressions test the column `cell`."""
    doubt = None
    for batch in batches:
        cells = batch.alias("cell").drop_nulls().value_counts()
        proven = {choice: cells.filter(proof) for choice, proof in proofs.items()}
        votes = {choice: int(found["count"].sum()) for choice, found in proven.items()}
        loser, winner = sorted(votes, key=votes.__getitem__)
        if votes[loser] > max(1, _STRAY_SHARE * votes[winner]) or votes[loser] == votes[winner] > 0:
            examples = (repr(found["cell"].min()) for found in proven.values())
            return Verdict(None, " and ".join(examples), is_mixed=True)
        if votes[winner]:
            return Verdict(winner, None)
        if doubt is None and len(doubtful := cells.filter(unsure)):
            doubt = repr(doubtful["cell"].max())
    return Verdict(None, doubt)
