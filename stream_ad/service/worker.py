"""The worker role: live readings to the scorer, and the clock to meters that have gone quiet."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import structlog
from sqlalchemy import Connection

from stream_ad.config import MeterSpec, Register, Settings
from stream_ad.readings.batch import MINUTE, MeterKey, Readings
from stream_ad.readings.messages import Decoder, SetAside, split
from stream_ad.service.kafka.feed import Delivery
from stream_ad.service.kafka.readings import decode
from stream_ad.service.metrics import Metrics
from stream_ad.service.scoring import NEW_NORMAL_SPAN, Outcome, StoredScorer, newest_reading
from stream_ad.storage import hours, inbox, labels, meters, offsets
from stream_ad.storage.admission import Admission
from stream_ad.storage.database import Database, LostRaceError, UnavailableError, in_lists

CHECKPOINT_READINGS = 20_000  # Few enough to commit in a second or so, while posts wait.
_TICK_INTERVAL = 30.0  # Seconds. The shortest wait that a tick can end is a minute and a half.
_OUTAGE = 120.0  # Seconds without being caught up. A rebalance or a restart takes less.
_NAMED = 5  # Stores in one line of the log.

_log = structlog.get_logger()


class Worker:
    """`step` and `take` may run in two threads, so that the inbox never waits for a broker."""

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
        self._scorer, self._scoring = self._stored.scorer, threading.Lock()
        self._max_meters = settings.readings.max_meters
        self._topic = settings.kafka.readings_topic
        self._grace = settings.readings.grace_minutes * MINUTE
        # Nobody could send during an outage, so after one, senders get the grace period to resend.
        self._trusted_from = clock() + self._grace
        self._next_check = 0.0

    def step(self) -> bool:
        """Do a little work, and say whether more may be waiting. After a lost race, call again."""
        try:
            return self._step(self._clock())
        except UnavailableError:
            self._trusted_from = self._clock() + self._grace
            raise

    def take(self, delivery: Delivery) -> None:
        """Score records from Kafka, and commit their offsets with the results."""
        assert self._topic
        with self._database.read() as connection:
            decoder = self._decoder(connection)
            readings, partitions = decode(delivery, decoder, self._topic, self._clock())
            before = meters.partitions(connection, list(partitions))
        latest = {key: numbers[-1] for key, numbers in partitions.items()}
        set_aside = [*delivery.set_aside, *decoder.set_aside]
        self._score(readings, decoder.specs, set_aside, moves=delivery.moves, partitions=latest)
        self._report_moves(partitions, before)

    def forget_meters(self) -> None:
        """After a rebalance, many are another worker's. The rest are loaded again when needed."""
        with self._scoring:
            self._stored.forget(list(self._scorer.meters))

    def _step(self, now: float) -> bool:
        with self._database.read() as connection:
            declared = labels.new_normals(connection)
            batches, caught_up = inbox.oldest(connection, CHECKPOINT_READINGS)
        if batches:
            self._take_posted(batches)
        for new_normal in declared:
            self._attempt([new_normal.key], partial(self._start_over, new_normal))
            _log.info("new normal applied", id=new_normal.id, **new_normal.key._asdict())
        # A meter whose readings are waiting in the inbox is not quiet.
        if caught_up and now >= self._next_check:
            self._next_check = now + _TICK_INTERVAL
            self._tick(now)
        return bool(batches)

    def _decoder(self, connection: Connection) -> Decoder:
        register, loaded = self._scorer.register, self._scorer.meters
        return Decoder("live", Admission(connection, register, self._max_meters, loaded))

    def _attempt(self, keys: Sequence[MeterKey], work: Callable[[Connection], Outcome]) -> Outcome:
        with self._scoring:
            return self._stored.attempt(keys, work)

    def _take_posted(self, batches: Sequence[inbox.Batch]) -> None:
        with self._database.read() as connection:
            decoder = self._decoder(connection)
            for batch in batches:
                for place, message in enumerate(split(batch.body), 1):
                    decoder.add(message, batch.received_at, place)
        ids = [batch.id for batch in batches]
        self._score(decoder.readings(), decoder.specs, decoder.set_aside, inbox_ids=ids)

    def _score(
        self,
        readings: Readings,
        decoded_as: Mapping[MeterKey, MeterSpec],
        set_aside: Sequence[SetAside],
        **taken: Any,
    ) -> None:
        """`taken` are the fields of the outcome that say where the readings came from."""
        assert readings.received is not None
        latest = np.zeros(len(readings.keys))
        np.maximum.at(latest, readings.meter, readings.received)
        heard_at = {key: at for key, at in zip(readings.keys, latest.tolist(), strict=True) if at}

        def feed(_: Connection) -> Outcome:
            for key in heard_at.keys() & self._scorer.meters.keys():
                now, then = self._scorer.meters[key].spec, decoded_as[key]
                if (now.timezone, now.stamps) != (then.timezone, then.stamps):
                    raise LostRaceError(key)  # A rebuild has changed what its local stamps mean.
            with self._metrics.scoring_seconds.time():
                return Outcome(self._scorer.feed(readings), set_aside, heard_at=heard_at, **taken)

        with self._metrics.checkpoint_seconds.time():
            results = self._attempt(list(heard_at), feed).results
        self._metrics.last_checkpoint.set_to_current_time()
        reasons = Counter(str(item.reason) for item in set_aside)
        reasons.update(str(item.reason) for item in results.rejections)
        self._metrics.readings.inc(len(readings) + len(set_aside))
        self._metrics.hours.inc(len(results.hours))
        for reason, count in reasons.items():
            self._metrics.rejected.labels(reason).inc(count)
        if reasons:
            _log.info("readings set aside", reasons=dict(reasons))
        _log.debug("checkpoint", readings=len(readings), hours=len(results.hours))

    def _report_moves(
        self, now: Mapping[MeterKey, Sequence[int]], before: Mapping[MeterKey, int]
    ) -> None:
        """State goes by meter, so nothing is lost; but only one partition keeps an order."""
        moved = {key.store for key, x in now.items() if len({*x, before.get(key, x[0])}) > 1}
        if moved:
            self._metrics.kafka_events.labels("store_moved").inc(len(moved))
            _log.warning(
                "stores came on another partition, so their readings may be out of order",
                stores=sorted(moved)[:_NAMED],
                count=len(moved),
                remedy="Key each reading by its store, with one partitioner for all senders.",
            )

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
            horizon = self._horizon(connection, now)
            if horizon < now - _OUTAGE:
                self._trusted_from = now + self._grace + _TICK_INTERVAL
            if now < self._trusted_from:
                return
            quiet = meters.unheard_since(connection, horizon - self._grace)

        def tick(keys: Sequence[MeterKey], _: Connection) -> Outcome:
            return Outcome(self._scorer.tick(horizon, keys))

        for keys in in_lists(quiet):
            self._attempt(keys, partial(tick, keys))

    def _horizon(self, connection: Connection, now: float) -> float:
        """The moment up to which every partition has been read, whichever worker has it."""
        if self._topic is None:
            return now
        progress = offsets.progress(connection).get(self._topic)
        return min(progress.caught_up_at, now) if progress else 0.0
