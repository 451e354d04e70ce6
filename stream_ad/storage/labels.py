"""The append-only log of labels, and of the actions that revoke one or declare a new normal."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from stream_ad.arrays import Table, conform, pack, unpack
from stream_ad.detectors.hour import HOUR
from stream_ad.errors import ConflictError, NotFoundError
from stream_ad.labeling.questions import Label, Verdict, hours_to_label
from stream_ad.readings.batch import HOUR as HOUR_SECONDS
from stream_ad.readings.batch import MeterKey
from stream_ad.storage import hours
from stream_ad.storage.database import LostRaceError, claim, in_lists
from stream_ad.storage.meters import key_of, require
from stream_ad.storage.tables import actions, labels, meters, questions

REVOKE, NEW_NORMAL = "revoke", "new_normal"

STANDS = ~exists().where(actions.c.label_id == labels.c.id).correlate(labels)
"""The condition that a label has not been revoked."""


class Signature(NamedTuple):
    analyst: str | None
    at: float


class NewNormal(NamedTuple):
    id: int
    key: MeterKey
    since: float
    reached: float


def answer(
    connection: Connection,
    question_id: str,
    verdict: Verdict,
    by: Signature,
    *,
    start: int | None = None,
    end: int | None = None,
) -> int:
    """Returns the label's id. The first answer wins, and repeating it is harmless."""
    asked = select(meters.c.store, meters.c.meter, questions.c.hour).join_from(questions, meters)
    question = connection.execute(asked.where(questions.c.id == question_id)).first()
    if question is None:
        raise NotFoundError(f"There is no question {question_id!r}.")
    answers = select(labels.c.id, labels.c.verdict, STANDS.label("stands"))
    earlier = connection.execute(answers.where(labels.c.question_id == question_id)).all()
    if first := next((row for row in earlier if row.stands), None):
        if first.verdict == verdict:
            return int(first.id)
        raise ConflictError(
            f"The answer is already {first.verdict}. Revoke label {first.id} first."
        )

    key = key_of(question)
    span = (
        question.hour if start is None else start,
        question.hour + HOUR_SECONDS if end is None else end,
    )
    if not span[0] <= question.hour < span[1]:
        raise ConflictError("The span must include the hour that was asked about.")
    covered = _covered(connection, key, span)
    try:
        return _append(connection, key, span, verdict, covered, by, question_id, len(earlier))
    except LostRaceError:  # Another answer came in between, so this one is now a second answer.
        return answer(connection, question_id, verdict, by, start=start, end=end)


def add(
    connection: Connection,
    key: MeterKey,
    span: tuple[int, int],
    verdict: Verdict,
    by: Signature,
    *,
    may_be_empty: bool = False,
) -> int:
    """Label a span that nobody asked about, and return the label's id."""
    require(connection, key)
    covered = _covered(connection, key, span)
    if len(covered) == 0 and not may_be_empty:
        raise NotFoundError(f"No scored hour of {key.store}/{key.meter} starts in that span.")
    return _append(connection, key, span, verdict, covered, by, None, 0)


def revoke(connection: Connection, label_id: int, by: Signature) -> None:
    meter_id = connection.scalar(select(labels.c.meter_id).where(labels.c.id == label_id))
    if meter_id is None:
        raise NotFoundError(f"There is no label {label_id}.")
    with suppress(LostRaceError):  # It was revoked already.
        _act(connection, REVOKE, meter_id, by, label_id=label_id)


def declare_new_normal(connection: Connection, key: MeterKey, since: float, by: Signature) -> int:
    reached = require(connection, key).newest
    return _act(connection, NEW_NORMAL, key.id, by, since=since, reached=reached)


def log_length(connection: Connection) -> int:
    """Rises with every entry. The highest id would not, where commits overtake each other."""
    counts = (select(func.count()).select_from(table) for table in (labels, actions))
    return sum(connection.execute(count).scalar_one() for count in counts)


def standing_ids(connection: Connection) -> list[int]:
    return list(connection.scalars(select(labels.c.id).where(STANDS).order_by(labels.c.id)))


def load(connection: Connection, ids: Sequence[int]) -> list[Label]:
    query = select(meters.c.store, meters.c.meter, labels).join_from(labels, meters)
    return [
        Label(
            id=row.id,
            key=key_of(row),
            start=row.start,
            end=row.end,
            verdict=row.verdict,
            hours=conform(unpack(row.hours)["hours"], HOUR),
            question_id=row.question_id,
        )
        for some in in_lists(ids)
        for row in connection.execute(query.where(labels.c.id.in_(some)))
    ]


def new_normals(connection: Connection, key: MeterKey | None = None) -> list[NewNormal]:
    """All that were ever declared for this meter; or, of every meter, those not yet applied."""
    wanted = actions.c.id > meters.c.last_action if key is None else actions.c.meter_id == key.id
    query = select(meters.c.store, meters.c.meter, actions).join_from(actions, meters)
    query = query.where(actions.c.kind == NEW_NORMAL, wanted).order_by(actions.c.id)
    return [NewNormal(x.id, key_of(x), x.since, x.reached) for x in connection.execute(query)]


def _covered(connection: Connection, key: MeterKey, span: tuple[int, int]) -> Table:
    return hours_to_label(hours.of_meter(connection, key, *span), *span)


def _append(
    connection: Connection,
    key: MeterKey,
    span: tuple[int, int],
    verdict: Verdict,
    covered: Table,
    by: Signature,
    question_id: str | None,
    attempt: int,
) -> int:
    label_id: int = claim(
        connection,
        labels,
        meter_id=key.id,
        start=span[0],
        end=span[1],
        verdict=verdict,
        question_id=question_id,
        attempt=attempt,
        analyst=by.analyst,
        created_at=by.at,
        hours=pack({"hours": covered}),
    )
    return label_id


def _act(connection: Connection, kind: str, meter_id: int, by: Signature, **details: float) -> int:
    row = {"kind": kind, "meter_id": meter_id, "analyst": by.analyst, "created_at": by.at}
    return int(claim(connection, actions, **row, **details))
