"""The landing page, the longer lists behind it, and one incident."""

import time
from typing import Literal

from fastapi import APIRouter, Response

from stream_ad.storage import listings, meters, mutes, overview
from stream_ad.storage.listings import Filter
from stream_ad.web import items
from stream_ad.web.console.rendering import Visit
from stream_ad.web.console.rows import incident_rows, label_rows
from stream_ad.web.paging import Offset, Window
from stream_ad.web.views.triage import Group, triage

router = APIRouter()

_PAGE = 25
_GLANCE = 5  # Of each list on the landing page but the first.
_ENDED = listings.INCIDENTS.having("end", True)


@router.get("/")
def landing(visit: Visit) -> Response:
    now = time.time()
    with visit.context.database.read() as connection:
        ranking = triage(connection, now)
        use, data = ranking.page("use", Window(0, _PAGE)), ranking.page("data", Window(0, _GLANCE))
        ended = _ENDED.page(connection, Filter(), None, _GLANCE, newest_first=True)
        shown = {"use": use.items, "data": data.items, "ended": ended.items}
        rows = {name: incident_rows(connection, found, now) for name, found in shown.items()}
        meter_count = meters.count(connection)
        # An empty list is no comfort while meters cannot be judged yet.
        warming_up = 0 if use.items else len(overview.warming_up(connection))
    return visit.render(
        "landing.html", triage=use, rows=rows, meters=meter_count, warming_up=warming_up
    )


@router.get("/incidents")
def open_group(visit: Visit, group: Group = "use", cursor: Offset = 0) -> Response:
    now = time.time()
    with visit.context.database.read() as connection:
        found = triage(connection, now).page(group, Window(cursor, _PAGE))
        rows = incident_rows(connection, found.items, now)
    return _list(visit, group, rows=rows, counts=found.counts, cursor=cursor, next=found.next)


@router.get("/ended")
def ended(visit: Visit, store: items.Name | None = None, cursor: str | None = None) -> Response:
    now = time.time()
    with visit.context.database.read() as connection:
        found = _ENDED.page(connection, Filter(store), cursor, _PAGE, newest_first=True)
        rows = incident_rows(connection, found.items, now)
        counts = triage(connection, now).counts
    return _list(visit, "ended", store, rows=rows, counts=counts, cursor=cursor, next=found.next)


@router.get("/incidents/{id}")
def incident(visit: Visit, id: items.Name) -> Response:
    now = time.time()
    with visit.context.database.read() as connection:
        [row] = incident_rows(connection, [listings.INCIDENTS.one(connection, id)], now)
        verdicts = listings.LABELS.matching(incident_id=id).all(connection)
        labels = label_rows(connection, visit.context.settings, verdicts[::-1][:_PAGE])
        is_muted = row.incident.store in mutes.muted_stores(connection, now)
    return visit.render("incident.html", row=row, labels=labels, is_muted=is_muted)


def _list(
    visit: Visit, group: Group | Literal["ended"], store: str | None = None, **values: object
) -> Response:
    return visit.render("incidents.html", group=group, store=store, **values)
