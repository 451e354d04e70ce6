"""Fills the template of the experiment's report."""

from collections import Counter
from typing import Any

import numpy as np

from stream_ad.evaluation.experiment import comparison
from stream_ad.evaluation.experiment.comparison import DECIMALS, compare, record
from stream_ad.evaluation.experiment.domains import Domain
from stream_ad.evaluation.experiment.methods import Variant
from stream_ad.evaluation.experiment.protocol import (
    BUDGET,
    CHECKPOINTS,
    METHODS,
    VARIANTS,
    Results,
)
from stream_ad.evaluation.experiment.sets import extremes, why_left_out
from stream_ad.evaluation.report.template import render_page
from stream_ad.readings.batch import DEFAULT_METER

# Labels between the points of a drawn curve. Finer would only make the page heavier.
_CURVE_STEP = 5


def render_report(results: Results, source: str) -> str:
    """`source` says in a few words what the data is."""
    pools = extremes(results.payoffs)
    payoffs = {name: [results.payoffs[d] for d in pool] for name, pool in pools._asdict().items()}
    return render_page(
        __package__,
        "experiment",
        source=source,
        plan=results.plan,
        sets=len(results.sets),
        names=list(METHODS),
        tables={labels: results.comparison(labels) for labels in CHECKPOINTS},
        ablations={n: _ablations(results, n) for n in CHECKPOINTS if results.plan.ablations},
        domains=len(results.domains),
        left_out=Counter(filter(None, map(why_left_out, results.domains))),
        payoffs=payoffs,
        draw=comparison.DRAW,
        significance=comparison.SIGNIFICANCE,
        data={
            "labels": list(range(0, BUDGET + 1, _CURVE_STEP)),
            "sets": _curves(results),
            "clusters": _cluster_boxes(results) if results.plan.ablations else [],
            "payoffs": [
                {
                    "name": _name(domain),
                    "payoff": round(results.payoffs[domain], DECIMALS),
                    "pool": "high" if domain in pools.high else "low" * (domain in pools.low),
                }
                for domain in sorted(results.payoffs, key=results.payoffs.__getitem__, reverse=True)
            ],
        },
    )


def _name(domain: Domain) -> str:
    meter = "" if domain.key.meter == DEFAULT_METER else f" · {domain.key.meter}"
    return f"{domain.key.store}{meter} {domain.clock:02}:00"


def _curves(results: Results) -> list[dict[str, Any]]:
    """The mean of the sets, and then each one."""
    curves = np.array([results.curves[method][:, ::_CURVE_STEP] for method in METHODS.values()])
    views: list[dict[str, Any]] = [
        {"name": f"Mean of {len(results.sets)} sets", "high": [], "low": []}
    ]
    views += [
        {"name": each.name, "high": [*map(_name, each.high)], "low": [*map(_name, each.low)]}
        for each in results.sets
    ]
    for view, rows in zip(views, [curves.mean(axis=1), *curves.swapaxes(0, 1)], strict=True):
        view["curves"] = list(zip(METHODS, rows.round(DECIMALS).tolist(), strict=True))
    return views


def _ablations(results: Results, labels: int) -> dict[str, Any]:
    """The paper's Table 3, the figures behind its Figure 2, and its count of random's wins."""
    paper = Variant()
    groups = {
        "settings": [each for each in VARIANTS if each.clusters == paper.clusters],
        "clusters": [each for each in VARIANTS if each._replace(clusters=paper.clusters) == paper],
    }
    tables: dict[str, Any] = {}
    for name, variants in groups.items():
        compared = compare(results.aulc(variants, labels), control=variants.index(paper))
        rows = [(variants[each.column], each) for each in sorted(compared.standings)]
        tables[name] = {"rows": rows, "p_value": compared.p_value}
    tables["selection"] = {}
    for clusters in (1, paper.clusters):
        random = [v for v in VARIANTS if v.clusters == clusters and v.selection == "random"]
        uncertain = [variant._replace(selection="uncertainty") for variant in random]
        areas = (results.aulc(variants, labels).ravel() for variants in (random, uncertain))
        tables["selection"][clusters] = record(*areas)
    return tables


def _cluster_boxes(results: Results) -> list[dict[str, Any]]:
    return [
        variant._asdict() | {"aulc": results.aulc([variant], BUDGET).ravel().tolist()}
        for variant in VARIANTS
        if variant.reward == Variant().reward
    ]
