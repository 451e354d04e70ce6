"""Measures calibrated anomaly detection, and prints Markdown tables.

    python benchmarks/calibration.py plot docs/calibration.svg
    python benchmarks/calibration.py trial --lead lead.csv.gz

`plot` fits a density that is known exactly, and needs matplotlib. `trial` feeds the confidence to
the default detector in several ways, by wrapping it for the length of a backtest.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from quality import measure, table
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.svm import OneClassSVM

from stream_ad import CalibratedDetector, FleetDetector, OnlineCalibratedDetector, Settings
from stream_ad.arrays import Arrays, Floats, Table, conform
from stream_ad.detectors.hour import CONTEXT_SIZE, HOUR
from stream_ad.detectors.interface import Examples, Model
from stream_ad.detectors.registry import make_detector

MIXTURE = ((0.7, 0.35, 0.07), (0.3, 0.70, 0.06))  # Weight, mean and standard deviation.
NUS = (0.05, 0.2, 0.5)
POINTS, BANDWIDTH = 5000, 0.05
GRID = np.linspace(0, 1, 501)
PLOTTED_NU = 0.2
PANELS = {"Squared loss": "#1f6fb4", "One-class SVM": "#c8541e"}


def density(x: Floats) -> Floats:
    return sum(weight * norm.pdf(x, mean, spread) for weight, mean, spread in MIXTURE)


def sample(count: int, random: np.random.Generator) -> Floats:
    weights, means, spreads = np.array(MIXTURE).T
    part = random.choice(len(weights), count, p=weights)
    return random.normal(means[part], spreads[part]).clip(0, 1)


def ideal_cap(nu: float) -> float:
    return brentq(lambda cap: np.trapezoid(np.minimum(density(GRID), cap), GRID) - nu, 0, 10)


def true_confidence(x: Floats, nu: float) -> Floats:
    return 1 - np.minimum(density(x) / ideal_cap(nu), 1)


@cache
def fits(nu: float, seed: int) -> dict[str, tuple[float, Floats]]:
    """Each method's cap on the density, and its confidence along the grid."""
    points, grid = sample(POINTS, np.random.default_rng(seed))[:, None], GRID[:, None]
    shared: dict[str, Any] = {"nu": nu, "bounds": (0, 1), "bandwidth": BANDWIDTH}
    squared = CalibratedDetector(**shared).fit(points)
    log = CalibratedDetector(loss="log", **shared).fit(points)
    online = OnlineCalibratedDetector(**shared)
    for (x,) in points:
        online.learn_one({"x": x})
    svm = OneClassSVM(nu=nu, gamma=0.5 / BANDWIDTH**2).fit(points)
    return {
        "Squared loss": (squared.alpha_, squared.confidence(grid)),
        "Log loss": (log.alpha_**2, log.confidence(grid)),
        "Online, one pass": (online.alpha, np.array([online.score_one({"x": x}) for x in GRID])),
        "One-class SVM": (np.nan, 1 - np.minimum(svm.score_samples(grid) / svm.offset_, 1)),
    }


def calibration(figure: Path, seeds: list[int]) -> None:
    print("| ν | Method | Cap | Error in the tail | Confidence above 0.1 |\n" + "| --- " * 5 + "|")
    shares = density(GRID) / density(GRID).sum()
    for nu in NUS:
        truth = true_confidence(GRID, nu)
        rows = defaultdict(list, Truth=[(ideal_cap(nu), np.nan, shares @ (truth > 0.1))])
        for seed in seeds:
            for name, (cap, found) in fits(nu, seed).items():
                error = np.abs(found - truth)[truth > 0].mean()
                rows[name].append((cap, error, shares @ (found > 0.1)))
        for name, runs in rows.items():
            cells = ["–" if np.isnan(mean) else f"{mean:.3f}" for mean in np.mean(runs, axis=0)]
            print(f"| {nu} | {name} | {' | '.join(cells)} |")
    plot(figure, seeds)


def plot(figure: Path, seeds: list[int]) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    truth, runs = true_confidence(GRID, PLOTTED_NU), [fits(PLOTTED_NU, seed) for seed in seeds]
    canvas = Figure(figsize=(7.5, 6), layout="constrained")
    columns = canvas.subplots(2, len(PANELS), sharey=True).T
    for (along, against), (name, colour) in zip(columns, PANELS.items(), strict=True):
        for run in runs:
            along.plot(GRID, run[name][1], color=colour, linewidth=1, alpha=0.7)
            against.plot(truth, run[name][1], color=colour, linewidth=1, alpha=0.7)
        along.plot(GRID, truth, "k--", linewidth=1, label="Truth")
        against.plot([0, 1], [0, 1], "k--", linewidth=1)
        along.set(title=name.replace("Squared loss", "CalibratedDetector"), xlabel="x")
        against.set(xlabel="True confidence")
    for axes in columns[0]:
        axes.set(ylabel="Estimated confidence")
    columns[0][0].legend(frameon=False, loc="upper center")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "calibration"}):
        canvas.savefig(figure, metadata={"Date": None} if figure.suffix == ".svg" else None)


