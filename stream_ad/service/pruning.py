"""Keeps the database within the retention settings, a little at a time."""

import time
from collections.abc import Callable

import structlog

from stream_ad.config import Settings
from stream_ad.readings.batch import DAY, HOUR, MeterKey
from stream_ad.service.leadership import Term
from stream_ad.storage import imports, meters, retention

_INTERVAL = 6 * HOUR  # Between rounds. Retention is counted in days.
_METERS, _REJECTIONS = 10, 5000  # In one transaction, which on SQLite holds up the worker.

_log = structlog.get_logger()


class Pruner:
    def __init__(
        self, term: Term, settings: Settings, clock: Callable[[], float] = time.time
    ) -> None:
        self._term, self._keep, self._clock = term, settings.retention, clock
        self._publishes = bool(settings.kafka.bootstrap_servers)
        self._waiting: list[MeterKey] | None = None
        self._due, self._deleted = 0.0, 0

    def step(self) -> bool:
        """Never true: the rest between steps lets other writers in."""
        if (now := self._clock()) < self._due:
            return False
        with self._term.database.read() as connection:
            if imports.any_running(connection, now):
                return False  # It finds where to resume by what is stored.
            if self._waiting is None:
                self._waiting = list(meters.all_keys(connection).values())
        keep, unsent = self._keep, self._publishes
        with self._term.write() as connection:
            before = now - keep.rejection_days * DAY
            refused = retention.prune_rejections(
                connection, before, _REJECTIONS, keep_unsent=unsent
            )
            history = sum(
                retention.prune_meter(connection, key, keep.history_days, keep_unsent=unsent)
                for key in self._waiting[-_METERS:]
            )
        del self._waiting[-_METERS:]
        self._deleted += refused + history
        if not self._waiting and refused < _REJECTIONS:
            if self._deleted:
                _log.info("old rows deleted", count=self._deleted)
            self._waiting, self._due, self._deleted = None, now + _INTERVAL, 0
        return False
