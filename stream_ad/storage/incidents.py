"""The latest snapshot of each incident."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, delete, or_, select

from stream_ad.incidents.incident import DATA_FAULTS, Incident
from stream_ad.readings.batch import MeterKey
from stream_ad.storage.database import in_lists, upsert
from stream_ad.storage.meters import key_of
from stream_ad.storage.tables import incidents, meters

_COLUMNS = [field.name for field in fields(Incident) if field.name != "key"]


def write(connection: Connection, snapshots: Iterable[Incident], *, imported: bool) -> None:
    rows = [
        {name: getattr(incident, name) for name in _COLUMNS}
        | {"meter_id": incident.key.id, "imported": imported, "revision": 1, "unsent": not imported}
        for incident in snapshots
    ]
    if not rows:
        return
    new = upsert(connection, incidents)
    changes: dict[str, Any] = {name: new.excluded[name] for name in _COLUMNS if name != "id"}
    changes["revision"] = incidents.c.revision + 1
    if not imported:
        # A fault that began in imported history is news once live readings show it too, but
        # not if all that they show is its end.
        is_past = incidents.c.imported & new.excluded.end.is_not(None)
        changes |= {"imported": is_past, "unsent": True}
    connection.execute(new.on_conflict_do_update(index_elements=["id"], set_=changes), rows)


def keep_only(connection: Connection, key: MeterKey, ids: set[str]) -> None:
    stored = connection.scalars(select(incidents.c.id).where(incidents.c.meter_id == key.id))
    for some in in_lists(list(set(stored) - ids)):
        connection.execute(delete(incidents).where(incidents.c.id.in_(some)))


def of_use_since(connection: Connection, time: float) -> list[Incident]:
    """The incidents that are no data faults and had not ended by then."""
    query = select(meters.c.store, meters.c.meter, incidents).join_from(incidents, meters)
    lasting = or_(incidents.c.end.is_(None), incidents.c.end > time)
    return [
        Incident(key=key_of(row), **{name: getattr(row, name) for name in _COLUMNS})
        for row in connection.execute(query.where(lasting, incidents.c.kind.not_in(DATA_FAULTS)))
    ]
