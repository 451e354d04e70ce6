"""One member of a consumer group, whose place in each partition is kept in the database."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError
from kafka.structs import MemberState

from stream_ad.readings.messages import LiveReason, SetAside
from stream_ad.service.kafka.cluster import BrokerError, Cluster
from stream_ad.service.metrics import Metrics
from stream_ad.storage import offsets
from stream_ad.storage.database import Database
from stream_ad.storage.offsets import FencedError, Move, Place

_POLL_MS = 200  # Also the longest that a fetch keeps another request waiting behind it.
_JOIN_POLL_MS = 1000
_JOIN_SESSIONS = 3  # Timeouts to try for. A rebalance waits one for a member that has died.
_FETCH_BYTES = 8 * 2**20  # From one broker at a time. With `batch`, this bounds the memory.
_LOOK_SECONDS = 2.0  # Between looks at the ends of the partitions.
_HEARTBEATS = 5  # In one session timeout.

_log = structlog.get_logger()


class Delivery(NamedTuple):
    """Records, and what must be committed in one transaction with their effects."""

    records: Mapping[int, Sequence[Any]]
    """By partition."""
    moves: Sequence[Move]
    set_aside: Sequence[SetAside] = ()


def received_at(record: Any, now: float) -> float:
    """The record's timestamp, unless its sender left that out or put it in the future."""
    return min(float(record.timestamp) / 1000, now) if record.timestamp > 0 else now


