"""What analysts say about incidents, and the causes and notes that go with labels."""

import math
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, ScalarSelect, delete, func, select

from stream_ad.errors import ConflictError, NotFoundError
from stream_ad.labeling.questions import Verdict
from stream_ad.readings.batch import HOUR
from stream_ad.storage import labels as log
from stream_ad.storage.console_tables import acknowledgements, label_notes
from stream_ad.storage.database import LostRaceError, claim, upsert
from stream_ad.storage.labels import STANDS, Signature
from stream_ad.storage.meters import key_of
from stream_ad.storage.tables import hours, incidents, labels, meters

# The hours around these faults may be perfectly normal, so a verdict must not teach with them.
_NOT_ABOUT_USE = ("silent_meter", "wrong_clock", "unit_change")


class Remarks(NamedTuple):
    cause: str | None = None
    note: str | None = None


def _of_standing_verdict(column: Any) -> ScalarSelect[Any]:
    query = select(column).join_from(label_notes, labels)
    own = label_notes.c.incident_id == incidents.c.id
    return query.where(own, STANDS).correlate(incidents).scalar_subquery()


VERDICT, LABEL_ID = _of_standing_verdict(labels.c.verdict), _of_standing_verdict(labels.c.id)
"""Of an incident in the enclosing query: `anomalous` if confirmed, `normal` if dismissed."""
NOT_DISMISSED = VERDICT.is_distinct_from("normal")


def annotate(connection: Connection, label_id: int, remarks: Remarks) -> None:
    """Like the verdict, the first remarks stay."""
    row = upsert(connection, label_notes).values(label_id=label_id, **remarks._asdict())
    connection.execute(row.on_conflict_do_nothing())


def acknowledge(connection: Connection, incident_id: str, by: Signature) -> None:
    _require(connection, incident_id)
    row = {"incident_id": incident_id, "analyst": by.analyst, "created_at": by.at}
    connection.execute(upsert(connection, acknowledgements).values(row).on_conflict_do_nothing())


def unacknowledge(connection: Connection, incident_id: str) -> None:
    _require(connection, incident_id)
    own = acknowledgements.c.incident_id == incident_id
    connection.execute(delete(acknowledgements).where(own))


def judge(
    connection: Connection, incident_id: str, verdict: Verdict, remarks: Remarks, by: Signature
) -> int:
    """Label the incident's hours so far, and return the label's id. The first verdict wins."""
    incident = _require(connection, incident_id)
    verdicts = select(labels.c.id, labels.c.verdict, STANDS.label("stands")).join(label_notes)
    earlier = connection.execute(verdicts.where(label_notes.c.incident_id == incident_id)).all()
    if first := next((row for row in earlier if row.stands), None):
        if first.verdict == verdict:
            return int(first.id)
        done = "dismissed" if first.verdict == "normal" else "confirmed"
        raise ConflictError(f"The incident is already {done}. Revoke label {first.id} first.")

    span = _span(connection, incident)
    link = {"incident_id": incident_id, "attempt": len(earlier)} | remarks._asdict()
    try:
        with connection.begin_nested():  # The loser's label must not stay behind.
            label_id = log.add(connection, key_of(incident), span, verdict, by, may_be_empty=True)
            claim(connection, label_notes, label_id=label_id, **link)
    except LostRaceError:  # Another verdict came in between, so this one is now a second.
        return judge(connection, incident_id, verdict, remarks, by)
    return label_id


def _require(connection: Connection, incident_id: str) -> Row[*tuple[Any, ...]]:
    query = select(meters.c.store, meters.c.meter, meters.c.newest, incidents).join(incidents)
    if row := connection.execute(query.where(incidents.c.id == incident_id)).first():
        return row
    raise NotFoundError(f"There is no incident {incident_id!r}.")


def _span(connection: Connection, incident: Row[*tuple[Any, ...]]) -> tuple[int, int]:
    start = math.floor(incident.start)
    if incident.kind in _NOT_ABOUT_USE:
        return start, start
    # A burst starts within an hour, and a label takes the hours that start within its span.
    around = hours.c.meter_id == incident.meter_id, hours.c.start.between(start - HOUR + 1, start)
    first = connection.scalar(select(func.min(hours.c.start)).where(*around))
    return first or start, max(math.ceil(incident.end or incident.newest), start + 1)
