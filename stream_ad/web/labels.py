"""Routes for the analyst: questions, labels and new normals."""

import math
import time
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from stream_ad.storage import labels, listings, reviews
from stream_ad.web import items
from stream_ad.web.access import MAY_READ, Labeller
from stream_ad.web.context import AppContext
from stream_ad.web.limits import EFFECT_LABELS
from stream_ad.web.paging import Paging
from stream_ad.web.views import effects

router = APIRouter(tags=["labels"])


@router.get("/questions", response_model=items.Page[items.Question], dependencies=MAY_READ)
def list_questions(paging: Paging, status: items.Status | None = None) -> Any:
    """Questions, in the order in which they were asked."""
    return paging.page(listings.questions_that_are(status, time.time()))


@router.post("/questions/{id}/answer", response_model=items.Label)
def answer_question(
    id: items.Name, answer: items.AnswerRequest, context: AppContext, caller: Labeller
) -> Any:
    """The first answer wins: the same again is harmless, and another gets 409."""
    by = caller.signs(answer.analyst)
    start, end = (_seconds(moment) if moment else None for moment in (answer.start, answer.end))
    with context.database.write() as connection:
        label_id = labels.answer(connection, id, answer.verdict, by, start=start, end=end)
        reviews.annotate(connection, label_id, answer.remarks)
        return listings.LABELS.one(connection, label_id)


@router.get("/labels", response_model=items.Page[items.Label], dependencies=MAY_READ)
def list_labels(paging: Paging, revoked: bool | None = None) -> Any:
    """Labels, oldest first."""
    return paging.page(listings.LABELS.having("revoked_at", revoked))


@router.post("/labels", status_code=201, response_model=items.Label)
def add_label(label: items.LabelRequest, context: AppContext, caller: Labeller) -> Any:
    """Label the hours that start in a half-open span, whether or not anyone asked."""
    span, by = (_seconds(label.start), _seconds(label.end)), caller.signs(label.analyst)
    with context.database.write() as connection:
        label_id = labels.add(connection, label.key, span, label.verdict, by)
        reviews.annotate(connection, label_id, label.remarks)
        return listings.LABELS.one(connection, label_id)


@router.delete("/labels/{id}", response_model=items.Label)
def revoke_label(
    id: items.Serial, context: AppContext, caller: Labeller, analyst: items.Name | None = None
) -> Any:
    """Leave the model as if the label had never been given, and reopen its question."""
    with context.database.write() as connection:
        labels.revoke(connection, id, caller.signs(analyst))
        return listings.LABELS.one(connection, id)


@router.get("/effects", dependencies=MAY_READ)
def list_effects(
    label: Annotated[list[items.Serial], Query(max_length=EFFECT_LABELS)], context: AppContext
) -> list[effects.Effect]:
    """For each of these labels, its hours' mean score before, and by the newest model."""
    with context.database.read() as connection:
        return effects.of_labels(connection, context.settings, label)


@router.get("/new-normals", response_model=items.Page[items.NewNormal], dependencies=MAY_READ)
def list_new_normals(paging: Paging) -> Any:
    """The new normals that were declared, oldest first."""
    return paging.page(listings.NEW_NORMALS)


@router.post("/new-normals", status_code=202, response_model=items.NewNormal)
def declare_new_normal(
    request: items.NewNormalRequest, context: AppContext, caller: Labeller
) -> Any:
    """Have a meter forget what was usual before a date, and end its open incident."""
    since, by = request.since.timestamp(), caller.signs(request.analyst)
    if since > by.at:
        raise HTTPException(422, "since: it is in the future. Declare a new normal once it began.")
    with context.database.write() as connection:
        action_id = labels.declare_new_normal(connection, request.key, since, by)
        return listings.NEW_NORMALS.one(connection, action_id)


def _seconds(moment: datetime) -> int:
    """Rounding up leaves the same hours starting within a half-open span."""
    return math.ceil(moment.timestamp())
