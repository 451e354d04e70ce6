"""The service's Prometheus metrics. None has a series per store."""

import time
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric

from stream_ad.errors import StorageError
from stream_ad.incidents.incident import Kind
from stream_ad.readings.batch import Reason
from stream_ad.readings.messages import LiveReason
from stream_ad.storage.census import take_census
from stream_ad.storage.database import Database

_KAFKA_EVENTS = ("offset_lost", "partitions_added", "store_moved", "topic_replaced")


class Metrics:
    """The attributes tell of this process. The other gauges tell of the whole database."""

    def __init__(self, database: Database) -> None:
        self.registry = registry = CollectorRegistry()
        self.readings = Counter(
            "stream_ad_readings", "Live readings taken, rejected ones included.", registry=registry
        )
        self.rejected = Counter(
            "stream_ad_readings_rejected", "Live readings set aside.", ["reason"], registry=registry
        )
        self.hours = Counter(
            "stream_ad_hours_closed", "Hours that live readings closed.", registry=registry
        )
        self.checkpoint_seconds = Histogram(
            "stream_ad_checkpoint_duration_seconds",
            "Time to load, score and commit one batch of live readings.",
            registry=registry,
        )
        self.published = Counter(
            "stream_ad_records_published", "Records sent to Kafka.", ["topic"], registry=registry
        )
        self.kafka_events = Counter(
            "stream_ad_kafka_events",
            "Changes to a topic that may have cost records or their order.",
            ["event"],
            registry=registry,
        )
        self.partitions = Gauge(
            "stream_ad_partitions", "Partitions this process reads.", ["topic"], registry=registry
        )
        self.waiting = Gauge(
            "stream_ad_waiting", "1 while this process waits.", ["dependency"], registry=registry
        )
        self.learner_active = Gauge(
            "stream_ad_learner_active", "1 in the learner that holds the lease.", registry=registry
        )
        for event in _KAFKA_EVENTS:
            self.kafka_events.labels(event)
        for reason in (*Reason, *LiveReason):
            self.rejected.labels(reason)  # A series that starts at 0 lets rate() see its first.
        ProcessCollector(registry=registry)
        registry.register(_DatabaseGauges(database))


class _DatabaseGauges:
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.read() as connection:
                census = take_census(connection, time.time())
        except StorageError:
            census = None
        yield _gauge("database_up", "Whether the database could be read.", census is not None)
        if census is None:
            return
        yield _gauge("meters", "Meters known.", census.meters)
        yield _gauge("inbox_readings", "Readings waiting for a worker.", census.waiting_readings)
        yield _gauge("open_questions", "Questions waiting for an answer.", census.open_questions)
        yield _gauge("model_version", "The newest model; 0 before any label.", census.model_version)
        by_kind = GaugeMetricFamily("stream_ad_open_incidents", "Open incidents.", labels=["kind"])
        for kind in get_args(Kind):
            by_kind.add_metric([kind], census.open_incidents.get(kind, 0))
        yield by_kind
        lag = GaugeMetricFamily(
            "stream_ad_consumer_lag_records", "Records not yet committed.", labels=["topic"]
        )
        caught_up = GaugeMetricFamily(
            "stream_ad_caught_up_timestamp_seconds",
            "All that had reached the topic by this time is committed.",
            labels=["topic"],
        )
        for topic, progress in census.progress.items():
            lag.add_metric([topic], progress.lag)
            caught_up.add_metric([topic], progress.caught_up_at)
        yield from (lag, caught_up)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"stream_ad_{name}", text, value=value)
