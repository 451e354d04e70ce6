"""What is usual at a meter: the last weeks' ordinary hours, for each domain and weekday.

The samples are rings that only ordinary hours enter. So a fault that is kept out of them cannot
become usual however long it lasts, and the state has the same size for every meter.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Bools, Floats, Record, compiled
from stream_ad.windows.calendar import HOLIDAY
from stream_ad.windows.features import SUNDAY

WEEKS = 8
_DAYS = 8  # The weekdays, and holidays.
_HOLIDAYS = 7
_ALIKE = 1.6  # Weekdays whose medians are within this factor share their samples.
_FLOOR_WEEKS = 4

BASELINE = np.dtype(
    [
        ("levels", "f4", (24, _DAYS, WEEKS)),  # [clock, day, week]: the hour's use ...
        ("lows", "f4", (24, _DAYS, WEEKS)),  # ... and its lowest flow, per hour.
        ("counts", "u4", (24, _DAYS)),
        ("medians", "f4", (24, _DAYS)),
        ("mean", "f8"),
        ("small", "f8"),  # A difference in an hour's use that is not worth noticing.
        ("raised_level", "f8"),  # Above this, the meter is not at rest.
        ("raised_low", "f8"),
        ("rest", "f8"),
        ("highest", "f8"),
        ("learned", "i8"),
    ],
    align=True,
)


class Usual(NamedTuple):
    level: float
    below: float
    """The 5th percentile of the level on days like this one."""
    above: float
    spread: float
    low: float
    low_spread: float
    raised: float
    """The share of such days on which the level was raised ..."""
    low_raised: float
    """... and on which even the lowest flow was."""
    samples: int


@compiled
def ring_of(weekday: int, day_kind: int) -> int:
    return _HOLIDAYS if day_kind == HOLIDAY else weekday


@compiled
def usual(baseline: Record, clock: int, day: int, closed: Bools, scratch: Floats) -> Usual:
    """`closed` marks the weekdays on which the store is shut. `scratch` is [2, 64] to work in."""
    medians, counts = baseline.medians[clock], baseline.counts[clock]
    own, on_holiday = day, day == _HOLIDAYS
    if on_holiday and counts[day] < 3:
        own = SUNDAY if closed[SUNDAY] or not closed.any() else int(closed.argmax())
        # With no closed day to go by, a closed store is taken to be at rest.
    centre = medians[own] if counts[own] else np.nan
    size = raised = low_raised = 0
    for other in range(_DAYS):
        ratio = (medians[other] + 2 * baseline.small) / (centre + 2 * baseline.small)
        if other == day or not (ratio < 1 / _ALIKE or ratio > _ALIKE):
            for week in range(min(counts[other], WEEKS)):
                level, low = baseline.levels[clock, other, week], baseline.lows[clock, other, week]
                _insert(scratch[0], size, level)
                _insert(scratch[1], size, low)
                raised += level > baseline.raised_level
                low_raised += low > baseline.raised_low
                size += 1
    if size == 0:
        return Usual(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, 1.0, 1.0, 0)
    levels, lows = scratch[0, :size], scratch[1, :size]
    shared = quantile(levels, 0.5)
    trust = min(counts[own], WEEKS) / (min(counts[own], WEEKS) + 2.0)
    level = trust * centre + (1 - trust) * shared if counts[own] else shared
    below = quantile(levels, 0.05)
    if on_holiday and not closed.any():
        below = min(below, baseline.rest)
    return Usual(
        level,
        below,
        quantile(levels, 0.95),
        (quantile(levels, 0.85) - quantile(levels, 0.15)) / 2,
        quantile(lows, 0.5),
        (quantile(lows, 0.85) - quantile(lows, 0.15)) / 2,
        (raised + 1) / (size + 1),
        (low_raised + 1) / (size + 1),
        size,
    )


@compiled
def learn(baseline: Record, clock: int, day: int, level: float, low: float, tick: float) -> None:
    count = baseline.counts[clock, day]
    baseline.levels[clock, day, count % WEEKS] = level
    baseline.lows[clock, day, count % WEEKS] = low
    baseline.counts[clock, day] = count + 1
    baseline.medians[clock, day] = np.median(baseline.levels[clock, day, : min(count + 1, WEEKS)])
    baseline.learned += 1
    if baseline.learned % 24 == 0:
        _summarise(baseline)


@compiled
def _summarise(baseline: Record) -> None:
    """Refresh the figures of the meter as a whole, from its newest samples."""
    recent = np.empty((2, 24 * 7 * _FLOOR_WEEKS))
    size = 0
    for clock in range(24):
        for day in range(7):
            count = int(baseline.counts[clock, day])
            for week in range(max(count - _FLOOR_WEEKS, 0), count):
                recent[0, size] = baseline.levels[clock, day, week % WEEKS]
                recent[1, size] = baseline.lows[clock, day, week % WEEKS]
                size += 1
    if size == 0:
        return
    levels, lows = np.sort(recent[0, :size]), np.sort(recent[1, :size])
    baseline.mean = levels.mean()
    baseline.small = 0.05 * baseline.mean
    baseline.rest = quantile(levels, 0.15)
    baseline.highest = quantile(levels, 0.995)
    baseline.raised_level = 3 * baseline.rest - quantile(levels, 0.02) + baseline.small
    baseline.raised_low = 3 * quantile(lows, 0.15) - quantile(lows, 0.02) + baseline.small


@compiled
def quantile(ascending: Floats, share: float) -> float:
    position = share * (len(ascending) - 1)
    below = int(position)
    above = min(below + 1, len(ascending) - 1)
    return float(ascending[below] + (position - below) * (ascending[above] - ascending[below]))


@compiled
def _insert(ascending: Floats, size: int, value: float) -> None:
    while size and ascending[size - 1] > value:
        ascending[size] = ascending[size - 1]
        size -= 1
    ascending[size] = value
