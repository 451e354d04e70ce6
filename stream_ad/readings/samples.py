"""Meters that report the amount used in each interval, or a rate of use."""

from stream_ad.arrays import Floats, Record, Table, compiled
from stream_ad.readings.batch import MINUTE
from stream_ad.readings.ledger import (
    book,
    book_over_freeze,
    may_end_freeze,
    mean_flow,
    on_grid,
    write,
)

_SHORTEST = 0.001  # Seconds. An interval needs some length to be placed in an hour.
_LONGEST_HOLD = 15 * MINUTE  # How long an irregular rate sample stands for the time after it.
_ENOUGH_STEPS = 3  # Readings with any use, before one can be called out of the ordinary.


@compiled
def settle_amount(
    cursor: Record, out: Table, time: Floats, value: Floats, i: int, at_end: bool, flush: bool
) -> int:
    """Book reading i and return 1, or return 0 to wait for the next reading."""
    amount = value[i]
    start, end = _span(cursor, time[i], at_end)
    if may_end_freeze(cursor, amount):
        # A burst goes on in the next reading, and a meter that caught up does not.
        if i + 1 == len(time) and not flush:
            return 0
        following = min(i + 1, len(time) - 1)
        cursor.settled_at = max(cursor.settled_at, time[following])
        if following == i or value[following] < amount / 10:
            book_over_freeze(cursor, out, end, amount)
            return 1
    if start < cursor.edge:
        start = _cut_previous(cursor, out, start, False)
    if _fills_gap(cursor, start, amount):
        book(cursor, out, cursor.edge, end, amount, True)
    else:
        book(cursor, out, start, max(end, start + _SHORTEST), amount, False)
    return 1


@compiled
def settle_rate(
    cursor: Record, out: Table, stamp: float, rate: float, per_seconds: float, at_end: bool
) -> None:
    """A sample stands for one cadence, or until the next if that comes soon enough."""
    irregular = stamp < cursor.irregular_until
    hold = max(1.5 * cursor.cadence, _LONGEST_HOLD if irregular else 0.0)
    follows = cursor.edge > 0 and stamp - cursor.time <= hold
    stamp = on_grid(cursor, stamp)
    if at_end:
        start = cursor.edge if follows else stamp - cursor.cadence
        end = max(stamp, start + _SHORTEST)
    else:
        start, end = stamp, stamp + cursor.cadence
        if start < cursor.edge:
            start = _cut_previous(cursor, out, start, True)
        elif follows and start > cursor.edge:
            held = cursor.value * (start - cursor.edge) / per_seconds
            write(cursor, out, cursor.edge, start, held, 1, False)
    book(cursor, out, start, end, rate * (end - start) / per_seconds, False)
    cursor.value = rate


@compiled
def _span(cursor: Record, stamp: float, at_end: bool) -> tuple[float, float]:
    """The reading's interval, joined to the one before when the two nearly meet."""
    end = on_grid(cursor, stamp) + (0.0 if at_end else cursor.cadence)
    start = end - cursor.cadence
    if abs(start - cursor.edge) < cursor.cadence / 2 or (at_end and start < cursor.edge):
        start = cursor.edge
    return start, end


@compiled
def _cut_previous(cursor: Record, out: Table, at: float, is_rate: bool) -> float:
    """The previous reading stood for less time than it was booked for. Returns its new end."""
    start, end, amount = cursor.last_start, cursor.edge, cursor.last_amount
    at = max(at, start + _SHORTEST)
    if amount == 0 and cursor.still_since == 0:  # It was an estimate, which stays as it is.
        return float(end)
    write(cursor, out, start, end, amount, -1, False)
    kept = amount * (at - start) / (end - start) if is_rate else amount
    write(cursor, out, start, at, kept, 1, False)
    cursor.edge = at
    return at


@compiled
def _fills_gap(cursor: Record, start: float, amount: float) -> bool:
    """Is this far too much for one reading, and enough for the silence before it?"""
    gap = start - cursor.edge
    if cursor.steps < _ENOUGH_STEPS or gap < 2 * cursor.cadence:
        return False
    usual = mean_flow(cursor)
    # The second bound is for a meter whose peak was lately raised by a burst.
    ordinary = min(2 * cursor.peak, 50 * usual) * cursor.cadence
    return bool(amount > max(ordinary, 2 * cursor.tick, 0.25 * usual * gap))
