"""Readings that were set aside, each kept once however often it comes."""

import hashlib
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, select, update

from stream_ad.readings.messages import SetAside
from stream_ad.storage.database import in_lists, upsert
from stream_ad.storage.tables import rejections

_LONGEST_TEXT = 300  # Enough to recognise a reading by, however large it was.


def fingerprint(item: SetAside) -> str:
    """Leaves out the source, as a file may come again under another name."""
    identity = (item.line, item.store, item.meter, item.timestamp, item.value, str(item.reason))
    return hashlib.blake2b(repr((*identity, item.message)).encode(), digest_size=12).hexdigest()


def write(connection: Connection, items: Iterable[SetAside], now: float, *, imported: bool) -> None:
    rows = [
        {name: _storable(cell) for name, cell in item._asdict().items()}
        | {"fingerprint": fingerprint(item), "rejected_at": now, "unsent": not imported}
        for item in items
    ]
    if rows:
        connection.execute(upsert(connection, rejections).on_conflict_do_nothing(), rows)


def are_known(connection: Connection, items: Sequence[SetAside]) -> list[bool]:
    prints, column = [fingerprint(item) for item in items], rejections.c.fingerprint
    known: set[str] = set()
    for some in in_lists(prints):
        known.update(connection.scalars(select(column).where(column.in_(some))))
    return [name in known for name in prints]


def add_places(connection: Connection, places: Iterable[tuple[SetAside, str, int]]) -> None:
    """Say in which file and line each of these stored rejections stands."""
    rows = [
        {"name": fingerprint(item), "source": source, "line": line} for item, source, line in places
    ]
    if rows:
        unplaced = rejections.c.fingerprint == bindparam("name"), rejections.c.source.is_(None)
        connection.execute(update(rejections).where(*unplaced), rows)


def _storable(cell: object) -> object:
    """PostgreSQL refuses a NUL in text."""
    return cell[:_LONGEST_TEXT].replace("\0", "\ufffd") if isinstance(cell, str) else cell
