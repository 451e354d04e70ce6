"""Loads files of history into the database, alerting nobody."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from stream_ad.config import Register, Settings
from stream_ad.errors import StorageError
from stream_ad.files import FileOptions, ReadingFiles, open_readings
from stream_ad.readings.batch import MeterKey, Rejection
from stream_ad.readings.messages import SetAside
from stream_ad.service.history.comparison import compare, news_in, refusal, too_old
from stream_ad.service.history.pieces import Series, as_readings, pieces
from stream_ad.service.history.rebuild import rebuild, whole_series
from stream_ad.service.scoring import Outcome, StoredScorer, newest_reading
from stream_ad.storage import imports, meters, rejections
from stream_ad.storage.database import Database
from stream_ad.storage.register import KnownRegister

_MOST_LOCATED = 100_000  # Rejections that get their file and line. They wait in memory for it.
_ROWS_AT_ONCE = 20_000  # Of the files' own rejections, in one transaction.
_HEARTBEAT = 30.0  # Seconds between signs of life to the learner.


@dataclass
class Imported:
    meters: int
    readings: int
    """All that the files hold, new or not."""
    new: int = 0
    rebuilt: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    """By reason, without those that an earlier import set aside."""


def import_files(
    paths: Sequence[Path],
    options: FileOptions,
    settings: Settings,
    register: Register,
    *,
    may_rebuild: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Imported:
    with Database(settings.database.url) as database:
        # A file that cannot be read should not leave a new, empty database behind.
        stored = _summaries(database.open()) if database.exists() else {}
        register = KnownRegister(register, {key: known.spec for key, known in stored.items()})
        with open_readings(paths, options, register) as files:
            found = compare(database, files, register, _summaries(database.open()), time.time())
            if found.obstacles and not may_rebuild:
                raise refusal(found.obstacles)
            scorer = StoredScorer(database, settings, register, imported=True)
            with _announced(database, files.keys) as keep_alive:

                def on_step(done: int) -> None:
                    keep_alive()
                    progress(done, files.count)

                work = _Import(database, scorer, files, on_step)
                return work.run(sorted(found.altered) if may_rebuild else [])


class _Import:
    def __init__(
        self,
        database: Database,
        stored: StoredScorer,
        files: ReadingFiles,
        on_step: Callable[[int], None],
    ) -> None:
        self._database, self._stored, self._files, self._on_step = database, stored, files, on_step
        self._report = Imported(len(files.keys), files.count + len(files.rejected))
        self._unplaced: list[Rejection] = []
        self._done = 0

    def run(self, to_rebuild: Sequence[MeterKey]) -> Imported:
        for series in whole_series(self._files, to_rebuild):
            self._count([series], *rebuild(self._database, self._stored, series))
            self._report.rebuilt += 1
        rebuilt = set(to_rebuild)
        for piece in pieces(self._files) if len(rebuilt) < len(self._files.keys) else ():
            self._feed([series for series in piece if series.key not in rebuilt])
        self._keep_unreadable_rows()
        self._place_rejections()
        return self._report

    def _feed(self, piece: Sequence[Series]) -> None:
        scorer, new = self._stored.scorer, 0

        def feed(connection: Connection) -> Outcome:
            nonlocal new
            now, fresh = time.time(), []
            for series in piece:
                key = series.key
                news = news_in(connection, series, scorer.register.spec(*key), now)
                # Checked before the start too, but live readings may have overtaken the import.
                if obstacle := too_old(news.earliest, newest_reading(scorer, key)):
                    raise refusal({key: obstacle})
                fresh.append(news.series)
            new = len(readings := as_readings(fresh))
            return Outcome(scorer.feed(readings, now=now))

        outcome = self._stored.apply([series.key for series in piece], feed)
        self._count(piece, new, outcome.results.rejections)

    def _count(self, piece: Sequence[Series], new: int, refused: Sequence[Rejection]) -> None:
        self._report.new += new
        self._report.rejected.update(str(rejection.reason) for rejection in refused)
        self._unplaced += refused[: _MOST_LOCATED - len(self._unplaced)]
        self._done += sum(len(series.time) for series in piece)
        self._on_step(self._done)

    def _keep_unreadable_rows(self) -> None:
        for rows in self._files.rejected.iter_slices(_ROWS_AT_ONCE):
            items = [SetAside(**row) for row in rows.iter_rows(named=True)]
            with self._database.write() as connection:
                known = rejections.are_known(connection, items)
                new = [item for item, is_known in zip(items, known, strict=True) if not is_known]
                rejections.write(connection, new, time.time(), imported=True)
            self._report.new += len(new)
            self._report.rejected.update(item.reason for item in new)

    def _place_rejections(self) -> None:
        """Left for last, because finding the lines means reading the files again."""
        if self._unplaced:
            places = self._files.locate(self._unplaced).select("source", "line").iter_rows()
            pairs = zip(self._unplaced, places, strict=True)
            found = [(SetAside.of(x), source, line) for x, (source, line) in pairs if source]
            with self._database.write() as connection:
                rejections.add_places(connection, found)


def _summaries(database: Database) -> dict[MeterKey, meters.Summary]:
    with database.read() as connection:
        return meters.summaries(connection)


@contextmanager
def _announced(database: Database, keys: Sequence[MeterKey]) -> Iterator[Callable[[], None]]:
    """Keep a running learner from spending the day's questions on half of the history."""
    # Named after its meters, so that an import that resumes clears what the killed one left.
    import_id, last = hashlib.blake2b(repr(keys).encode(), digest_size=8).hexdigest(), 0.0

    def keep_alive() -> None:
        nonlocal last
        if (now := time.time()) - last >= _HEARTBEAT:
            with database.write() as connection:
                imports.note_alive(connection, import_id, last := now)

    keep_alive()
    try:
        yield keep_alive
    finally:
        # On a full disk this fails too. The entry then lapses, and the first error is the news.
        with suppress(StorageError), database.write() as connection:
            imports.note_ended(connection, import_id, time.time())
