"""What is usual at a meter: the last weeks' ordinary hours, for each domain and weekday.

The samples are rings that only ordinary hours enter. So a fault that is kept out of them cannot
become usual however long it lasts, and the state has the same size for every meter.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Bools, Floats, Record, compiled, subroutine
from stream_ad.windows.calendar import HOLIDAY
from stream_ad.windows.features import SUNDAY

WEEKS = 8
_HOLIDAYS = 7  # Their ring comes after those of the weekdays.
_DAYS = 8
SAMPLES = 2 * _DAYS * WEEKS  # Of a domain and, on some holidays, of the night too.
_ALIKE = 1.5  # Days whose use is within this factor share their samples.
_RECENT_WEEKS = 4
_REFRESH = 48  # Hours between summaries of the meter as a whole.

BASELINE = np.dtype(
    [
        ("levels", "f4", (24, _DAYS, WEEKS)),  # [clock, day, week]: the hour's use ...
        ("lows", "f4", (24, _DAYS, WEEKS)),  # ... its lowest flow, per hour ...
        ("repeats", "u1", (24, _DAYS)),  # ... and, a bit a week, whether nothing changed in it.
        ("counts", "u4", (24, _DAYS)),
        ("typical", "f4", (24, _DAYS)),  # Each ring's mean, without its extremes.
        ("learned", "i8"),
        # The meter as a whole:
        ("mean", "f8"),
        ("small", "f8"),  # A difference in an hour's use that is not worth noticing.
        ("lowest", "f8"),
        ("rest", "f8"),  # The level when nothing is going on ...
        ("rest_top", "f8"),  # ... and the most that still counts as such.
        ("low_top", "f8"),
        ("busy", "f8"),
        ("highest", "f8"),
        ("lump", "f8"),  # What may be used before it shows: a tank's refill, or a coarse tick.
        ("active", "f8"),  # The share of hours with any use.
        ("rest_repeats", "f8"),  # The share of quiet hours in which nothing changes.
    ],
    align=True,
)


class Usual(NamedTuple):
    """What a domain does on days like this one."""

    levels: Floats
    """Ascending. Empty if the domain has not been seen yet."""
    lows: Floats
    level: float
    repeats: int


@subroutine
def ring_of(weekday: int, day_kind: int) -> int:
    return _HOLIDAYS if day_kind == HOLIDAY else weekday


@compiled
def usual(baseline: Record, clock: int, day: int, closed: Bools, scratch: Floats) -> Usual:
    """`closed` marks the weekdays on which the store is shut. `scratch` is [4, SAMPLES]."""
    counts, model = baseline.counts[clock], day
    if day == _HOLIDAYS:
        model = SUNDAY
        for weekday in range(7):
            if closed[weekday] and not closed[model]:
                model = weekday
    own = _likeness(baseline, clock, model)
    alike = _ALIKE * (1 + 1 / max(counts[model], 1) ** 2)  # One sample may be off by chance.
    size = repeats = 0
    ratios = 0.0
    for other in range(_DAYS):
        ratio = _likeness(baseline, clock, other) / own
        if other in (day, model) or counts[model] == 0 or 1 / alike <= ratio <= alike:
            for week in range(min(counts[other], WEEKS)):
                scratch[2, size] = baseline.levels[clock, other, week]
                scratch[3, size] = baseline.lows[clock, other, week]
                repeats += baseline.repeats[clock, other] >> week & 1
                size, ratios = size + 1, ratios + ratio
    scale = size / ratios if baseline.lump and size and counts[model] else 1.0
    levels = scratch[0, :size]
    sort_into(levels, scratch[2])
    weeks = 0 if baseline.lump else min(counts[model], WEEKS)
    shared = trimmed_mean(levels, 0.0 if baseline.lump else 0.2)
    level = shared + (baseline.typical[clock, model] - shared) * weeks / (weeks + 4)
    if day == _HOLIDAYS and not closed[model] and size:
        # A store that trades every day may or may not close, and only its nights show it closed.
        night = _quietest_clock(baseline)
        for other in range(7):
            for week in range(min(baseline.counts[night, other], WEEKS)):
                scratch[2, size] = baseline.levels[night, other, week]
                scratch[3, size] = baseline.lows[night, other, week]
                repeats += baseline.repeats[night, other] >> week & 1
                size += 1
        sort_into(scratch[0, :size], scratch[2])
    sort_into(scratch[1, :size], scratch[3])
    return Usual(scratch[0, :size], scratch[1, :size], level * scale, repeats)


@subroutine
def _quietest_clock(baseline: Record) -> int:
    quietest, least = 0, np.inf
    for clock in range(24):
        total = 0.0
        for day in range(7):
            total += baseline.typical[clock, day]
        if total < least:
            quietest, least = clock, total
    return quietest


@compiled
def learn(baseline: Record, clock: int, day: int, level: float, low: float, repeat: bool) -> None:
    count = baseline.counts[clock, day]
    week = count % WEEKS
    baseline.levels[clock, day, week], baseline.lows[clock, day, week] = level, low
    baseline.repeats[clock, day] = baseline.repeats[clock, day] & ~(1 << week) | repeat << week
    baseline.counts[clock, day] = count + 1
    ring = np.empty(min(count + 1, WEEKS), np.float32)
    sort_into(ring, baseline.levels[clock, day])
    baseline.typical[clock, day] = trimmed_mean(ring, 0.0 if baseline.lump else 0.25)
    baseline.learned += 1
    if baseline.learned % _REFRESH == 0:
        _summarise(baseline)


@compiled
def lower(baseline: Record, rest: float) -> None:
    """Shift every sample down, so that the meter's base flow becomes `rest`."""
    for clock in range(24):
        for day in range(_DAYS):
            typical = baseline.typical[clock]
            levels, lows = baseline.levels[clock, day], baseline.lows[clock, day]
            if rest == 0 and typical[day] <= baseline.rest_top:
                baseline.repeats[clock, day] = (1 << WEEKS) - 1
            typical[day] = _without_base(baseline, typical[day]) + rest
            for week in range(WEEKS):
                levels[week] = _without_base(baseline, levels[week]) + rest
                lows[week] = _without_base(baseline, lows[week])
    _summarise(baseline)


