"""Scored hours: columns for the API, and the whole record for the learner."""

import json
import math
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.lib import format as npy
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select, update

from stream_ad.arrays import Floats, Table, conform, stack
from stream_ad.detectors.hour import HOUR, is_telling
from stream_ad.readings.batch import MeterKey
from stream_ad.storage import bulk
from stream_ad.storage.database import in_lists, upsert
from stream_ad.storage.tables import hours, layouts

_FIELDS = json.dumps(npy.dtype_to_descr(HOUR))
LAYOUT = zlib.crc32(_FIELDS.encode()) >> 1
"""Names this release's layout of HOUR, so that a later release can still read its records."""


def write_closed(connection: Connection, closed: Table, *, imported: bool) -> None:
    """An hour closes once. Only a rebuild finds its row there already, and replaces it."""
    if len(closed) == 0:
        return
    _record_layout(connection)
    shared, again = _first_revision(imported), _next_revision(imported)
    bulk.put(connection, hours, _columns(closed), shared=shared, if_present=again)


def write_revised(connection: Connection, revised: Table, *, imported: bool) -> None:
    """New figures for closed hours. `score` stays as it was given, or absent."""
    if len(revised) == 0:
        return
    new = upsert(connection, hours)
    figures = _next_revision(imported) | {
        "total": new.excluded.total,
        "coverage": new.excluded.coverage,
        "expected": func.coalesce(hours.c.expected, new.excluded.expected),
        "current_score": func.coalesce(new.excluded.current_score, hours.c.current_score),
    }
    inputs = {name: new.excluded[name] for name in ("layout", "record", "telling")}
    plain, judged = (
        new.on_conflict_do_update(index_elements=list(hours.primary_key), set_=changes)
        for changes in (figures, figures | inputs)
    )
    _record_layout(connection)
    has_features = ~np.isnan(revised["features"][:, 0])
    columns, shared = _columns(revised), _first_revision(imported) | {"score": None}
    for is_judged, *values in zip(has_features.tolist(), *columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        connection.execute(judged if is_judged else plain, row | shared)


def write_current_scores(
    connection: Connection, key: MeterKey, scored: Table, scores: Floats
) -> None:
    statement = update(hours).where(
        hours.c.meter_id == key.id,
        hours.c.start == bindparam("hour"),
        hours.c.current_score.is_distinct_from(bindparam("new")),
    )
    # In single precision, as the scorer gives them, so that an unchanged score is no revision.
    pairs = zip(scored["start"].tolist(), scores.astype(HOUR["score"]).tolist(), strict=True)
    if rows := [{"hour": start, "new": score} for start, score in pairs]:
        changed = statement.values(current_score=bindparam("new"), **_next_revision(imported=False))
        connection.execute(changed, rows)


def keep_only(connection: Connection, key: MeterKey, starts: set[int]) -> None:
    own = hours.c.meter_id == key.id
    stored = connection.scalars(select(hours.c.start).where(own))
    for some in in_lists(list(set(stored) - starts)):
        connection.execute(delete(hours).where(own, hours.c.start.in_(some)))


def of_meter(
    connection: Connection, key: MeterKey, start: float, end: float | None = None
) -> Table:
    """The records of the hours that start in the half-open span, oldest first."""
    span = [hours.c.start >= math.ceil(start)]
    if end is not None:
        span.append(hours.c.start < math.ceil(end))
    found = _records(connection, hours.c.meter_id == key.id, *span)
    return found.take(found["start"].argsort())


def recent(connection: Connection, span: int, *, only_telling: bool) -> Table:
    """At least the fleet's hours within `span` of its newest scored one, in no order."""
    # Naming both values lets the one index serve either kind of query.
    kinds = [True] if only_telling else [True, False]
    for kind in kinds:
        newest = connection.scalar(select(func.max(hours.c.start)).where(hours.c.telling == kind))
        if newest is not None:
            return _records(connection, hours.c.telling.in_(kinds), hours.c.start > newest - span)
    return stack([], HOUR)


def _records(connection: Connection, *conditions: ColumnElement[bool]) -> Table:
    found: dict[int, bytearray] = defaultdict(bytearray)
    query = select(hours.c.layout, hours.c.record).where(*conditions)
    for layout, record in connection.execute(query):
        found[layout] += record
    tables = (np.frombuffer(data, _dtype(connection, layout)) for layout, data in found.items())
    return stack((conform(table, HOUR) for table in tables), HOUR)


def _dtype(connection: Connection, layout: int) -> np.dtype[Any]:
    if layout == LAYOUT:
        return HOUR
    fields = connection.execute(select(layouts.c.fields).where(layouts.c.id == layout)).scalar_one()
    return npy.descr_to_dtype(json.loads(fields))


def _record_layout(connection: Connection) -> None:
    row = upsert(connection, layouts).values(id=LAYOUT, fields=_FIELDS)
    connection.execute(row.on_conflict_do_nothing())


def _first_revision(imported: bool) -> dict[str, Any]:
    return {"layout": LAYOUT, "revision": 1, "unsent": not imported}


def _next_revision(imported: bool) -> dict[str, Any]:
    return {"revision": hours.c.revision + 1, "unsent": hours.c.unsent if imported else True}


def _columns(table: Table) -> bulk.Columns:
    scores = _or_null(table["score"])
    return {
        "meter_id": table["meter"].tolist(),
        "start": table["start"].tolist(),
        "total": _or_null(table["total"]),
        "coverage": table["coverage"].tolist(),
        "expected": _or_null(table["expected"]),
        "score": scores,
        "current_score": scores,
        "model": table["model"].tolist(),
        "telling": is_telling(table).tolist(),
        "record": np.frombuffer(table.tobytes(), f"V{HOUR.itemsize}").tolist(),
    }


def _or_null(values: Floats) -> list[float | None]:
    """SQLite would store NaN as NULL, and PostgreSQL as NaN."""
    cells = values.astype(object)
    cells[~np.isfinite(values)] = None
    return list(cells)
