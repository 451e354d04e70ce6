"""The scorer, with its state in the database and a copy in memory."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from sqlalchemy import Connection

from stream_ad.config import Register, Settings
from stream_ad.monitor.scorer import Results, Scorer
from stream_ad.readings.batch import DAY, MeterKey
from stream_ad.readings.messages import SetAside
from stream_ad.storage import meters, models, offsets
from stream_ad.storage.checkpoint import Checkpoint
from stream_ad.storage.database import Database, LostRaceError

NEW_NORMAL_SPAN = 56 * DAY
"""The most history that a new normal is learned from: as much as a baseline remembers."""

_log = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    """What a piece of work did, and what must be committed together with it."""

    results: Results
    set_aside: Sequence[SetAside] = ()
    """Besides the scorer's own rejections."""
    inbox_ids: Sequence[int] = ()
    heard_at: Mapping[MeterKey, float] = field(default_factory=dict)
    last_action: int | None = None
    moves: Sequence[offsets.Move] = ()
    partitions: Mapping[MeterKey, int] = field(default_factory=dict)


class StoredScorer:
    def __init__(
        self, database: Database, settings: Settings, register: Register, *, imported: bool = False
    ) -> None:
        self.scorer = Scorer(settings, register)
        self._database, self._imported = database, imported
        self._recipe = models.recipe_of(settings)
        self._versions: dict[MeterKey, int] = {}
        self._newest_model = 0

    def attempt(self, keys: Sequence[MeterKey], work: Callable[[Connection], Outcome]) -> Outcome:
        """Bring these meters up to date, let `work` use the scorer on them, and commit.

        `work` sees the database as it was when they were loaded. If another writer has changed
        one of them since, this raises LostRaceError and leaves no trace.
        """
        try:
            with self._database.read() as connection:
                self.follow_model(connection)
                self._load(connection, keys)
                outcome = work(connection)
            self._commit(outcome)
        except BaseException:
            self.forget(keys)  # Memory is ahead of the database, and so no longer true.
            raise
        return outcome

    def apply(self, keys: Sequence[MeterKey], work: Callable[[Connection], Outcome]) -> Outcome:
        """Attempt it until it wins. Each loss is another writer's progress."""
        while True:
            with suppress(LostRaceError):
                return self.attempt(keys, work)

    def forget(self, keys: Sequence[MeterKey]) -> None:
        for key in keys:
            self._versions.pop(key, None)
            self.scorer.meters.pop(key, None)

    def follow_model(self, connection: Connection) -> None:
        if models.newest_version(connection) == self._newest_model:
            return
        if stored := models.newest(connection):
            self._newest_model = stored.version
            # One of another detector is about to be replaced by the learner.
            if stored.recipe == self._recipe:
                self.scorer.model = self.scorer.detector.load(stored.state)
                self.scorer.model_version = stored.version

    def _load(self, connection: Connection, keys: Sequence[MeterKey]) -> None:
        for key, version in meters.versions(connection, keys).items():
            if self._versions.get(key) != version:
                saved, stamps, values = meters.load(connection, key)
                if ignored := self.scorer.restore(key, saved, stamps, values):
                    _log.warning(
                        "a stored meter keeps these settings until import --rebuild",
                        settings=ignored,
                        **key._asdict(),
                    )
                self._versions[key] = version

    def _commit(self, outcome: Outcome) -> None:
        results, changes = outcome.results, []
        for key in results.changed:
            meter, version = self.scorer.meters[key], self._versions.get(key, 0)
            changes.append(
                meters.Change(
                    key,
                    based_on=version,
                    saved=meter.save(with_baseline=meter.has_new_baseline or not version),
                    newest=meter.stream.log.newest,
                    heard_at=outcome.heard_at.get(key),
                    last_action=outcome.last_action,
                    partition=outcome.partitions.get(key),
                )
            )
        if changes or outcome.inbox_ids or outcome.moves or outcome.set_aside:
            source = None if self._imported else "live"  # An import fills in the file and line.
            refused = [SetAside.of(rejection, source) for rejection in results.rejections]
            Checkpoint(
                now=time.time(),
                results=results,
                changes=changes,
                set_aside=[*outcome.set_aside, *refused],
                inbox_ids=outcome.inbox_ids,
                moves=outcome.moves,
                # An import's steps are long, and a busy analyst could keep it from ever finishing.
                newest_model=None if self._imported else self._newest_model,
                imported=self._imported,
            ).commit(self._database)
        for change in changes:
            self._versions[change.key] = change.based_on + 1
            self.scorer.meters[change.key].has_new_baseline = False


def newest_reading(scorer: Scorer, key: MeterKey) -> float:
    """The stamp of the meter's newest accepted reading, or 0."""
    return scorer.meters[key].stream.log.newest if key in scorer.meters else 0.0