@subroutine
def _without_base(baseline: Record, flow: float) -> float:
    return float(flow - baseline.rest) if flow > baseline.rest_top else 0.0


@subroutine
def _likeness(baseline: Record, clock: int, day: int) -> float:
    """What to compare days by: this hour, or at a lumpy meter, where one says too little, all."""
    first, count = (0, 24) if baseline.lump else (clock, 1)
    total = 0.0
    for hour in range(first, first + count):
        total += baseline.typical[hour, day]
    return float(total / count + (8 if baseline.lump else 3) * baseline.small + 1e-12)


@compiled
def _summarise(baseline: Record) -> None:
    found = np.empty((3, 24 * 7 * _RECENT_WEEKS), np.float32)  # Levels, lows and typical levels.
    size = cells = active = busy = busy_zeros = quiet = quiet_repeats = 0
    total = 0.0
    for clock in range(24):
        for day in range(7):
            count = int(baseline.counts[clock, day])
            if count == 0:
                continue
            found[2, cells] = baseline.typical[clock, day]
            cells += 1
            around = 0.0
            for offset in (23, 0, 1):
                around += baseline.typical[(clock + offset) % 24, day] / 3
            for number in range(max(count - _RECENT_WEEKS, 0), count):
                week = number % WEEKS
                level = baseline.levels[clock, day, week]
                found[0, size], found[1, size] = level, baseline.lows[clock, day, week]
                size, total, active = size + 1, total + level, active + (level > 0)
                if around > baseline.mean:
                    busy, busy_zeros = busy + 1, busy_zeros + (level == 0)
                elif baseline.typical[clock, day] <= baseline.rest_top:
                    quiet += 1
                    quiet_repeats += baseline.repeats[clock, day] >> week & 1
    if size == 0:
        return
    ordered = np.empty_like(found)
    levels, lows, typical = ordered[0, :size], ordered[1, :size], ordered[2, :cells]
    sort_into(levels, found[0])
    sort_into(lows, found[1])
    sort_into(typical, found[2])
    baseline.mean, baseline.active = total / size, active / size
    baseline.small = 0.05 * baseline.mean
    baseline.lowest, baseline.highest = quantile(levels, 0.02), quantile(levels, 0.995)
    baseline.busy = quantile(levels, 0.95)
    baseline.rest = max(quantile(levels, 0.15), quantile(typical, 0.2))
    baseline.rest_top = 2 * baseline.rest - baseline.lowest + baseline.small
    baseline.low_top = 2 * quantile(lows, 0.15) - quantile(lows, 0.02) + baseline.small
    is_lumpy = busy_zeros > 0.15 * busy and active > 0
    baseline.lump = quantile(levels[size - active :], 0.6) if is_lumpy else 0.0
    baseline.rest_repeats = (quiet_repeats + 0.5) / (quiet + 1)


@subroutine
def quantile(ascending: Floats, share: float) -> float:
    position = share * (len(ascending) - 1)
    below = int(position)
    above = min(below + 1, len(ascending) - 1)
    low, high = np.float64(ascending[below]), np.float64(ascending[above])
    return float(low + (position - below) * (high - low))


@subroutine
def trimmed_mean(ascending: Floats, share: float) -> float:
    cut = min(int(share * len(ascending) + 0.5), (len(ascending) - 1) // 2)
    total = 0.0
    for index in range(max(cut, 0), len(ascending) - max(cut, 0)):
        total += ascending[index]
    return total / max(len(ascending) - 2 * cut, 1)


@subroutine
def sort_into(ascending: Floats, values: Floats) -> None:
    """Fill it with as many of the first values as it holds, in order. None may be negative.

    Each value's place is the count of smaller ones. That is quadratic, but has no branch to
    mispredict, and on these few values beats any other sort.
    """
    size = len(ascending)
    for index in range(size):
        ascending[index] = 0
    for index in range(size):
        value = values[index]
        if value > 0:
            smaller = np.int32(0)
            for other in range(size):
                smaller = np.int32(smaller + np.int32(values[other] < value))
            ascending[smaller] = value
    for index in range(1, size):  # Equal values all took the first of their places.
        ascending[index] = max(ascending[index], ascending[index - 1])
