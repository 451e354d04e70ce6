"""A store's local clock, opening days and public holidays."""

from collections.abc import Container
from datetime import date, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from stream_ad.arrays import Ints, Table
from stream_ad.config import MeterSpec
from stream_ad.config.stores import WEEKDAYS
from stream_ad.readings.batch import HOUR

OPEN, CLOSED, HOLIDAY = range(3)

_LOCAL = np.dtype([("clock", "u1"), ("weekday", "u1"), ("day_kind", "u1")])
_PAGE = 1024  # Hours worked out at a time, and shared by all stores with the same calendar.


class Calendar:
    def __init__(self, spec: MeterSpec) -> None:
        self.zone = ZoneInfo(spec.timezone)
        self.closed_weekdays = np.array([day not in spec.opening_days for day in WEEKDAYS])
        self._identity = (spec.timezone, spec.country, spec.region, spec.opening_days)

    def hour_start(self, time: float) -> int:
        """The UTC start of the local clock hour that holds this instant."""
        local = datetime.fromtimestamp(int(time), self.zone)
        return int(time) - local.minute * 60 - local.second

    def describe(self, starts: Ints) -> Table:
        """The `clock`, `weekday` and `day_kind` of hours that start at these ascending times."""
        index, phase = starts // HOUR, int(starts[0]) % HOUR
        first, last = int(index[0]) // _PAGE, int(index[-1]) // _PAGE
        pages = [_page(*self._identity, phase, number) for number in range(first, last + 1)]
        table: Table = pages[0] if first == last else np.concatenate(pages)
        return table.take(index - first * _PAGE)


@lru_cache(maxsize=4096)
def _page(
    timezone: str,
    country: str | None,
    region: str | None,
    opening_days: tuple[str, ...],
    phase: int,
    number: int,
) -> Table:
    zone, holidays = ZoneInfo(timezone), _holidays(country, region)
    rows = []
    for hour in range(number * _PAGE, (number + 1) * _PAGE):
        local = datetime.fromtimestamp(hour * HOUR + phase, zone)
        if WEEKDAYS[local.weekday()] not in opening_days:
            kind = CLOSED
        else:
            kind = HOLIDAY if local.date() in holidays else OPEN
        rows.append((local.hour, local.weekday(), kind))
    return np.array(rows, _LOCAL)


@cache
def _holidays(country: str | None, region: str | None) -> Container[date]:
    if country is None:
        return frozenset()
    import holidays  # Slow to import.

    # A region may also be the chain's own name for an area, which has no holidays of its own.
    national = holidays.country_holidays(country)
    known = region in (*national.subdivisions, *national.subdivisions_aliases)
    return holidays.country_holidays(country, subdiv=region) if known else national
