"""A meter's saved state, and its raw readings by UTC day."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, bindparam, delete, func, select, update

from stream_ad.arrays import Floats, pack, unpack
from stream_ad.config import MeterSpec
from stream_ad.errors import NotFoundError
from stream_ad.monitor.meter import SavedMeter
from stream_ad.readings.batch import DAY, MeterKey
from stream_ad.storage.database import LostRaceError, claim, in_lists, upsert
from stream_ad.storage.tables import baselines, days, meters

_SPEC = select(meters.c.spec).where(meters.c.id == bindparam("id"))  # Run per meter and batch.
_parse_spec = lru_cache(maxsize=4096)(MeterSpec.model_validate_json)  # Most meters share theirs.


class Summary(NamedTuple):
    """What is known of a meter without unpacking its state."""

    version: int
    spec: MeterSpec
    newest: float
    heard_at: float | None
    last_action: int


class Change(NamedTuple):
    """A meter's new state."""

    key: MeterKey
    based_on: int
    """The version that was loaded, or 0 for a new meter."""
    saved: SavedMeter
    newest: float
    new_baseline: bool = True
    heard_at: float | None = None
    last_action: int | None = None
    partition: int | None = None


def key_of(row: Row[*tuple[Any, ...]]) -> MeterKey:
    return MeterKey(row.store, row.meter)


def all_keys(connection: Connection) -> dict[int, MeterKey]:
    rows = connection.execute(select(meters.c.id, meters.c.store, meters.c.meter))
    return {row.id: key_of(row) for row in rows}


def versions(connection: Connection, keys: Sequence[MeterKey]) -> dict[MeterKey, int]:
    query = select(meters.c.store, meters.c.meter, meters.c.version)
    return {
        key_of(row): row.version
        for some in in_lists(keys)
        for row in connection.execute(query.where(meters.c.id.in_([key.id for key in some])))
    }


def partitions(connection: Connection, keys: Sequence[MeterKey]) -> dict[MeterKey, int]:
    """Where each of these meters last came from, if it ever came from Kafka."""
    query = select(meters.c.store, meters.c.meter, meters.c.partition)
    return {
        key_of(row): row.partition
        for some in in_lists(keys)
        for row in connection.execute(query.where(meters.c.id.in_([key.id for key in some])))
        if row.partition is not None
    }


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(meters)).scalar_one()


def summaries(
    connection: Connection, keys: Sequence[MeterKey] | None = None
) -> dict[MeterKey, Summary]:
    """Of those of these meters that are stored, or of all."""
    query = select(meters.c.store, meters.c.meter, *(meters.c[name] for name in Summary._fields))
    parts = (
        query.where(meters.c.id.in_([key.id for key in some])) for some in in_lists(keys or ())
    )
    rows = [
        row for part in ([query] if keys is None else parts) for row in connection.execute(part)
    ]
    return {
        key_of(x): Summary(x.version, _parse_spec(x.spec), x.newest, x.heard_at, x.last_action)
        for x in rows
    }


def stored_spec(connection: Connection, key: MeterKey) -> MeterSpec | None:
    text = connection.scalar(_SPEC, {"id": key.id})
    return _parse_spec(text) if text else None


def require(connection: Connection, key: MeterKey) -> Summary:
    if summary := summaries(connection, [key]).get(key):
        return summary
    raise NotFoundError(f"Store {key.store!r} has no meter {key.meter!r}.")


def unheard_since(connection: Connection, time: float) -> list[MeterKey]:
    """The meters that were live, but have sent nothing since then."""
    query = select(meters.c.store, meters.c.meter).where(meters.c.heard_at < time)
    return [key_of(row) for row in connection.execute(query)]


def hour_writes(connection: Connection) -> int:
    """A number that changes whenever a checkpoint changes any hour."""
    return int(connection.scalar(select(func.sum(meters.c.hour_writes))) or 0)


def load(connection: Connection, key: MeterKey) -> tuple[SavedMeter, Floats, Floats]:
    """What `Scorer.restore` takes."""
    query = select(meters.c.spec, meters.c.head, baselines.c.state, meters.c.log_from)
    spec, *rest = connection.execute(query.join(baselines).where(meters.c.id == key.id)).one()
    saved = SavedMeter(_parse_spec(spec), *rest)
    return saved, *readings(connection, key, saved.log_from * DAY)


def readings(
    connection: Connection, key: MeterKey, first: float = 0.0, last: float | None = None
) -> tuple[Floats, Floats]:
    """The times and values in the whole UTC days from that of `first` to that of `last`."""
    query = select(days.c.readings).where(
        days.c.meter_id == key.id, days.c.day >= int(first // DAY)
    )
    if last is not None:
        query = query.where(days.c.day <= int(last // DAY))
    found = [unpack(blob) for blob in connection.scalars(query.order_by(days.c.day))]
    time = np.concatenate([np.zeros(0), *(day["time"] for day in found)])
    value = np.concatenate([np.zeros(0), *(day["value"] for day in found)])
    return time, value


def compare_and_set(
    connection: Connection, changes: Iterable[Change], with_hours: set[int]
) -> None:
    """Write the heads. `with_hours` are the ids of the meters whose hours changed too."""
    states = []
    # In one order everywhere, so that two checkpoints cannot deadlock.
    for change in sorted(changes, key=lambda change: change.key):
        meter_id, saved = change.key.id, change.saved
        given = {name: getattr(change, name) for name in ("heard_at", "last_action", "partition")}
        row = {name: value for name, value in given.items() if value is not None} | {
            "version": change.based_on + 1,
            "newest": change.newest,
            "log_from": saved.log_from,
            "spec": saved.spec.model_dump_json(exclude_unset=True),
            "head": saved.head,
        }
        if change.based_on == 0:
            first = {"id": meter_id, "hour_writes": 1, "last_action": 0} | change.key._asdict()
            claim(connection, meters, **(first | row))
        else:
            writes = meters.c.hour_writes + int(meter_id in with_hours)
            ours = update(meters).where(
                meters.c.id == meter_id, meters.c.version == change.based_on
            )
            if connection.execute(ours.values(hour_writes=writes), row).rowcount == 0:
                raise LostRaceError(change.key)
        if change.new_baseline:
            states.append({"meter_id": meter_id, "state": saved.baseline})
    if states:
        new = upsert(connection, baselines)
        replace = new.on_conflict_do_update(
            index_elements=["meter_id"], set_={"state": new.excluded.state}
        )
        connection.execute(replace, states)


def day_rows(changed: Mapping[MeterKey, tuple[Floats, Floats]]) -> list[dict[str, Any]]:
    rows = []
    for key, (time, value) in changed.items():
        numbers, firsts = np.unique(time // DAY, return_index=True)
        bounds = [*firsts.tolist(), len(time)]
        for day, first, end in zip(numbers.tolist(), bounds, bounds[1:], strict=False):
            blob = pack({"time": time[first:end], "value": value[first:end]})
            rows.append({"meter_id": key.id, "day": int(day), "readings": blob})
    return rows


def delete_days(connection: Connection, key: MeterKey) -> None:
    connection.execute(delete(days).where(days.c.meter_id == key.id))


def write_days(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        new = upsert(connection, days)
        changes = {"readings": new.excluded.readings}
        connection.execute(
            new.on_conflict_do_update(index_elements=["meter_id", "day"], set_=changes), rows
        )
