"""Small files of hourly readings, and a backtest's results read back."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from stream_ad import FileOptions, Settings, SiteSettings, backtest

START = datetime(2025, 1, 6)


def stamp(day, hour=0):
    return f"{START + timedelta(days=day, hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def shop(name="ghent", days=3, *, leak=(0, 0), flow=400, seed=0):
    """About 100 L an hour from 08:00 to 20:00, plus `flow` in the hours `leak` spans."""
    hour = np.arange(24 * days)
    trade = np.random.default_rng(seed).integers(80, 120, len(hour))
    leaking = (leak[0] <= hour) & (hour < leak[1])
    return pl.DataFrame(
        {
            "store": name,
            "timestamp": [stamp(0, h) for h in hour.tolist()],
            "value": trade * ((hour % 24 >= 8) & (hour % 24 < 20)) + flow * leaking,
            "anomaly": leaking.astype(int),
        }
    )


@dataclass
class Run:
    out: Path

    def table(self, name):
        return pl.read_csv(self.out / f"{name}.csv", infer_schema_length=None)

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def report(self):
        return (self.out / "report.html").read_text(encoding="utf-8")


def run(folder, readings, *, truth=None, per_day=2, strategy="top-score", seed=0, **site):
    folder.mkdir(exist_ok=True)
    path = folder / "readings.csv"
    (readings if truth else readings.drop("anomaly")).write_csv(path)
    backtest(
        [path],
        folder / "out",
        settings=Settings(labels={"per_day": per_day, "strategy": strategy}, seed=seed),
        options=FileOptions(truth=truth),
        overrides=SiteSettings(**site),
    )
    return Run(folder / "out")
