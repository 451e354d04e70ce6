"""What the console reads across the fleet. No query here walks the fleet's hours."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, or_, select

from stream_ad.config import MeterSpec
from stream_ad.readings.batch import MeterKey
from stream_ad.storage.labels import STANDS
from stream_ad.storage.questions import WITH_ANSWERS
from stream_ad.storage.reviews import NOT_DISMISSED
from stream_ad.storage.tables import hours, incidents, labels, meters, questions, rewards

Rows = Sequence[Row[*tuple[Any, ...]]]

_JUDGED_COVERAGE = 0.5  # An hour with less has no score, however warm its meter is.
_parse_spec = lru_cache(maxsize=4096)(MeterSpec.model_validate_json)


class Meter(NamedTuple):
    id: int
    store: str
    meter: str
    spec: MeterSpec
    newest: float


def fleet(connection: Connection, store: str | None = None) -> list[Meter]:
    """The meters of one store or of all, in no order."""
    query = select(*(meters.c[name] for name in Meter._fields))
    rows = connection.execute(query if store is None else query.where(meters.c.store == store))
    return [Meter(x, store, meter, _parse_spec(spec), at) for x, store, meter, spec, at in rows]


def newest_reading(connection: Connection) -> float | None:
    newest: float | None = connection.scalar(select(func.max(meters.c.newest)))
    return newest


def warming_up(connection: Connection, store: str | None = None) -> set[int]:
    """The ids of the meters whose newest well-covered hour has no score."""
    own = hours.c.meter_id == meters.c.id, hours.c.coverage >= _JUDGED_COVERAGE
    newest = select(hours.c.current_score).where(*own).order_by(hours.c.start.desc()).limit(1)
    query = select(meters.c.id).where(newest.scalar_subquery().is_(None))
    return set(connection.scalars(query if store is None else query.where(meters.c.store == store)))


def open_kinds(connection: Connection) -> Rows:
    """`meter_id, kind` of each open incident that nobody dismissed."""
    query = select(incidents.c.meter_id, incidents.c.kind)
    return connection.execute(query.where(incidents.c.end.is_(None), NOT_DISMISSED)).all()


def wasteful(connection: Connection, span: tuple[float, float], store: str | None = None) -> Rows:
    """The incidents with an excess that overlap the span, and that nobody dismissed."""
    names = ("meter_id", "start", "end", "excess", "unit", "cost", "currency")
    overlaps = (
        incidents.c.start < span[1],
        or_(incidents.c.end.is_(None), incidents.c.end > span[0]),
    )
    query = select(*(incidents.c[name] for name in names))
    if store is not None:
        query = query.join(meters).where(meters.c.store == store)
    return connection.execute(query.where(incidents.c.excess > 0, *overlaps, NOT_DISMISSED)).all()


def hour_figures(connection: Connection, key: MeterKey, since: int, until: int) -> Rows:
    """`start, total, coverage, current_score` as late readings and labels have left them."""
    query = select(hours.c.start, hours.c.total, hours.c.coverage, hours.c.current_score)
    span = hours.c.meter_id == key.id, hours.c.start >= since, hours.c.start < until
    return connection.execute(query.where(*span).order_by(hours.c.start)).all()


def answers(connection: Connection) -> Rows:
    """`asked_at, expires_at, arm, score, verdict, reward` of every question, oldest first."""
    asked = (questions.c[name] for name in ("asked_at", "expires_at", "arm", "score"))
    query = WITH_ANSWERS.with_only_columns(*asked, labels.c.verdict, rewards.c.reward)
    return connection.execute(query.order_by(questions.c.number)).all()


def scores_when_asked(connection: Connection, label_ids: Sequence[int]) -> dict[int, float]:
    """By label id, for those of these labels that answer a question."""
    query = select(labels.c.id, questions.c.score).join_from(labels, questions)
    return dict(connection.execute(query.where(labels.c.id.in_(label_ids))).all())


def count_standing_labels(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(labels).where(STANDS)).scalar_one()
