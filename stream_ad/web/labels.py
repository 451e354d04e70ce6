"""Routes for the analyst: questions, labels and new normals."""

import math
import time
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path

from stream_ad.storage import labels, listings
from stream_ad.storage.labels import Signature
from stream_ad.web import items
from stream_ad.web.context import AppContext
from stream_ad.web.paging import Paging

router = APIRouter()

_LabelId = Annotated[int, Path(ge=0, lt=2**63)]


@router.get("/questions", response_model=items.Page[items.Question])
def list_questions(paging: Paging, status: items.Status | None = None) -> Any:
    """Questions, in the order in which they were asked."""
    return paging.page(listings.questions_that_are(status, time.time()))


@router.post("/questions/{id}/answer", response_model=items.Label)
def answer_question(id: items.Name, answer: items.AnswerRequest, context: AppContext) -> Any:
    """The first answer wins: the same again is harmless, and another gets 409."""
    by = Signature(answer.analyst, time.time())
    start, end = (_seconds(moment) if moment else None for moment in (answer.start, answer.end))
    with context.database.write() as connection:
        label_id = labels.answer(connection, id, answer.verdict, by, start=start, end=end)
        return listings.LABELS.one(connection, label_id)


@router.get("/labels", response_model=items.Page[items.Label])
def list_labels(paging: Paging, revoked: bool | None = None) -> Any:
    """Labels, oldest first."""
    return paging.page(listings.LABELS.having("revoked_at", revoked))


@router.post("/labels", status_code=201, response_model=items.Label)
def add_label(label: items.LabelRequest, context: AppContext) -> Any:
    """Label the hours that start in a half-open span, whether or not anyone asked."""
    span, by = (_seconds(label.start), _seconds(label.end)), Signature(label.analyst, time.time())
    with context.database.write() as connection:
        label_id = labels.add(connection, label.key, span, label.verdict, by)
        return listings.LABELS.one(connection, label_id)


@router.delete("/labels/{id}", response_model=items.Label)
def revoke_label(id: _LabelId, context: AppContext, analyst: items.Name | None = None) -> Any:
    """Leave the model as if the label had never been given, and reopen its question."""
    with context.database.write() as connection:
        labels.revoke(connection, id, Signature(analyst, time.time()))
        return listings.LABELS.one(connection, id)


@router.get("/new-normals", response_model=items.Page[items.NewNormal])
def list_new_normals(paging: Paging) -> Any:
    """The new normals that were declared, oldest first."""
    return paging.page(listings.NEW_NORMALS)


@router.post("/new-normals", status_code=202, response_model=items.NewNormal)
def declare_new_normal(request: items.NewNormalRequest, context: AppContext) -> Any:
    """Have a meter forget what was usual before a date, and end its open incident."""
    since, by = request.since.timestamp(), Signature(request.analyst, time.time())
    if since > by.at:
        raise HTTPException(422, "since: it is in the future. Declare a new normal once it began.")
    with context.database.write() as connection:
        action_id = labels.declare_new_normal(connection, request.key, since, by)
        return listings.NEW_NORMALS.one(connection, action_id)


def _seconds(moment: datetime) -> int:
    """Rounding up leaves the same hours starting within a half-open span."""
    return math.ceil(moment.timestamp())