class Feed:
    """Hands each record to `take` until one call has committed it.

    Whatever goes wrong, the way back is the same: claim the partitions again, and go on from the
    offsets in the database.
    """

    def __init__(
        self,
        cluster: Cluster,
        database: Database,
        metrics: Metrics,
        *,
        topic: str,
        group: str,
        batch: int,
        take: Callable[[Delivery], None],
        on_claim: Callable[[], None] = lambda: None,
    ) -> None:
        self._cluster, self._database, self._metrics = cluster, database, metrics
        self._topic, self._group, self._batch = topic, cluster.settings.prefix + group, batch
        self._take, self._on_claim = take, on_claim
        self._consumer: Any = None
        self._places: dict[Any, Place] | None = None
        """None until the assigned partitions are claimed."""
        self._pending: Delivery | None = None
        self._join_polls, self._looked_at = 0, 0.0
        self._targets: dict[Any, tuple[int, float]] = {}
        """Where each partition ended at some moment, until it has been read that far."""

    def step(self) -> bool:
        """Always true: it does its own waiting, and a pause between polls can undo a join."""
        try:
            with self._cluster.explained():
                self._step()
        except FencedError:
            self._disown()
            raise
        except BrokerError:
            self.close()
            raise
        return True

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        self._disown()
        if consumer:
            with suppress(KafkaError):
                consumer.close(autocommit=False, timeout_ms=_JOIN_POLL_MS)

    def _step(self) -> None:
        if self._consumer is None:
            self._connect()
        if self._consumer.group_metadata().state != MemberState.STABLE:
            self._join()
        elif self._places is None:
            self._claim()
        elif delivery := self._pending or self._poll():
            self._deliver(delivery)
        if self._places is not None and time.monotonic() - self._looked_at >= _LOOK_SECONDS:
            self._look_at_ends(self._places)

    def _connect(self) -> None:
        cluster = self._cluster
        cluster.create_topics()
        cluster.describe(self._topic)
        self._consumer = cluster.connect(
            KafkaConsumer,
            group_id=self._group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # Records that are gone must not be skipped in silence.
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            session_timeout_ms=cluster.patience_ms,
            heartbeat_interval_ms=cluster.patience_ms // _HEARTBEATS,
            max_poll_records=self._batch,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=_POLL_MS,
            metrics_enabled=False,
        )
        self._consumer.subscribe([self._topic], listener=_Listener(self._consumer, self._disown))
        self._join_polls = 0

    def _join(self) -> None:
        self._disown()
        if self._join_polls * _JOIN_POLL_MS > _JOIN_SESSIONS * self._cluster.patience_ms:
            raise BrokerError(f"Cannot join the consumer group {self._group}. Check the brokers.")
        self._join_polls += 1
        self._consumer.poll(_JOIN_POLL_MS)

    def _disown(self) -> None:
        self._places, self._pending, self._targets = None, None, {}
        self._metrics.partitions.labels(self._topic).set(0)

    def _claim(self) -> None:
        consumer, topic = self._consumer, self._topic
        own = sorted(consumer.assignment())
        topic_id, numbers = self._cluster.describe(topic)
        starts = consumer.beginning_offsets([TopicPartition(topic, x) for x in numbers])
        if not starts.keys() >= set(own):
            raise BrokerError(f"The topic {topic} changed while its partitions were handed out.")
        with self._database.write() as connection:
            firsts = {name.partition: offset for name, offset in starts.items()}
            known = offsets.register(connection, topic, topic_id, firsts)
            places = {name: offsets.claim(connection, topic, name.partition) for name in own}
        if known.was_replaced:
            self._report("topic_replaced", "the topic was replaced, and is read from its start")
        elif 0 < known.partitions < len(numbers):
            self._report("partitions_added", "partitions were added", now=len(numbers))
        self._on_claim()
        for name, place in places.items():
            consumer.seek(name, place.offset)
        consumer.resume(*own)
        self._places, self._looked_at = places, 0.0
        self._metrics.partitions.labels(topic).set(len(own))
        _log.info("partitions claimed", topic=topic, partitions=[x.partition for x in own])

    def _poll(self) -> Delivery | None:
        self._join_polls = 0
        try:
            polled = self._consumer.poll(_POLL_MS)
        except OffsetOutOfRangeError as error:
            return self._restart(error.args[0])
        if not (self._places and polled):
            return None
        moves = [Move(self._places[name], x[-1].offset + 1) for name, x in polled.items()]
        return Delivery({name.partition: records for name, records in polled.items()}, moves)

    def _restart(self, lost: Mapping[Any, int]) -> Delivery | None:
        """Go on from the oldest record that the broker has, and leave a note that lasts."""
        if self._places is None:
            return None
        moves, notes = [], []
        for name, first in self._consumer.beginning_offsets(list(lost)).items():
            self._consumer.seek(name, first)
            moves.append(Move(self._places[name], first))
            text = (
                f"Offsets {lost[name]} to {first - 1} were deleted before they were read. "
                "Send those records again, and consider raising the topic's retention."
                if lost[name] < first
                else f"The partition no longer reaches offset {lost[name]}, so the broker has "
                f"lost records. It is read again from offset {first}."
            )
            place = f"{name.topic}/{name.partition}", lost[name]
            notes.append(SetAside(*place, None, None, None, None, LiveReason.OFFSET_LOST, text))
        return Delivery({}, moves, notes)

    def _deliver(self, delivery: Delivery) -> None:
        assert self._places is not None
        self._pending = delivery  # Nothing more is fetched until this has been committed.
        self._take(delivery)
        self._pending = None
        for start, to in delivery.moves:
            self._places[TopicPartition(start.topic, start.partition)] = start._replace(offset=to)
        for note in delivery.set_aside:
            self._report("offset_lost", "records are gone", at=note.source, cause=note.message)

    def _look_at_ends(self, places: dict[Any, Place]) -> None:
        """Record the lag and how recently each partition was caught up. It also tests the line."""
        consumer, now = self._consumer, time.time()
        ends = consumer.end_offsets(list(places) or [TopicPartition(self._topic, 0)])
        # A position can be past the last record: transactions leave markers, and compaction gaps.
        skips = [
            Move(place, position)
            for name, place in places.items()
            if (position := consumer.position(name, _POLL_MS) or 0) > place.offset
        ]
        if skips:
            self._deliver(Delivery({}, skips))
        with self._database.write() as connection:
            for name, place in places.items():
                offsets.note_end(connection, place, ends[name], self._caught_up(place, ends, now))
        self._looked_at = time.monotonic()
        if places:  # Only for lag tools, so nobody waits for the reply.
            consumer.commit_async(
                {x: OffsetAndMetadata(p.offset, "", -1) for x, p in places.items()}
            )

    def _caught_up(self, place: Place, ends: Mapping[Any, int], now: float) -> float | None:
        """A busy partition is never read to its end, but does reach where it ended earlier."""
        name = TopicPartition(place.topic, place.partition)
        if place.offset >= ends[name]:
            self._targets.pop(name, None)
            return now
        target, since = self._targets.setdefault(name, (ends[name], now))
        if place.offset < target:
            return None
        self._targets[name] = ends[name], now
        return since

    def _report(self, event: str, text: str, **details: object) -> None:
        self._metrics.kafka_events.labels(event).inc()
        _log.warning(text, topic=self._topic, **details)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the library's own thread, during a poll, where nothing may block."""

    def __init__(self, consumer: Any, disown: Callable[[], None]) -> None:
        self._consumer, self._disown = consumer, disown

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self._disown()

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._disown()
        for name in assigned:
            self._consumer.pause(name)
            self._consumer.seek(name, 0)  # Any position will do until the claim gives the true one.
