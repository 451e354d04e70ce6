"""Runs files through the monitor, and writes down what it would have said."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from stream_ad.config import Register, Settings, SiteSettings
from stream_ad.errors import FileError
from stream_ad.evaluation import frames, quality
from stream_ad.evaluation.replay import Analyst, replay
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
    register = load_register(settings, overrides)
    monitor = Monitor(settings, register)
    with (
        open_readings([Path(file) for file in files], options, register) as source,
        staged_folder(Path(out)) as folder,
        tempfile.TemporaryDirectory(dir=folder) as scratch,
    ):
        anomalous = _anomalous_hours(source, register) if options.truth else None
        analyst = None
        if anomalous is not None:
            analyst = Analyst(anomalous, wrong_share=wrong_answers, seed=settings.seed)
        sheet = frames.HourSheet(Path(scratch), source.keys)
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

        hours = sheet.close().sort("store", "meter", "hour").collect()
        rejected = pl.concat([source.rejected, source.locate(refused)])
        rejected = rejected.sort("source", "line", maintain_order=True)
        if hours.is_empty():
            reasons = ", ".join(f"{n} {why}" for why, n in _counts(rejected, "reason").items())
            raise FileError(
                f"No consumption follows from these readings. Set aside: {reasons or 0}."
            )
        incidents = frames.incident_frame(monitor.incidents.values())
        questions = frames.question_frame(monitor.questions.values())

        summary: dict[str, Any] = {
            "detector": settings.detector.name,
            "strategy": settings.labels.strategy,
            "seed": settings.seed,
            "stores": len({key.store for key in source.keys}),
            "meters": len(source.keys),
            "readings": source.count + len(source.rejected),
            "rejected": len(rejected),
            "rejected_by_reason": _counts(rejected, "reason"),
            "hours": len(hours),
            "hours_scored": hours["score"].count(),
            "incidents": len(incidents),
            "incidents_by_kind": _counts(incidents, "kind"),
            "questions": len(questions),
            "answers": _counts(questions, "verdict"),
        }
        if anomalous is not None:
            judged = quality.judged(hours.lazy(), anomalous)
            summary["quality"] = quality.score_quality(judged)
            summary["quality"] |= quality.incident_quality(judged, incidents)

        for name, frame, columns, times in (
            ("hours", hours, frames.HOURS, ["hour"]),
            ("incidents", incidents, incidents.columns, ["start", "end", "detected_at"]),
            ("questions", questions, questions.columns, ["hour", "asked_at"]),
        ):
            parts = (part.with_columns(frames.as_time(*times)) for part in frame.iter_slices(10**5))
            write_csv(folder / f"{name}.csv", parts, columns)
        write_csv(folder / "rejected.csv", [rejected], rejected.columns)
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _anomalous_hours(source: ReadingFiles, register: Register) -> pl.DataFrame:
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


def _counts(frame: pl.DataFrame, column: str) -> dict[str, int]:
    return dict(frame[column].drop_nulls().value_counts().sort(column).rows())
