"""Runs files through the monitor, and writes down what it would have said."""

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from stream_ad.config import Register, Settings, SiteSettings
from stream_ad.errors import FileError
from stream_ad.evaluation import frames
from stream_ad.evaluation.outcome import Outcome
from stream_ad.evaluation.replay import Analyst, replay
from stream_ad.evaluation.report import render_report
from stream_ad.evaluation.sheet import HourSheet
from stream_ad.evaluation.summary import counts, summarise
from stream_ad.evaluation.wrong_clocks import clock_incidents, with_clock_incidents
from stream_ad.files import (
    FileOptions,
    ReadingFiles,
    load_register,
    open_readings,
    staged_folder,
    write_csv,
)
from stream_ad.monitor.monitor import Monitor
from stream_ad.readings.batch import HOUR, MINUTE, Rejection
from stream_ad.windows.calendar import Calendar


def backtest(
    files: Sequence[str | Path],
    out: str | Path,
    *,
    settings: Settings | None = None,
    options: FileOptions | None = None,
    overrides: SiteSettings | None = None,
    ask: bool | None = None,
    wrong_answers: float = 0.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Write the result files into the folder `out`, and return the contents of summary.json.

    `overrides` apply to every meter, over the store register. Questions are asked if `ask` says
    so, and by default if `options.truth` names a column to answer them from. `wrong_answers` is
    the share of those answers that the simulated analyst gets wrong.
    """
    settings, options = settings or Settings(), options or FileOptions()
    paths = [Path(file) for file in files]
    register = load_register(settings, overrides)
    monitor = Monitor(settings, register)
    with (
        open_readings(paths, options, register) as source,
        staged_folder(Path(out)) as folder,
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        closing(HourSheet(Path(scratch), source.keys, source.last - source.first)) as sheet,
    ):
        anomalous = anomalous_hours(source, register) if options.truth else None
        analyst = None
        if anomalous is not None:
            analyst = Analyst(anomalous, wrong_share=wrong_answers, seed=settings.seed)
        refused: list[Rejection] = []
        for results in replay(
            monitor,
            source,
            timezone=settings.labels.timezone,
            asks=settings.labels.per_day > 0 and (bool(analyst) if ask is None else ask),
            analyst=analyst,
            progress=progress,
        ):
            sheet.add(results)
            refused += results.rejections

        sheet.finish()
        rejected = pl.concat([source.rejected, source.locate(refused)])
        rejected = rejected.sort("source", "line", maintain_order=True)
        if not sheet:
            reasons = ", ".join(f"{n} {why}" for why, n in counts(rejected, "reason").items())
            raise FileError(
                f"No consumption follows from these readings. Set aside: {reasons or 0}."
            )
        clocks = clock_incidents(paths, options, register, source)
        incidents = frames.incident_frame(with_clock_incidents(monitor.incidents.values(), clocks))
        questions = frames.question_frame(monitor.questions.values())
        outcome = Outcome(sheet, incidents, questions, rejected, anomalous, register)
        summary = summarise(outcome, source, settings)

        _write_tables(folder, outcome, sheet.parts())
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        page = render_report(outcome, summary, [path.name for path in paths])
        # A file's name may hold bytes that are not text.
        (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
    return summary


def _write_tables(folder: Path, outcome: Outcome, hours: Iterable[pl.DataFrame]) -> None:
    incidents, questions = [outcome.incidents], [outcome.questions]
    for name, parts, columns, times in (
        ("hours", hours, frames.HOURS, ["hour"]),
        ("incidents", incidents, frames.INCIDENTS.names(), ["start", "end", "detected_at"]),
        ("questions", questions, frames.QUESTIONS.names(), ["hour", "asked_at"]),
    ):
        timed = (part.with_columns(frames.as_time(*times)) for part in parts)
        write_csv(folder / f"{name}.csv", timed, columns)
    write_csv(folder / "rejected.csv", [outcome.rejected], outcome.rejected.columns)


def anomalous_hours(source: ReadingFiles, register: Register) -> pl.DataFrame:
    """`store, meter, hour` of each hour with an anomalous reading."""
    parts = [pl.DataFrame(schema={"store": pl.String, "meter": pl.String, "hour": pl.Int64})]
    for (store, meter), marked in source.truth().group_by("store", "meter"):
        spec = register.spec(store, meter)
        # Half a minute into the reading's interval, whichever end the stamp marks.
        looks_back = spec.stamps == "end" or spec.kind == "register"
        inside = pl.col("time") + (-MINUTE if looks_back else MINUTE) / 2
        phase = Calendar(spec).hour_start(marked["time"][0]) % HOUR
        hour = ((inside - phase) // HOUR * HOUR + phase).cast(pl.Int64)
        parts.append(marked.select("store", "meter", hour=hour).unique())
    return pl.concat(parts)
