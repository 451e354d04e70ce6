"""The worker role: posted readings to the scorer, and the clock to meters that have gone quiet."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import structlog
from sqlalchemy import Connection

from stream_ad.config import Register, Settings
from stream_ad.readings.batch import MINUTE, MeterKey
from stream_ad.readings.messages import Decoder, split
from stream_ad.service.metrics import Metrics
from stream_ad.service.scoring import NEW_NORMAL_SPAN, Outcome, StoredScorer, newest_reading
from stream_ad.storage import hours, inbox, labels, meters
from stream_ad.storage.admission import Admission
from stream_ad.storage.database import Database, in_lists

_CHECKPOINT_READINGS = 20_000  # Few enough to commit in a second or so, while posts wait.
_TICK_INTERVAL = 30.0  # Seconds. The shortest wait that a tick can end is a minute and a half.

_log = structlog.get_logger()


class Worker:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        register: Register,
        metrics: Metrics,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database, self._metrics, self._clock = database, metrics, clock
        self._stored = StoredScorer(database, settings, register)
        self._scorer = self._stored.scorer
        self._grace = settings.readings.grace_minutes * MINUTE
        # Nobody could post while the service was down, so senders get the grace period to resend.
        self._most_meters = settings.readings.max_meters
        self._next_tick = clock() + self._grace

    def step(self) -> bool:
        """Do a little work, and say whether more may be waiting. After a lost race, call again."""
        now = self._clock()
        with self._database.read() as connection:
            declared = labels.new_normals(connection)
            batches, caught_up = inbox.oldest(connection, _CHECKPOINT_READINGS)
        if batches:
            self._feed(batches)
        for new_normal in declared:
            self._stored.attempt([new_normal.key], partial(self._start_over, new_normal))
            _log.info("new normal applied", id=new_normal.id, **new_normal.key._asdict())
        # A meter whose readings are waiting in the inbox is not quiet.
        if caught_up and now >= self._next_tick:
            self._tick(now)
            self._next_tick = now + _TICK_INTERVAL
        return bool(batches)

    def _feed(self, batches: Sequence[inbox.Batch]) -> None:
        with self._database.read() as connection:
            admission = Admission(connection, self._scorer.register, self._most_meters)
            decoder = Decoder("live", admission)
            for batch in batches:
                for place, message in enumerate(split(batch.body), 1):
                    decoder.add(message, batch.received_at, place)
        readings, ids = decoder.readings(), [batch.id for batch in batches]
        assert readings.received is not None
        heard_at = {key: float(readings.received[rows].max()) for key, rows in readings.by_meter()}

        def feed(_: Connection) -> Outcome:
            return Outcome(self._scorer.feed(readings), decoder.set_aside, ids, heard_at)

        with self._metrics.checkpoint_seconds.time():
            results = self._stored.attempt(list(heard_at), feed).results
        reasons = Counter(str(item.reason) for item in decoder.set_aside)
        reasons.update(str(item.reason) for item in results.rejections)
        self._metrics.readings.inc(len(readings) + len(decoder.set_aside))
        self._metrics.hours.inc(len(results.hours))
        for reason, count in reasons.items():
            self._metrics.rejected.labels(reason).inc(count)
        if reasons:
            _log.info("readings set aside", reasons=dict(reasons))
        _log.debug("checkpoint", readings=len(readings), hours=len(results.hours))

    def _start_over(self, declared: labels.NewNormal, connection: Connection) -> Outcome:
        key = declared.key
        if meters.require(connection, key).last_action >= declared.id:
            return Outcome(self._scorer.tick(0.0, []))  # Another worker or a rebuild did it.
        since = max(declared.since, newest_reading(self._scorer, key) - NEW_NORMAL_SPAN)
        results = self._scorer.new_normal(key, hours.of_meter(connection, key, since))
        return Outcome(results, last_action=declared.id)

    def _tick(self, now: float) -> None:
        """The database says who is quiet, as memory knows only who has spoken since the start."""
        with self._database.read() as connection:
            quiet = meters.unheard_since(connection, now - self._grace)

        def tick(keys: Sequence[MeterKey], _: Connection) -> Outcome:
            return Outcome(self._scorer.tick(now, keys))

        for keys in in_lists(quiet):
            self._stored.attempt(keys, partial(tick, keys))
