"""Intervals of consumption, and what booking them teaches about a meter."""

import math

import numpy as np

from stream_ad.arrays import Floats, Record, Table, compiled
from stream_ad.readings.batch import DAY, HOUR, MINUTE

INTERVAL = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("amount", "f8"),
        ("settled_at", "f8"),  # The stamp of the reading that made this interval certain.
        ("tick", "f4"),  # The meter's resolution, as far as is known by then.
        ("sign", "i2"),  # -1 takes back an earlier interval.
        ("estimated", "i2"),
    ]
)
"""Time that no interval covers is missing."""

CURSOR = np.dtype(
    [
        ("time", "f8"),  # The stamp of the last reading that was decided; 0 before the first.
        ("value", "f8"),  # Its value; for a register, the count that later ones are taken from.
        ("settled_at", "f8"),
        ("last_start", "f8"),
        ("edge", "f8"),  # Where the last interval ended.
        ("last_amount", "f8"),
        ("cadence", "f8"),
        ("other_cadence", "f8"),
        ("other_count", "f8"),
        ("irregular_until", "f8"),
        ("peak", "f8"),  # The highest recent flow, per second.
        ("recent_amount", "f8"),
        ("recent_seconds", "f8"),
        ("steps", "f8"),  # How many intervals have had any use.
        ("tick", "f8"),
        ("still_since", "f8"),  # The start of the current unbroken run of zeros, or 0.
        ("booked", "i8"),  # Rows written to the output so far.
    ]
)

_MEMORY = 14 * DAY  # Long enough to hold both a weekly peak and a closed weekend.
_DRIFT = 30.0  # Seconds off the grid that are read as a drifting clock.
_CADENCE_SAMPLE = 6  # Spacings to learn a cadence from, or to believe that it changed.
_USUAL_CADENCE = 5.0 * MINUTE

# A meter that reported no use for a day and then one lump of about a day's use was offline.
_FROZEN = DAY
_LUMP = 5.0


@compiled
def learn_cadence(cursor: Record, time: Floats, flush: bool) -> bool:
    """Take the median of the first spacings, or return False to wait for more of them."""
    sample = time[: _CADENCE_SAMPLE + 1]
    if len(sample) <= _CADENCE_SAMPLE and not flush:
        return False
    cursor.cadence = _USUAL_CADENCE
    if len(sample) > 1:
        spacings = np.sort(sample[1:] - sample[:-1])
        minutes = np.rint(spacings[(len(spacings) - 1) // 2] / MINUTE)
        cursor.cadence = min(max(minutes * MINUTE, MINUTE), HOUR)
    cursor.settled_at = sample[-1]
    return True


@compiled
def follow_cadence(cursor: Record, stamp: float, fixed: bool) -> None:
    """Note stamps that come too close together, and a cadence that has changed for good."""
    spacing = stamp - cursor.time
    if abs(spacing - cursor.cadence) <= cursor.cadence / 4:
        cursor.other_count = 0
        return
    if spacing < cursor.cadence / 2:
        cursor.irregular_until = stamp + DAY
    whole = np.rint(spacing / MINUTE) * MINUTE
    if fixed or not MINUTE <= whole <= HOUR or abs(spacing - whole) > whole / 10:
        cursor.other_count = 0
        return
    cursor.other_count = cursor.other_count + 1 if whole == cursor.other_cadence else 1
    cursor.other_cadence = whole
    if cursor.other_count >= _CADENCE_SAMPLE:
        cursor.cadence = whole


@compiled
def on_grid(cursor: Record, stamp: float) -> float:
    """Undo a drift of seconds. Stamps that are far off the grid, or irregular, stay put."""
    if stamp < cursor.irregular_until or stamp == cursor.edge:
        return stamp
    grid = math.gcd(int(cursor.cadence), 5 * MINUTE)
    nearest: float = np.rint(stamp / grid) * grid
    return nearest if abs(stamp - nearest) <= min(_DRIFT, grid / 4) else stamp


@compiled
def mean_flow(cursor: Record) -> float:
    return cursor.recent_amount / cursor.recent_seconds if cursor.recent_seconds else 0.0


@compiled
def write(
    cursor: Record, out: Table, start: float, end: float, amount: float, sign: int, estimated: bool
) -> None:
    row = out[cursor.booked]
    row.start, row.end, row.amount, row.sign, row.estimated = start, end, amount, sign, estimated
    row.settled_at, row.tick = cursor.settled_at, cursor.tick
    cursor.booked += 1


@compiled
def book(
    cursor: Record, out: Table, start: float, end: float, amount: float, estimated: bool
) -> None:
    """Write an interval, and update what is usual for this meter."""
    seconds = max(end - start, cursor.cadence)
    kept = max(1 - seconds / _MEMORY, 0.5)
    cursor.peak = max(cursor.peak * kept, amount / seconds)
    cursor.recent_amount = cursor.recent_amount * kept + amount
    cursor.recent_seconds = cursor.recent_seconds * kept + seconds
    cursor.steps += amount > 0

    # The smallest change between readings. The smallest reading would be a building's base load.
    change = abs(amount - cursor.last_amount)
    if not estimated and change > 1e-4 * amount and cursor.last_start > 0:
        cursor.tick = min(cursor.tick, change) if cursor.tick else change

    if amount > 0 or estimated:
        cursor.still_since = 0.0
    elif cursor.still_since == 0 or start != cursor.edge:
        cursor.still_since = start
    write(cursor, out, start, end, amount, 1, estimated)
    cursor.last_start, cursor.edge, cursor.last_amount = start, end, 0.0 if estimated else amount


@compiled
def may_end_freeze(cursor: Record, amount: float) -> bool:
    """Is this about what would have been used while the meter reported nothing?"""
    frozen = cursor.edge - cursor.still_since
    if (
        cursor.still_since == 0
        or frozen < _FROZEN
        or amount <= _LUMP * cursor.peak * cursor.cadence
    ):
        return False
    return bool(0.3 <= amount / (mean_flow(cursor) * frozen) <= 4)


@compiled
def book_over_freeze(cursor: Record, out: Table, end: float, amount: float) -> None:
    """Take back the zeros, and spread the lump over their time."""
    write(cursor, out, cursor.still_since, cursor.edge, 0.0, -1, False)
    book(cursor, out, cursor.still_since, end, amount, True)
