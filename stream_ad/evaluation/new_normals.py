"""Looks for a lasting step at each meter, and words it so that a leak is not waved through."""

from datetime import timedelta
from typing import Any, NamedTuple

import polars as pl

from stream_ad.config import Unit
from stream_ad.detectors.drift import LASTING_DAYS, Step, suggest_new_normal
from stream_ad.evaluation.frames import local_time
from stream_ad.evaluation.outcome import Outcome
from stream_ad.readings.batch import HOUR
from stream_ad.wording import day, number

_FEWEST_HOURS = 22  # Known hours for a day's total to count. The spring clock change leaves 23.
_UNTRUSTED = ("stuck_meter", "unit_change")  # Their totals are not consumption.
# A leak adds the same to every hour, and trade adds little to the quietest. This share parts them.
_LEAK_SHARE = 0.5


class _Floor(NamedTuple):
    """Use in a typical day's quietest hour, on each side of a step."""

    before: float
    after: float


def new_normals(outcome: Outcome) -> list[dict[str, Any]]:
    """At most one suggestion a meter, those that look like a leak first."""
    faults = outcome.incidents.filter(pl.col("kind").is_in(_UNTRUSTED))
    faults_of = faults.partition_by("store", "meter", as_dict=True)
    found = []
    for key, hours in outcome.hours.items():
        spec = outcome.register.spec(*key)
        days = _days(hours, faults_of.get(key, faults.clear()), spec.timezone)
        if step := suggest_new_normal(days["day"].to_numpy(), days["total"].to_numpy()):
            unit, floor = Unit.parse(spec.unit), _floor(days, step)
            found.append(
                {
                    "store": key[0],
                    "meter": key[1],
                    "since": step.since.isoformat(),
                    "daily_before": round(step.before, 6),
                    "daily_after": round(step.after, 6),
                    "unit": unit.amount,
                    "change": None if step.change is None else round(step.change, 4),
                    "looks_like_leak": _is_round_the_clock(step, floor),
                    "advice": _advice(step, floor, unit),
                }
            )
    return sorted(found, key=lambda row: (not row["looks_like_leak"], -abs(row["change"] or 1)))


def _days(hours: pl.DataFrame, faults: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """`day, total, quietest` of the local days that are known well enough."""
    hour, known = pl.col("hour"), pl.col("coverage") + pl.col("estimated")
    outside = [
        (hour + HOUR <= start) | (hour >= (end or float("inf")))
        for start, end in faults.select("start", "end").rows()
    ]
    return (
        hours.lazy()
        .filter(known > 0, *outside)
        .group_by(day=local_time("hour", timezone).dt.date(), maintain_order=True)
        .agg(pl.sum("total"), known=known.sum(), quietest=(pl.col("total") / known).min())
        .filter(pl.col("known") >= _FEWEST_HOURS)
        .collect()
    )


def _floor(days: pl.DataFrame, step: Step) -> _Floor:
    span = timedelta(days=LASTING_DAYS)
    sides = (
        days.filter(pl.col("day").is_between(first, first + span, "left"))
        for first in (step.since - span, step.since)
    )
    return _Floor(*(side.select(pl.median("quietest")).item() for side in sides))


def _is_round_the_clock(step: Step, floor: _Floor) -> bool:
    return 24 * (floor.after - floor.before) > _LEAK_SHARE * (step.after - step.before) > 0


def _advice(step: Step, floor: _Floor, unit: Unit) -> str:
    rose = step.after > step.before
    culprit = "a leak" if unit.litres else "equipment left running"
    fact = (
        f"Daily use {'rose' if rose else 'fell'} from {number(step.before)} to "
        f"{number(step.after)} {unit.amount} around {day(step.since)}, and has not gone back."
    )
    if _is_round_the_clock(step, floor):
        return (
            f"{fact} Even the quietest hour rose, from {number(floor.before)} to "
            f"{number(floor.after)} {unit.hourly}, which is how {culprit} looks. "
            "Do not accept this as normal until the site has been inspected."
        )
    if rose:
        return (
            f"{fact} This could be {culprit}. Accept it as the new normal only if the store "
            "confirms a cause, such as a refit or longer opening hours."
        )
    return (
        f"{fact} This could be a meter that reads too little. Accept it as the new normal only "
        "if the store confirms a cause, such as a repair or shorter opening hours."
    )
