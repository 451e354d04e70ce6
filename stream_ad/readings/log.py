"""A meter's recent readings, and the consumption that follows from them."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Record, Table, compiled, conform
from stream_ad.config import MeterSpec, Unit
from stream_ad.readings.batch import DAY, MINUTE
from stream_ad.readings.ledger import CURSOR, INTERVAL, follow_cadence, learn_cadence
from stream_ad.readings.register import settle_count
from stream_ad.readings.samples import settle_amount, settle_rate
from stream_ad.readings.screen import LATE_LIMIT


class _Rules(NamedTuple):
    is_register: bool
    per_seconds: float  # 0 unless the values are rates.
    at_end: bool
    cadence: float  # 0 to learn it.
    modulus: float  # 0 if there is none.


class Settled(NamedTuple):
    intervals: Table
    refused_at: Floats
    """[reading]: the stamp of the reading that showed it to be wrong, or 0."""
    cursor: Record


class ReadingLog:
    """Holds the readings that can still be revised, in time order.

    Consumption is worked out afresh from the whole log each time, starting at a saved cursor. So
    it cannot depend on the order or the batches in which the readings came.
    """

    def __init__(self, spec: MeterSpec, anchor: Table | None, time: Floats, value: Floats) -> None:
        self._rules = _Rules(
            spec.kind == "register",
            Unit.parse(spec.unit).per_seconds or 0.0,
            spec.stamps == "end",
            float((spec.cadence or 0) * MINUTE),
            spec.modulus or 0.0,
        )
        self.anchor = np.zeros(1, CURSOR) if anchor is None else conform(anchor, CURSOR)
        self.time, self.value = time, value

    @property
    def newest(self) -> float:
        return float(self.time[-1]) if len(self.time) else 0.0

    def extend(self, time: Floats, value: Floats) -> None:
        """Add readings that ascend from the newest."""
        self.time = np.concatenate((self.time, time))
        self.value = np.concatenate((self.value, value))

    def holds(self, time: float, value: float) -> bool:
        at = int(self.time.searchsorted(time))
        return at < len(self.time) and self.time[at] == time and self.value[at] == value

    def insert(self, time: float, value: float) -> None:
        """Add one reading anywhere. With a stamp that is already here, it is a correction."""
        before, after = self.time.searchsorted(time), self.time.searchsorted(time, "right")
        self.time = np.concatenate((self.time[:before], [time], self.time[after:]))
        self.value = np.concatenate((self.value[:before], [value], self.value[after:]))

    def settle(self, *, flush: bool = False) -> Settled:
        """With `flush`, give held readings the benefit of the doubt rather than wait for more."""
        cursor = self.anchor.copy()
        intervals, refused_at = _settle(cursor, self._rules, self.time, self.value, np.inf, flush)
        return Settled(intervals, refused_at, cursor[0])

    def trim(self, keep_from: float) -> None:
        """Forget whole UTC days that no late reading can affect, up to `keep_from` at most."""
        # A late reading changes the interval from the reading before it, however old that is.
        before = max(int(self.time.searchsorted(min(self.newest - LATE_LIMIT, keep_from))) - 1, 0)
        stop = (self.time[before] - DAY / 4) // DAY * DAY
        if self.time[0] < stop:
            _settle(self.anchor, self._rules, self.time, self.value, stop, False)
            first = self.time.searchsorted(min(stop, self.anchor["time"][0] + 1) // DAY * DAY)
            self.time, self.value = self.time[first:].copy(), self.value[first:].copy()


@compiled
def _settle(
    cursors: Table, rules: _Rules, time: Floats, value: Floats, stop: float, flush: bool
) -> tuple[Table, Floats]:
    """Advance the cursor over the readings before `stop`, for as long as they can be decided."""
    cursor = cursors[0]
    out = np.empty(3 * len(time), INTERVAL)  # A reading writes three intervals at most.
    refused_at = np.zeros(len(time))
    cursor.booked = 0
    if rules.cadence:
        cursor.cadence = rules.cadence
    if len(time) == 0 or (cursor.cadence == 0 and not learn_cadence(cursor, time, flush)):
        return out[:0], refused_at

    i = int(np.searchsorted(time, cursor.time, "right"))
    while i < len(time) and time[i] < stop:
        cursor.settled_at = max(cursor.settled_at, time[i])
        follow_cadence(cursor, time[i], rules.cadence > 0)
        taken = 1
        if rules.is_register:
            taken = settle_count(cursor, out, refused_at, time, value, i, rules.modulus, flush)
        elif rules.per_seconds:
            settle_rate(cursor, out, time[i], value[i], rules.per_seconds, rules.at_end)
        else:
            taken = settle_amount(cursor, out, time, value, i, rules.at_end, flush)
        if taken == 0:
            break
        i += taken
        cursor.time = time[i - 1]
    return out[: cursor.booked], refused_at
