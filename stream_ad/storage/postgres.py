"""What PostgreSQL needs so that no lost server or frozen client holds anyone up for long."""

import re

from sqlalchemy import URL, Connection, Engine, create_engine, text
from sqlalchemy.exc import DBAPIError, OperationalError

# Left alone, TCP takes a quarter of an hour or more to notice a server that vanished.
_CONNECTION = {
    "application_name": "stream-ad",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_CONTENDED = ("55P03", "40P01")  # A lock timed out; a deadlock.
_FORBIDDEN = "42501"
# A broken connection, exhausted resources, a shutdown, our own idle limit, a standby.
_PASSING = ("08", "53", "57", "25P03", "25006")
# A refusal to connect comes without a code.
_TURNED_AWAY = re.compile(r"authentication failed|no password|does not exist|pg_hba|invalid")

_LIMIT_WAITS = text(
    "SELECT set_config('lock_timeout', :limit, true),"
    " set_config('idle_in_transaction_session_timeout', :limit, true)"
)
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = current_setting('application_name')"
    " AND backend_xid IS NOT NULL AND wait_event_type = 'Client'"
    " AND state_change < clock_timestamp() - make_interval(secs => :seconds)"
)


def engine(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_CONNECTION, **url.query})
    return create_engine(url, pool_pre_ping=True)


def limit_waits(connection: Connection, seconds: float) -> None:
    """For this transaction alone: a reader holds no lock, and may think as long as it likes."""
    connection.execute(_LIMIT_WAITS, {"limit": f"{round(seconds * 1000)}ms"})


def end_stalled_writers(connection: Connection, seconds: float) -> None:
    """Disconnect stream-ad's own sessions that hold locks and have stopped talking.

    The idle limit misses a client that froze halfway through a pipeline of statements, since the
    server counts that session as active.
    """
    connection.execute(_END_STALLED, {"seconds": seconds})


def is_contended(error: DBAPIError) -> bool:
    return _state(error) in _CONTENDED


def is_forbidden(error: DBAPIError) -> bool:
    return _state(error) == _FORBIDDEN


def may_pass(error: DBAPIError) -> bool:
    """Whether waiting could help, as it would not with a wrong password."""
    if state := _state(error):
        return state.startswith(_PASSING)
    is_lost = isinstance(error, OperationalError) or error.connection_invalidated
    return is_lost and not _TURNED_AWAY.search(str(error.orig))


def _state(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlstate", None) or ""