class Use(NamedTuple):
    """How much of the confidence c goes where."""

    feature: float = 0.0
    """feature·c is one more context feature of the fleet model."""
    sign: float = 0.0
    """sign·c is one more sign of the prior."""
    factor: float = 0.0
    """The prior's odds are multiplied by 1 + factor·c."""


USES = {
    "Without it": Use(),
    "Feature 2c": Use(feature=2),
    "Sign 0.3c": Use(sign=0.3),
    "Sign 0.7c": Use(sign=0.7),
    "Odds × (1 + c)": Use(factor=1),
}
WIDER = np.dtype(
    [
        (name, "f4", CONTEXT_SIZE + 1) if name == "context" else (name, HOUR[name])
        for name in HOUR.names
    ]
)
Confidences = dict[tuple[int, bool, bytes], Floats]


class TrialPrior:
    """The confidence depends on no label, so the first run of a data set computes it for all."""

    def __init__(self, meter: int, use: Use, known: Confidences) -> None:
        self._meter, self._use, self._known = meter, use, known
        self._calibrated = make_detector(Settings(detector={"name": "calibrated"})).prior(meter, {})

    def rate(self, hours: Table, *, learn: bool) -> None:
        key = self._meter, learn, hours["start"].tobytes()
        if self._use == Use():
            self._calibrated.rate(rated := hours.copy(), learn=learn)
            self._known[key] = np.nan_to_num(rated["prior"])
            return
        confidence, prior = self._known[key], hours["prior"].astype(float)
        # The default detector has no use for `reach`, and labels keep a copy of it.
        hours["reach"][:, 0] = self._use.feature * confidence
        raised = prior + (1 - prior) * (self._use.sign * confidence) ** 2
        raised *= 1 + self._use.factor * confidence
        hours["prior"] = raised / (raised + 1 - prior)

    def dump(self) -> Arrays:
        return {}


class TrialModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    def score(self, hours: Table) -> Floats:
        return self._model.score(widened(hours))

    def dump(self) -> Arrays:
        return self._model.dump()


class TrialDetector:
    def __init__(self, use: Use, known: Confidences) -> None:
        self._use, self._known, self._fleet = use, known, FleetDetector()

    def prior(self, meter: int, state: Arrays) -> TrialPrior:
        return TrialPrior(meter, self._use, self._known)

    def train(self, examples: Examples, pool: Table) -> TrialModel:
        wider = Examples(widened(examples.hours), examples.anomalous, examples.label)
        return TrialModel(self._fleet.train(wider, pool))

    def load(self, state: Arrays) -> TrialModel:
        return TrialModel(self._fleet.load(state))


def widened(hours: Table) -> Table:
    wider = conform(hours, WIDER)
    wider["context"][:, -1] = hours["reach"][:, 0]
    return wider


def trial(title: str, seeds: list[int], lead: Path | None, stores: int) -> None:
    runs: dict[str, list[dict[str, Any]]] = defaultdict(list)
    known: Confidences = {}
    for seed in seeds:
        # Every seed replays the same real file, but simulates a fleet of its own.
        known = known if lead else {}
        for name, use in USES.items():
            detector = FleetDetector() if known and use == Use() else TrialDetector(use, known)
            with mock.patch("stream_ad.detectors.fleet.FleetDetector", return_value=detector):
                runs[name].append(measure("default", seed, lead, stores))
    print(table(title, runs), flush=True)
    for name, own in runs.items():
        figures = ", ".join(f"{run['average_precision']:.3f}" for run in own)
        print(f"{name}, AP by seed: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    plots = commands.add_parser("plot")
    plots.add_argument("figure", type=Path, help="An .svg or .png to write.")
    trials = commands.add_parser("trial")
    trials.add_argument("--lead", type=Path, help="Labelled hourly readings, in kWh.")
    trials.add_argument("--stores", type=int, default=20, help="In each simulated fleet; 0 skips.")
    for command in (plots, trials):
        command.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    args = parser.parse_args()

    if args.command == "plot":
        calibration(args.figure, args.seeds)
        return
    if args.lead:
        trial("Real buildings, 1 label a day", args.seeds, args.lead, 0)
    if args.stores:
        trial(f"{args.stores} simulated stores, 2 labels a day", args.seeds, None, args.stores)


if __name__ == "__main__":
    main()
