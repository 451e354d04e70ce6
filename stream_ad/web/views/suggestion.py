"""Offers a new normal where a meter's daily use took a lasting step."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection

from stream_ad.arrays import Floats
from stream_ad.config import Unit
from stream_ad.detectors.drift import LASTING_DAYS, Step, suggest_new_normal
from stream_ad.readings.batch import DAY, HOUR, MeterKey
from stream_ad.storage import labels, listings, meters, overview
from stream_ad.storage.tables import incidents
from stream_ad.web import items
from stream_ad.web.views.figures import amount, number
from stream_ad.web.views.history import local_days
from stream_ad.wording import day

_LOOK_BACK = 365 * DAY
_FEWEST_HOURS = 22  # For a day's total to count. The spring clock change leaves 23.
_NOT_CONSUMPTION = ("stuck_meter", "unit_change")
_FLOOR_SHARE = 0.5  # A leak raises the quietest hour as much as any other, and trade hardly.
_ORDINAL_OF_1970 = 719_163


class Suggestion(BaseModel):
    since: items.Time
    """A local midnight, to pass on when declaring the new normal."""
    daily_before: items.Single
    daily_after: items.Single
    unit: str
    looks_like_leak: bool
    advice: str


def suggestion_for(connection: Connection, key: MeterKey) -> Suggestion | None:
    """Looks only at the days since the last new normal, so that none is offered twice."""
    stored = meters.require(connection, key)
    declared = (new_normal.since for new_normal in labels.new_normals(connection, key))
    since = max([stored.newest - _LOOK_BACK, *declared])
    rows = overview.hour_figures(connection, key, int(since), int(stored.newest) + 1)
    start, total, coverage, _ = np.array(list(map(tuple, rows)), float).reshape(-1, 4).T
    known = np.isfinite(total) & (coverage > 0)
    faults = listings.INCIDENTS.matching(meter_id=key.id)
    for fault in faults.where(incidents.c.kind.in_(_NOT_CONSUMPTION)).all(connection):
        known &= (start + HOUR <= fault["start"]) | (start >= (fault["end"] or np.inf))

    zone, unit = ZoneInfo(stored.spec.timezone), Unit.parse(stored.spec.unit)
    days, index = np.unique(local_days(start[known], zone), return_inverse=True)
    is_whole = np.bincount(index, coverage[known], len(days)) >= _FEWEST_HOURS
    totals = np.where(is_whole, np.bincount(index, total[known], len(days)), np.nan)
    step = suggest_new_normal((days - _ORDINAL_OF_1970).astype("datetime64[D]"), totals)
    if step is None:
        return None

    quietest = np.full(len(days), np.inf)
    np.minimum.at(quietest, index, total[known])
    is_leak = _is_round_the_clock(step, days[is_whole], quietest[is_whole])
    return Suggestion(
        since=datetime.combine(step.since, time(), zone).astimezone(ZoneInfo("UTC")),
        daily_before=step.before,
        daily_after=step.after,
        unit=unit.amount,
        looks_like_leak=is_leak,
        advice=_advice(step, unit, is_leak),
    )


def _is_round_the_clock(step: Step, days: Floats, quietest: Floats) -> bool:
    side = (days - step.since.toordinal()) // LASTING_DAYS
    floor_rise = float(np.median(quietest[side == 0]) - np.median(quietest[side == -1]))
    return 24 * floor_rise > _FLOOR_SHARE * (step.after - step.before) > 0


def _advice(step: Step, unit: Unit, is_leak: bool) -> str:
    fact = (
        f"Since {day(step.since)} this meter has counted about {amount(step.after, unit.amount)} "
        f"a day, against {number(step.before)} before."
    )
    if is_leak:
        culprit = "a leak" if unit.litres else "equipment left on"
        return (
            f"{fact} The rise is there day and night, as with {culprit}. "
            "Have the site inspected before you accept it."
        )
    return f"{fact} Accept it if the store knows why, such as a refit or other opening hours."
