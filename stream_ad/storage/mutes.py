"""Spans of planned work, in which a store's incidents should trouble nobody."""

from sqlalchemy import ColumnElement, Connection, and_, func, select, update

from stream_ad.errors import NotFoundError
from stream_ad.storage.console_tables import mutes
from stream_ad.storage.database import claim
from stream_ad.storage.labels import Signature
from stream_ad.storage.tables import meters


def add(
    connection: Connection, store: str, span: tuple[float, float], note: str | None, by: Signature
) -> int:
    if connection.scalar(select(meters.c.id).where(meters.c.store == store).limit(1)) is None:
        raise NotFoundError(f"There is no store {store!r}.")
    row = {"store": store, "start": span[0], "end": span[1], "note": note}
    return int(claim(connection, mutes, **row, analyst=by.analyst, created_at=by.at))


def lift(connection: Connection, mute_id: int, by: Signature) -> None:
    """Lifting it again changes nothing."""
    if connection.scalar(select(mutes.c.id).where(mutes.c.id == mute_id)) is None:
        raise NotFoundError(f"There is no mute {mute_id}.")
    standing = update(mutes).where(mutes.c.id == mute_id, mutes.c.lifted_at.is_(None))
    connection.execute(standing.values(lifted_at=by.at, lifted_by=by.analyst))


def is_pending(now: float) -> ColumnElement[bool]:
    """The condition that a mute is in force, or has yet to begin."""
    return and_(mutes.c.lifted_at.is_(None), mutes.c.end > now)


def muted_stores(connection: Connection, now: float) -> dict[str, float]:
    """The stores that are muted at this moment, and until when."""
    query = select(mutes.c.store, func.max(mutes.c.end)).group_by(mutes.c.store)
    return dict(connection.execute(query.where(is_pending(now), mutes.c.start <= now)).all())
