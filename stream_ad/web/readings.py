"""Routes for readings, and for what the scorer made of them."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request

from stream_ad.readings.batch import Reason
from stream_ad.readings.messages import Decoder, split
from stream_ad.storage import inbox, listings
from stream_ad.storage.admission import Admission
from stream_ad.web import items
from stream_ad.web.access import MAY_READ, MAY_SEND
from stream_ad.web.context import AppContext
from stream_ad.web.limits import BATCH_READINGS
from stream_ad.web.paging import Paging

router = APIRouter(tags=["readings"])

_READING = {
    "type": "object",
    "required": ["store", "timestamp", "value"],
    "properties": {
        "store": {"type": "string"},
        "meter": {"type": "string", "default": "main"},
        "timestamp": {"type": "string", "examples": ["2026-03-01T02:05:00Z"]},
        "value": {"type": ["number", "null"]},
    },
}
_BODY = {"oneOf": [_READING, {"type": "array", "items": _READING, "maxItems": BATCH_READINGS}]}


async def _raw_body(request: Request) -> bytes:
    """Not a model, which would refuse the whole batch for one bad reading."""
    return await request.body()


@router.post(
    "/readings",
    status_code=202,
    dependencies=MAY_SEND,
    response_model=items.Receipt,
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": _BODY}}}},
)
def post_readings(body: Annotated[bytes, Depends(_raw_body)], context: AppContext) -> Any:
    """Take one reading or a list. They are on disk when the reply comes."""
    messages, now = split(body), time.time()
    if len(messages) > BATCH_READINGS:
        detail = f"A batch may hold {BATCH_READINGS:,} readings, not {len(messages):,}. Split it."
        raise HTTPException(413, detail)
    # Only to tell the sender. The worker decodes the same body, and records what it sets aside.
    with context.database.read() as connection:
        most_meters = context.settings.readings.max_meters
        decoder = Decoder("live", Admission(connection, context.register, most_meters))
        for place, message in enumerate(messages, 1):
            decoder.add(message, now, place)
    if messages:
        with context.database.write() as connection:
            inbox.put(connection, body, len(messages), now)
    refused = [item._asdict() for item in decoder.set_aside]
    return {"queued": len(messages) - len(refused), "rejected": refused}


@router.get("/hours", response_model=items.Page[items.Hour], dependencies=MAY_READ)
def list_hours(store: items.Name, paging: Paging) -> Any:
    """One store's closed hours, by meter and then by time."""
    return paging.page(listings.HOURS.matching(store=store))


@router.get("/rejections", response_model=items.Page[items.Rejection], dependencies=MAY_READ)
def list_rejections(paging: Paging, reason: Reason | None = None) -> Any:
    """The readings that were set aside, oldest first."""
    return paging.page(listings.REJECTIONS.matching(reason=reason))
