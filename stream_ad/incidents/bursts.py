"""Finds bursts in the readings themselves, without waiting for the hour to close."""

import numpy as np

from stream_ad.arrays import Record, Table, compiled
from stream_ad.readings.batch import DAY, HOUR, MINUTE

_SLOT = 5 * MINUTE
_DURATIONS = np.array([2, 3, 6])  # In slots. The longer a flow lasts, the less it takes.
_DAYS = 28
_MARGIN = 1.5  # Over the highest flow that has lasted as long.
_FIRST_WEEK_MARGIN = 4.0  # The weekly cleaning may not have been seen yet.
_COARSEST = 15 * MINUTE  # Readings further apart are left to the hourly score.

BURST_STATE = np.dtype(
    [
        ("edge", "f8"),
        ("amount", "f8"),  # Of the slot that is being filled ...
        ("seconds", "f8"),  # ... and how much of it has been measured.
        ("flows", "f4", _DURATIONS.max()),  # Per hour, newest first.
        ("peaks", "f4", (_DAYS, len(_DURATIONS))),  # A ring, with a row for each day seen.
        ("limits", "f4", len(_DURATIONS)),
        ("usual", "f4"),  # The lowest limit, without its margin.
        ("day", "i4"),
        ("days", "i4"),
        ("flowing", "i4"),
    ],
    align=True,
)
BURST = np.dtype([("start", "f8"), ("known_at", "f8"), ("flow", "f8"), ("usual", "f8")])


@compiled
def find_bursts(states: Table, intervals: Table) -> Table:
    """Advance one meter's state over new intervals, and return the bursts that began in them."""
    state = states[0]
    bursts = np.empty(len(intervals), BURST)
    count = 0
    for interval in intervals:
        if interval.sign < 0 or interval.end <= state.edge:
            continue
        seconds = interval.end - interval.start
        unusable = interval.estimated or seconds > 1.2 * _COARSEST
        if unusable or interval.start > state.edge:
            state.flows[:] = 0
            state.amount = state.seconds = 0.0
        state.edge = interval.end
        if unusable:
            continue
        state.amount += interval.amount
        state.seconds += seconds
        slots = int(state.seconds / _SLOT + 0.2)
        if slots == 0:
            continue
        if interval.end // DAY != state.day:
            _begin_day(state, int(interval.end // DAY))
        # One tick may be the rounding of a coarse meter, so it is no evidence of a flow.
        flow = state.amount * HOUR / state.seconds
        doubt = interval.tick * HOUR / state.seconds
        state.amount = state.seconds = 0.0
        lasted = _step(state, flow, doubt, slots)
        if lasted and not state.flowing:
            burst = bursts[count]
            burst.start, burst.flow, burst.usual = interval.end - lasted * _SLOT, flow, state.usual
            burst.known_at = max(interval.settled_at, interval.end)
            count += 1
        state.flowing = lasted
    return bursts[:count]


@compiled
def _step(state: Record, flow: float, doubt: float, slots: int) -> int:
    """Returns for how many slots the flow has been over a limit, or 0."""
    for age in range(len(state.flows) - 1, -1, -1):
        state.flows[age] = state.flows[age - slots] if age >= slots else flow
    lowest, age = flow, 0
    today = state.peaks[state.days % _DAYS]
    for index, duration in enumerate(_DURATIONS):
        while age < duration:
            lowest, age = min(lowest, state.flows[age]), age + 1
        if 0 < state.limits[index] < lowest - doubt:
            return int(duration)
        if not state.flowing:
            today[index] = max(today[index], lowest)
    return 0


@compiled
def _begin_day(state: Record, day: int) -> None:
    # A day spent in a burst says nothing about ordinary peaks.
    if state.day and not state.flowing:
        state.days += 1
    state.day = day
    if state.days >= 3:
        margin = _MARGIN if state.days > 7 else _FIRST_WEEK_MARGIN
        state.usual = state.peaks[:, 0].max()
        for index in range(len(_DURATIONS)):
            # A tap that usually runs for ten minutes will one day be left on for thirty.
            state.limits[index] = margin * max(state.peaks[:, index].max(), state.usual / 2)
    state.peaks[state.days % _DAYS] = 0
