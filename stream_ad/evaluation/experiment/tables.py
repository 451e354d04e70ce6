"""The experiment's CSV files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from stream_ad.evaluation.experiment.comparison import DECIMALS
from stream_ad.evaluation.experiment.protocol import (
    CHECKPOINTS,
    METHODS,
    VARIANTS,
    Method,
    Results,
)
from stream_ad.evaluation.experiment.sets import why_left_out
from stream_ad.files import write_csv

_Row = dict[str, object]


def write_tables(folder: Path, results: Results) -> None:
    methods: dict[Method, _Row] = {method: {"method": name} for name, method in METHODS.items()}
    variants: dict[Method, _Row] = {v: v._asdict() for v in VARIANTS if results.plan.ablations}
    _write(folder / "aulc.csv", _areas(results, methods), ["set", "method", "labels", "aulc"])
    # Written even if empty, or an earlier run's file would pass for this one's.
    columns = ["set", "clusters", "reward", "selection", "labels", "aulc"]
    _write(folder / "ablations.csv", _areas(results, variants), columns)
    columns = ["store", "meter", "clock", "hours", "anomalous", "payoff", "sets", "left_out"]
    _write(folder / "domains.csv", _domains(results), columns)


def _write(path: Path, rows: Iterator[_Row], columns: Sequence[str]) -> None:
    write_csv(path, [pl.DataFrame(list(rows), infer_schema_length=None)], columns)


def _areas(results: Results, described: dict[Method, _Row]) -> Iterator[_Row]:
    areas = {
        (method, labels): results.aulc([method], labels)
        for method in described
        for labels in CHECKPOINTS
    }
    for row, members in enumerate(results.sets):
        for (method, labels), aulc in areas.items():
            yield {"set": members.name, "labels": labels, "aulc": aulc[row, 0]} | described[method]


def _domains(results: Results) -> Iterator[_Row]:
    for domain in results.domains:
        payoff = results.payoffs.get(domain)
        yield domain.key._asdict() | {
            "clock": domain.clock,
            "hours": len(domain.hours),
            "anomalous": int(domain.anomalous.sum()),
            "payoff": None if payoff is None else round(payoff, DECIMALS),
            "sets": " ".join(each.name for each in results.sets if domain in each.domains) or None,
            "left_out": why_left_out(domain),
        }
