"""Meters that report a running count, which may drop out, wrap, jitter or be replaced.

A count that follows from the last believed one is booked at once. Any other is held, and the
readings after it decide what it was.
"""

import numpy as np

from stream_ad.arrays import Floats, Record, Table, compiled
from stream_ad.readings.ledger import book, book_over_freeze, may_end_freeze, mean_flow, on_grid
from stream_ad.readings.screen import LATE_LIMIT

_LONGEST_MEASURED = 1.75  # Cadences. Past this a reading was missed, and the flow is an estimate.
_COUNTS_ON = 3  # Rises that show a register is counting from a new base.
_WELL_KNOWN = 200  # Intervals with use, after which the peak flow is trusted.

# Multiples of the peak flow.
_ORDINARY = 2.0
_WRAPPABLE = 10.0
_STARTLING = 20.0
_POSSIBLE = 200.0  # Well above a burst main.
_POSSIBLE_WHEN_NEW = 1e5


@compiled
def settle_count(
    cursor: Record,
    out: Table,
    refused_at: Floats,
    time: Floats,
    value: Floats,
    i: int,
    modulus: float,
    flush: bool,
) -> int:
    """Decide reading i, and perhaps some after it. Returns how many, or 0 to wait for more."""
    if cursor.edge == 0:
        _rebase(cursor, time[i], value[i])
        return 1
    if not _on_track(cursor, time[i], value[i]):
        return _settle_stray(cursor, out, refused_at, time, value, i, modulus, flush)
    used = value[i] - cursor.value
    gap = time[i] - cursor.edge
    if used > _ORDINARY * (cursor.peak * cursor.cadence + mean_flow(cursor) * gap):
        return _settle_jump(cursor, out, refused_at, time, value, i, flush)
    _accept(cursor, out, time[i], max(value[i], cursor.value), max(used, 0.0))
    return 1


@compiled
def _on_track(cursor: Record, stamp: float, count: float) -> bool:
    """No lower than jitter explains, and no higher than any flow could."""
    used = count - cursor.value
    if cursor.peak == 0:
        return bool(used >= -0.001 * cursor.value)
    jitter = min(0.01 * cursor.value, _ORDINARY * max(cursor.peak * cursor.cadence, cursor.tick))
    factor = _POSSIBLE if cursor.steps >= _WELL_KNOWN else _POSSIBLE_WHEN_NEW
    possible = factor * cursor.peak * max(stamp - cursor.edge, cursor.cadence)
    return bool(-jitter <= used <= possible)


@compiled
def _settle_jump(
    cursor: Record, out: Table, refused_at: Floats, time: Floats, value: Floats, i: int, flush: bool
) -> int:
    """A large but possible rise is real, unless the count falls back."""
    used = value[i] - cursor.value
    patience = 12 if used > _STARTLING * cursor.peak * cursor.cadence else 2
    step = 0.0
    for j in range(i + 1, i + patience + 1):
        if j == len(time):
            if flush:
                break
            return 0
        cursor.settled_at = max(cursor.settled_at, time[j])
        if value[j] < value[i] - used / 2 and _on_track(cursor, time[j], value[j]):
            refused_at[i:j] = cursor.settled_at
            return j - i
        if value[j] > value[i]:
            step = (value[j] - value[i]) / (time[j] - time[i])
            break
    flow = used / (time[i] - cursor.edge)
    if cursor.peak == 0 and used > 100 * cursor.value and 0 < 1000 * step < flow:
        _rebase(cursor, time[i], value[i])  # The meter's very first readings were the dropout.
    elif may_end_freeze(cursor, used) and step < flow / 10:
        book_over_freeze(cursor, out, on_grid(cursor, time[i]), used)
        cursor.value = value[i]
    else:
        _accept(cursor, out, time[i], value[i], used)
    return 1


@compiled
def _settle_stray(
    cursor: Record,
    out: Table,
    refused_at: Floats,
    time: Floats,
    value: Floats,
    i: int,
    modulus: float,
    flush: bool,
) -> int:
    """A fall or an impossible rise is an error, unless the register counts on from there."""
    leap = abs(value[i] - cursor.value)
    wrapped = value[i] + modulus - cursor.value
    wraps = value[i] < cursor.value and 0 <= wrapped <= _largest_wrap(cursor, time[i], modulus)
    rises = 0
    for j in range(i + 1, len(time)):
        cursor.settled_at = max(cursor.settled_at, time[j])
        step = value[j] - value[j - 1]
        if _on_track(cursor, time[j], value[j]) or abs(step) > leap / 2:
            refused_at[i:j] = cursor.settled_at
            return j - i
        if time[j] - time[i] > LATE_LIMIT:
            refused_at[i] = cursor.settled_at
            return 1
        rises += step > 0
        if rises >= (1 if wraps else _COUNTS_ON):
            break
    else:
        if not flush or not (wraps or rises):
            return 0
    if wraps:
        _accept(cursor, out, time[i], value[i], wrapped)
    else:
        _rebase(cursor, time[i], value[i])
    return 1


@compiled
def _largest_wrap(cursor: Record, stamp: float, modulus: float) -> float:
    if modulus == 0:
        return -1.0
    seen = _WRAPPABLE * cursor.peak * max(stamp - cursor.edge, cursor.cadence)
    return float(seen if cursor.steps >= _WELL_KNOWN else max(seen, 0.02 * modulus))


@compiled
def _accept(cursor: Record, out: Table, stamp: float, count: float, used: float) -> None:
    end = max(on_grid(cursor, stamp), cursor.edge + 0.001)
    estimated = end - cursor.edge > _LONGEST_MEASURED * cursor.cadence
    # Rounding undoes the error of subtracting two large counts.
    book(cursor, out, cursor.edge, end, np.rint(used * 1e9) / 1e9, estimated)
    cursor.value = count


@compiled
def _rebase(cursor: Record, stamp: float, count: float) -> None:
    """Count from here on. What was used since the last believed reading is missing."""
    cursor.edge, cursor.value = max(on_grid(cursor, stamp), cursor.edge), count
    cursor.still_since = 0.0
