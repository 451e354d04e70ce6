"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from stream_ad.errors import ConfigError, StorageError
from stream_ad.storage import schema

LOCK_TIMEOUT = 30.0
"""Seconds to wait for another writer. The longest checkpoint, of a rebuild, takes a few."""

_MOST_PARAMETERS = 500  # In one IN list; old builds of SQLite allow 999 in a statement.
_IN_MEMORY = (None, "", ":memory:")  # Each connection would get an empty database of its own.
_Item = TypeVar("_Item")

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Check that its disk has space, and try again.",
    sqlite3.SQLITE_BUSY: "Another process has kept it locked. Try again.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and is writable, or set database.url.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable, or set database.url.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
}


class LostRaceError(Exception):
    """Another writer got there first, and nothing was written. Reload, and do the work again."""


class BusyError(StorageError):
    """The database stayed locked. Nothing was written, and it is safe to try again."""


class Database:
    """Safe to share between threads. `open` it before use."""

    def __init__(self, url: str) -> None:
        self._url = _parsed(url)
        self._is_sqlite = self._url.get_backend_name() == "sqlite"
        self.name = str(self._url.database if self._is_sqlite else self._url)  # Hides a password.
        self._engine = _sqlite_engine(self._url) if self._is_sqlite else _server_engine(self._url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    def exists(self) -> bool:
        """False if connecting would create it."""
        return not self._is_sqlite or Path(self.name).exists()

    def open(self) -> Self:
        """Create or upgrade the tables, which also shows at once whether they can be written."""
        with self.write() as connection:
            schema.upgrade(connection, self.name)
        return self

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which holds up no writer."""
        with self._explained(), self._engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        with self._explained(), self._engine.begin() as connection:
            if self._is_sqlite:
                # A transaction that took the lock only at its first write could not wait for it.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise  # A bug, which deserves its traceback.
        except DBAPIError as error:
            code = _sqlite_code(error.orig)
            cause = str(error.orig).strip().partition("\n")[0]
            remedy = _REMEDIES.get(code, "Check database.url.")
            kind = BusyError if code == sqlite3.SQLITE_BUSY else StorageError
            raise kind(f"Cannot use the database {self.name}: {cause}. {remedy}") from error


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes ON CONFLICT, which both databases spell alike."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def claim(connection: Connection, table: Table, **row: Any) -> Any:
    """Insert a row and return its key, unless a rival has taken one of its unique values."""
    statement = upsert(connection, table).values(row).on_conflict_do_nothing()
    key = connection.scalar(statement.returning(*table.primary_key))
    if key is None:
        raise LostRaceError(table.name)
    return key


def in_lists(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    for first in range(0, len(items), _MOST_PARAMETERS):
        yield items[first : first + _MOST_PARAMETERS]


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    backend = url.get_backend_name()
    if backend == "postgresql" or (backend == "sqlite" and url.database not in _IN_MEMORY):
        return url
    raise ConfigError(
        "database.url must name a SQLite file, as in sqlite:///stream-ad.db, "
        "or a PostgreSQL database, as in postgresql://user@host/name."
    )


def _server_engine(url: URL) -> Engine:
    try:
        return create_engine(url, pool_pre_ping=True)
    except ImportError as error:
        raise ConfigError(f"PostgreSQL needs a driver: pip install {error.name}.") from None


def _sqlite_engine(url: URL) -> Engine:
    # Without a bound on connections, a reader never queues behind writers that wait for the lock.
    engine = create_engine(url, connect_args={"timeout": LOCK_TIMEOUT}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # `read` and `write` say BEGIN themselves.
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """When two processes create the file together, this one statement does not wait its turn."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _sqlite_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _sqlite_code(error: BaseException | None) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
