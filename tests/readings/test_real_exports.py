"""Backtests of real files, against totals worked out here with the csv module.

The files are not part of the project. REAL_METER_FILES names the folder that holds them.
"""

import csv
import gzip
import os
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from pytest import approx
from typer.testing import CliRunner

from stream_ad.cli import app

DATA = Path(os.environ.get("REAL_METER_FILES", ""))
pytestmark = pytest.mark.skipif(not DATA.parts, reason="REAL_METER_FILES is not set")


def rows(name, delimiter=","):
    opener = gzip.open if name.endswith(".gz") else open
    with opener(DATA / name, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))[1:]


def number(text):
    return float(text.replace(",", "."))


@pytest.fixture
def backtest(tmp_path):
    """Runs the command, and returns each store's total and the count of each rejection."""

    def run(name, *options):
        command = ["backtest", str(DATA / name), "--out", str(tmp_path), "--labels-per-day=0"]
        result = CliRunner().invoke(app, [*command, *options], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        hours = pl.read_csv(tmp_path / "hours.csv", columns=["store", "total"])
        reasons = pl.read_csv(tmp_path / "rejected.csv", infer_schema=False)["reason"]
        return dict(hours.group_by("store").sum().rows()), Counter(reasons)

    return run


def test_hourly_flows_with_blanks_and_both_clock_changes(backtest):
    name, wanted = "districts.csv.gz", Counter()
    table = rows(name)
    for store, _, value in table:
        wanted[store] += 3600 * float(value or 0)
    totals, reasons = backtest(name, "--timezone=Europe/Rome", "--kind=rate", "--unit=L/s")
    assert totals == approx(wanted, rel=1e-9)
    assert reasons == {"missing_value": sum(row[2] == "" for row in table)}


def test_a_register_with_dropouts(backtest):
    name = "exports/homewizard_water_15min_register.csv"
    counts = [float(row[1]) for row in rows(name)]
    first_use = next(i for i, count in enumerate(counts) if count)
    options = ["--store=s", "--kind=register", "--unit=dL", "--timezone=Europe/Amsterdam"]
    totals, reasons = backtest(name, *options)
    assert totals == approx({"s": counts[-1] - counts[0]}, rel=1e-9)
    assert reasons == {"register_dropout": counts[first_use:].count(0)}


def test_gas_with_a_row_for_each_unit(backtest):
    name = "exports/fluvius_gas_hourly_dst.csv"
    wanted = sum(number(row[8]) for row in rows(name, ";") if row[9] == "kWh")
    options = ["--time-column=From (date),From (time)", "--where=Unit=kWh", "--unit=kWh"]
    totals, reasons = backtest(name, *options, "--store=s", "--timezone=Europe/Brussels")
    assert (totals, reasons) == (approx({"s": wanted}, rel=1e-9), {})


@pytest.mark.parametrize("period", [11, 12], ids=["minutes", "hours"])
def test_a_sheet_with_several_period_lengths(backtest, period):
    name = "exports/p1mon_watermeter.xlsx"
    wanted = pl.read_excel(DATA / name).filter(TIMEPERIOD_ID=period)["VERBR_PER_TIMEUNIT"].sum()
    options = [f"--where=TIMEPERIOD_ID={period}", "--value-column=VERBR_PER_TIMEUNIT"]
    totals, reasons = backtest(name, *options, "--store=s", "--timezone=Europe/Amsterdam")
    assert (totals, reasons) == (approx({"s": wanted}, rel=1e-9), {})


def test_a_utility_download_that_names_a_skipped_hour(backtest):
    name = "exports/green_button.csv"
    use = {(row[1], row[2]): float(row[4]) for row in rows(name) if row[:1] == ["Electric usage"]}
    del use["2024-03-10", "02:00"]
    options = ["--store=s", "--unit=kWh", "--timezone=America/Los_Angeles"]
    totals, reasons = backtest(name, *options, "--time-column=DATE,START TIME")
    assert totals == approx({"s": sum(use.values())}, rel=1e-9)
    assert reasons == {"nonexistent_local_time": 1}


def test_power_logged_on_change(backtest):
    name = "exports/home_assistant_history.csv"
    samples = [(datetime.fromisoformat(row[2]), float(row[1])) for row in rows(name)]
    wanted = sum(w * ((b - a) / timedelta(hours=1)) for (a, w), (b, _) in pairwise(samples))
    wanted += samples[-1][1] * 5 / 60  # The last sample stands for one cadence.
    totals, reasons = backtest(name, "--kind=rate", "--unit=W")
    assert (list(totals.values()), reasons) == (approx([wanted], rel=1e-6), {})


def test_a_register_off_the_grid_with_gaps_of_days(backtest):
    name = "exports/daiad_long_register.csv"
    first, *_, last = rows(name, ";")
    options = ["--value-column=meter reading", "--kind=register", "--timezone=Europe/Madrid"]
    totals, reasons = backtest(name, *options)
    assert (list(totals.values()), reasons) == (approx([float(last[2]) - float(first[2])]), {})


def test_a_column_of_flows_for_each_meter(backtest):
    name = "exports/battledim_wide_decimal_comma.csv"
    _, *columns = zip(*rows(name, ";"), strict=True)
    wanted = [sum(map(number, column)) * 5 / 60 for column in columns]
    totals, reasons = backtest(name, "--kind=rate", "--unit=m3/h")
    assert [totals[store] for store in ("p227", "p235", "PUMP_1")] == approx(wanted, rel=1e-9)
    assert reasons == {}
