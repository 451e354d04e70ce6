"""Waste and its cost: a year by month, and one month by store."""

import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from fastapi import APIRouter, Response

from stream_ad.storage import overview
from stream_ad.web.console.rendering import Visit
from stream_ad.web.items import Month
from stream_ad.web.paging import Offset, Window
from stream_ad.web.views.waste import Row, waste

router = APIRouter()

_PAGE = 50


class _Totals(NamedTuple):
    cost: dict[str, float]
    """By currency."""
    excess: dict[str, float]
    """By unit."""


@router.get("/waste")
def waste_page(visit: Visit, month: Month | None = None, cursor: Offset = 0) -> Response:
    with visit.context.database.read() as connection:
        newest = datetime.fromtimestamp(overview.newest_reading(connection) or time.time(), UTC)
        month = month or f"{newest:%Y-%m}"
        months = [f"{month[:4]}-{number:02}" for number in range(1, 13)]
        rows = waste(connection, months=(months[0], months[-1]))
    by_month: dict[str, list[Row]] = {name: [] for name in months}
    for row in rows:
        by_month[row.month].append(row)
    totals, year = {name: _totals(some) for name, some in by_month.items()}, _totals(rows)
    page, following = Window(cursor, _PAGE).cut(by_month[month])
    return visit.render(
        "waste.html",
        month=month,
        last_year=newest.year,
        year=year,
        totals=totals,
        bars=_bars(totals, year),
        ranked=by_month[month],
        rows=page,
        cursor=cursor,
        next=following,
    )


def _totals(rows: Iterable[Row]) -> _Totals:
    totals = _Totals(defaultdict(float), defaultdict(float))
    for row in rows:
        totals.excess[row.unit] += row.excess
        if row.cost:
            totals.cost[row.currency] += row.cost
    return totals


def _bars(totals: dict[str, _Totals], year: _Totals) -> tuple[str, dict[str, float]]:
    """One measure for all months: the cost in the main currency or, without tariffs, the excess."""
    of_year = year.cost or year.excess
    unit = max(of_year, key=of_year.__getitem__, default="")
    return unit, {
        month: (total.cost if year.cost else total.excess).get(unit, 0)
        for month, total in totals.items()
    }
