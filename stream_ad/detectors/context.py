"""Turns one meter's windows into hours that are set against its baseline."""

import numpy as np

from stream_ad.arrays import Arrays, Table, conform
from stream_ad.config import MeterSpec, Unit
from stream_ad.detectors import evidence, rules
from stream_ad.detectors.hour import blank_hours
from stream_ad.detectors.judge import STATE, Site, judge
from stream_ad.windows.calendar import Calendar
from stream_ad.windows.features import hour_features
from stream_ad.windows.hours import SLOTS

_LEAST_COVERAGE = 0.5


class Context:
    """Every detector's hours get this, because incidents and their reasons need it."""

    def __init__(self, meter: int, spec: MeterSpec, state: Arrays) -> None:
        self._meter = meter
        litres = Unit.parse(spec.unit).litres
        watched = litres is not None and spec.idles is not False
        self._site = Site(
            closed=Calendar(spec).closed_weekdays,
            closure=evidence.ODD_CLOSURE if spec.country else evidence.CLOSURE,
            is_water=litres is not None,
            drip=rules.DRIP / litres if litres and watched else 0.0,
            network=rules.NETWORK / litres if litres and not spec.idles else np.inf,
        )
        self._load(state)

    def dump(self) -> Arrays:
        return dict(zip(STATE, self._state, strict=True))

    def unjudged(self, windows: Table, calendar: Calendar) -> Table:
        """The hours with their totals and features alone."""
        hours = blank_hours(len(windows))
        hours["meter"] = self._meter
        for name in ("start", "closed_at", "total", "coverage", "estimated"):
            hours[name] = windows[name]
        local = calendar.describe(windows["start"])
        for name in ("clock", "weekday", "day_kind"):
            hours[name] = local[name]
        hours["features"] = hour_features(windows["slots"], local["weekday"])
        hours["features"][windows["coverage"] < _LEAST_COVERAGE] = np.nan
        return hours

    def describe(self, windows: Table, calendar: Calendar, *, learn: bool) -> Table:
        """Without `learn`, the hours are old ones, and are judged apart from today's runs."""
        hours, state = self.unjudged(windows, calendar), self._state
        if not learn:
            kept = self.dump()
            state = tuple(
                kept[name].copy() if name in ("baseline", "calibration") else np.zeros(1, dtype)
                for name, dtype in STATE.items()
            )
        judge(state, self._site, hours, windows["slots"].copy(), windows["tick"].copy())
        return hours

    def start_over(self, hours: Table) -> None:
        """Know nothing but these hours. If they never go idle, then that is normal too."""
        self._load({})
        site = self._site._replace(drip=0.0)
        slots = np.full((len(hours), SLOTS), np.nan)
        judge(self._state, site, hours.copy(), slots, np.zeros(len(hours)))
        self.dump()["rules"]["excused"] = True

    def _load(self, state: Arrays) -> None:
        self._state = tuple(
            conform(state.get(name, np.zeros(1, dtype)), dtype) for name, dtype in STATE.items()
        )
