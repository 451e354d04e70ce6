"""Counts of what the database holds, for the metrics."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from stream_ad.storage import listings, meters, models, offsets
from stream_ad.storage.tables import inbox, incidents


class Census(NamedTuple):
    meters: int
    waiting_readings: int
    open_questions: int
    open_incidents: dict[str, int]
    """By kind."""
    model_version: int
    progress: dict[str, offsets.Progress]
    """By topic."""


def take_census(connection: Connection, now: float) -> Census:
    open_questions = listings.questions_that_are("open", now).query.subquery()
    by_kind = select(incidents.c.kind, func.count()).where(incidents.c.end.is_(None))
    return Census(
        meters=meters.count(connection),
        waiting_readings=connection.scalar(select(func.sum(inbox.c["count"]))) or 0,
        open_questions=connection.scalar(select(func.count()).select_from(open_questions)) or 0,
        open_incidents=dict(connection.execute(by_kind.group_by(incidents.c.kind)).all()),
        model_version=models.newest_version(connection),
        progress=offsets.progress(connection),
    )
