"""Whole commands, each in a process of its own."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
import polars as pl

from benchmarks.speed.baselines import hand_written_rate

_COMMAND = (sys.executable, "-m", "stream_ad")
_YEAR = 365
_END = date(2026, 1, 1)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run(*arguments: object) -> Cost:
    began = time.monotonic()
    child = subprocess.Popen([*_COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    # Not ru_maxrss, which starts from the peak of the parent.
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        peak = max(peak, memory(child.pid, "VmHWM"))
        time.sleep(0.01)
    _, status, usage = ended
    if status:
        sys.exit(f"stream-ad {arguments[0]} failed.")
    return Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, peak / 1e6)


def memory(pid: int, field: str) -> int:
    """In bytes, or 0 once the process has ended."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def backfill(folder: Path, stores: int) -> Iterator[str]:
    baseline = hand_written_rate()
    yield f"Hand-written pipeline: {baseline:,.0f} readings per CPU second"
    for name, (readings, cost) in _both(folder, stores, _YEAR).items():
        rate = readings / cost.cpu_seconds
        yield (
            f"{name} of {stores} stores over a year: {readings:,} readings, {_told(cost)}, "
            f"{rate:,.0f} per CPU second, {rate / baseline:.1f} times the pipeline"
        )
    yield f"Its database: {(folder / 'fleet.db').stat().st_size / 1e6:,.0f} MB"


def scaling(folder: Path, stores: int) -> Iterator[str]:
    for count, days in ((stores, _YEAR), (10 * stores, _YEAR), (stores, 10 * _YEAR)):
        for name, (_, cost) in _both(folder, count, days).items():
            yield f"{name} of {count} stores over {days} days: {_told(cost)}"


def start_up(folder: Path) -> Iterator[str]:
    yield f"--help: {sorted(run('--help').seconds for _ in range(5))[2]:.2f} s, the median of 5"
    for state in ("first", "second"):
        yield f"demo to a console with questions, {state} time: {_demo(folder):.1f} s"


def _both(folder: Path, stores: int, days: int) -> dict[str, tuple[int, Cost]]:
    file, database = folder / "fleet.parquet", folder / "fleet.db"
    # It must end in the past, as an import refuses readings from the future.
    costs, start = {}, _END - timedelta(days)
    for size in ((2, 30), (stores, days)):  # The first round leaves the compiled code on disk.
        database.unlink(missing_ok=True)
        run("simulate", file, "--stores", size[0], "--days", size[1], "--start", start)
        costs["backtest"] = run("backtest", file, "--out", folder / "out")
        costs["import"] = run("import", file, "--set", f"database.url=sqlite:///{database}")
    readings = pl.scan_parquet(file).select(pl.len()).collect().item()
    return {name: (readings, cost) for name, cost in costs.items()}


def _told(cost: Cost) -> str:
    return f"{cost.seconds:.0f} s, {cost.cpu_seconds:.1f} CPU s, {cost.peak_megabytes:,.0f} MB"


def _demo(folder: Path) -> float:
    """With a cache of compiled code that is empty the first time, as after an install."""
    log, environment = folder / "demo.log", os.environ | {"NUMBA_CACHE_DIR": str(folder / "code")}
    began, command = time.monotonic(), [*_COMMAND, "demo", "--set", "http.port=0"]
    with log.open("w") as output:
        child = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        while child.poll() is None:
            if url := re.search(r"http://127\.0\.0\.1:\d+", log.read_text()):
                with suppress(httpx.TransportError):
                    reply = httpx.get(f"{url[0]}/api/v1/questions", trust_env=False)
                    if reply.json().get("items"):
                        return time.monotonic() - began
            time.sleep(0.1)
        sys.exit(log.read_text())
    finally:
        child.terminate()
        child.wait()
