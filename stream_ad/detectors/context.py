"""Sets each closed hour against its meter's baseline."""

import numpy as np

from stream_ad.arrays import Arrays, Bools, Table, compiled, conform
from stream_ad.config import MeterSpec
from stream_ad.detectors.baseline import BASELINE, learn, ring_of, usual
from stream_ad.detectors.hour import ABOVE, blank_hours
from stream_ad.windows.calendar import Calendar
from stream_ad.windows.features import hour_features

_LEAST_COVERAGE = 0.5


class Context:
    def __init__(self, meter: int, spec: MeterSpec, state: Arrays) -> None:
        self._meter = meter
        self._closed = Calendar(spec).closed_weekdays
        self._baseline = conform(state.get("baseline", np.zeros(1, BASELINE)), BASELINE)

    def dump(self) -> Arrays:
        return {"baseline": self._baseline}

    def unjudged(self, windows: Table, calendar: Calendar) -> Table:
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
        hours = self.unjudged(windows, calendar)
        _describe(self._baseline, hours, self._closed, learn)
        return hours

    def start_over(self, hours: Table) -> None:
        self._baseline = np.zeros(1, BASELINE)
        _describe(self._baseline, hours.copy(), self._closed, True)


@compiled
def _describe(baselines: Table, hours: Table, closed: Bools, learning: bool) -> None:
    baseline = baselines[0]
    scratch = np.empty((2, 64))
    for hour in hours:
        level, low = hour.features[5], 12 * hour.features[3]
        if np.isnan(level):
            continue
        day = ring_of(hour.weekday, hour.day_kind)
        if baseline.learned >= 7 * 24:
            u = usual(baseline, hour.clock, day, closed, scratch)
            hour.expected, hour.usual_low, hour.usual_high = u.level, u.below, u.above
            if u.samples:
                z = (level - u.level) / (u.spread + baseline.small + 1e-9)
                hour.context[0] = np.log1p(max(z, 0))
                hour.context[1] = np.log1p(max(-z, 0))
                hour.prior = z * z / (z * z + 400)
                hour.state = ABOVE if z > 0 else 0
        if learning:
            learn(baseline, hour.clock, day, level, low, 0.0)
