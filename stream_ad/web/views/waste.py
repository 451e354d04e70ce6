"""Excess use and its cost, per store and month."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import Connection

from stream_ad.readings.batch import DAY
from stream_ad.storage import overview
from stream_ad.web import items

EVER = ("1970-01", "2199-12")


class Waste(BaseModel):
    """A store has a row for each unit, so that litres are never added to kWh."""

    store: str
    month: str
    incidents: int
    excess: items.Sum
    unit: str
    cost: items.Sum | None
    currency: str


class Row(NamedTuple):
    store: str
    month: str
    incidents: int
    excess: float
    unit: str
    cost: float | None
    currency: str


def waste(
    connection: Connection, *, store: str | None = None, months: tuple[str, str] = EVER
) -> list[Row]:
    """The newest month first, then by cost. An incident is spread evenly over its duration."""
    meters = {meter.id: meter for meter in overview.fleet(connection, store)}
    first, last = months
    # With days to spare, since a store's month begins and ends at another time than UTC's.
    span = _utc_start(first) - DAY, _utc_start(last) + 32 * DAY
    sums: dict[tuple[str, str, str, str], tuple[int, float, float | None]] = {}
    for meter_id, start, end, excess, unit, cost, currency in overview.wasteful(
        connection, span, store
    ):
        meter = meters[meter_id]
        for month, share in _shares(start, end or meter.newest, meter.spec.timezone):
            key = meter.store, month, unit, currency
            count, amount, paid = sums.get(key, (0, 0.0, None))
            paid = paid if cost is None else (paid or 0.0) + cost * share
            sums[key] = count + 1, amount + excess * share, paid
    rows = [
        Row(name, month, count, amount, unit, paid, currency)
        for (name, month, unit, currency), (count, amount, paid) in sorted(sums.items())
        if first <= month <= last
    ]
    return sorted(rows, key=lambda row: (row.month, row.cost or 0, row.excess), reverse=True)


def _utc_start(month: str) -> float:
    return datetime.fromisoformat(f"{month}-01").replace(tzinfo=UTC).timestamp()


def _shares(start: float, end: float, timezone: str) -> Iterator[tuple[str, float]]:
    end, at = max(end, start + 1), start
    while at < end:
        local = datetime.fromtimestamp(at, ZoneInfo(timezone))
        month, month_end = _month(local.year, local.month, timezone)
        yield month, (min(end, month_end) - at) / (end - start)
        at = month_end


@lru_cache(maxsize=4096)
def _month(year: int, month: int, timezone: str) -> tuple[str, float]:
    following = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=ZoneInfo(timezone))
    return f"{year}-{month:02}", following.timestamp()
