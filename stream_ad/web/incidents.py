"""Routes for incidents: list, rank, acknowledge, confirm and dismiss them, and mute a store."""

import time
from typing import Any, Literal

from fastapi import APIRouter, HTTPException

from stream_ad.incidents.incident import Kind
from stream_ad.labeling.questions import Verdict
from stream_ad.storage import listings, mutes, reviews
from stream_ad.web import items
from stream_ad.web.access import MAY_READ, Caller, Labeller
from stream_ad.web.context import AppContext, Context
from stream_ad.web.paging import Paging, Windowing
from stream_ad.web.views.triage import Group, Triage, triage

router = APIRouter(tags=["incidents"])

_NO_REMARKS = items.RemarkedRequest()


@router.get("/incidents", response_model=items.Page[items.Incident], dependencies=MAY_READ)
def list_incidents(
    paging: Paging, kind: Kind | None = None, status: Literal["open", "ended"] | None = None
) -> Any:
    """Incidents, by their start."""
    has_ended = None if status is None else status == "ended"
    return paging.page(listings.INCIDENTS.matching(kind=kind).having("end", has_ended))


@router.get("/triage", dependencies=MAY_READ)
def get_triage(context: AppContext, window: Windowing, group: Group = "use") -> Triage:
    """One group of the open incidents, by cost per day, with the counts of all groups."""
    with context.database.read() as connection:
        return triage(connection, time.time()).page(group, window)


@router.get("/incidents/{id}", response_model=items.Incident, dependencies=MAY_READ)
def get_incident(id: items.Name, context: AppContext) -> Any:
    with context.database.read() as connection:
        return listings.INCIDENTS.one(connection, id)


@router.put("/incidents/{id}/acknowledgement", response_model=items.Incident)
def acknowledge_incident(
    id: items.Name, context: AppContext, caller: Labeller, analyst: items.Name | None = None
) -> Any:
    """Say that someone is on it. This teaches the model nothing."""
    with context.database.write() as connection:
        reviews.acknowledge(connection, id, caller.signs(analyst))
        return listings.INCIDENTS.one(connection, id)


@router.delete("/incidents/{id}/acknowledgement", response_model=items.Incident)
def unacknowledge_incident(id: items.Name, context: AppContext, _: Labeller) -> Any:
    with context.database.write() as connection:
        reviews.unacknowledge(connection, id)
        return listings.INCIDENTS.one(connection, id)


@router.post("/incidents/{id}/confirm", response_model=items.Label)
def confirm_incident(
    id: items.Name, context: AppContext, caller: Labeller, body: items.RemarkedRequest = _NO_REMARKS
) -> Any:
    """Label its hours so far as anomalous. Revoking the label undoes this."""
    return _judge(context, id, "anomalous", body, caller)


@router.post("/incidents/{id}/dismiss", response_model=items.Label)
def dismiss_incident(
    id: items.Name, context: AppContext, caller: Labeller, body: items.RemarkedRequest = _NO_REMARKS
) -> Any:
    """Label its hours so far as normal, and leave it out of the waste."""
    return _judge(context, id, "normal", body, caller)


@router.get("/mutes", response_model=items.Page[items.Mute], dependencies=MAY_READ)
def list_mutes(paging: Paging, status: Literal["pending", "over"] | None = None) -> Any:
    """Mutes, oldest first. A pending one is in force or has yet to begin."""
    is_pending = mutes.is_pending(time.time())
    conditions = {None: [], "pending": [is_pending], "over": [~is_pending]}[status]
    return paging.page(listings.MUTES.where(*conditions))


@router.post("/mutes", status_code=201, response_model=items.Mute)
def mute_store(mute: items.MuteRequest, context: AppContext, caller: Labeller) -> Any:
    """Set a store's incidents apart for planned work, from `start` or from now."""
    by = caller.signs(mute.analyst)
    start, end = mute.start.timestamp() if mute.start else by.at, mute.end.timestamp()
    if end <= max(start, by.at):
        raise HTTPException(422, "end: it must be in the future, and later than start.")
    with context.database.write() as connection:
        mute_id = mutes.add(connection, mute.store, (start, end), mute.note or None, by)
        return listings.MUTES.one(connection, mute_id)


@router.delete("/mutes/{id}", response_model=items.Mute)
def lift_mute(
    id: items.Serial, context: AppContext, caller: Labeller, analyst: items.Name | None = None
) -> Any:
    with context.database.write() as connection:
        mutes.lift(connection, id, caller.signs(analyst))
        return listings.MUTES.one(connection, id)


def _judge(
    context: Context, id: str, verdict: Verdict, body: items.RemarkedRequest, caller: Caller
) -> Any:
    with context.database.write() as connection:
        label_id = reviews.judge(connection, id, verdict, body.remarks, caller.signs(body.analyst))
        return listings.LABELS.one(connection, label_id)
