"""The metrics that are read from the database at each scrape."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import Connection

from stream_ad.config import Settings
from stream_ad.errors import StorageError
from stream_ad.incidents.incident import Kind
from stream_ad.labeling.questions import Verdict
from stream_ad.service.metrics import NAMESPACE, Metrics
from stream_ad.storage import alerts, census, mutes, offsets
from stream_ad.storage.database import Database
from stream_ad.web.views.learning import learning

_INCIDENT = alerts.Labels._fields


class Gauges:
    """All that `/metrics` serves. The fleet's part names stores, so it is for the web role."""

    def __init__(
        self, database: Database, settings: Settings, metrics: Metrics, *, with_fleet: bool
    ) -> None:
        self._database, self._settings, self._metrics = database, settings, metrics
        self._parts = (_pipeline, _fleet, _learning) if with_fleet else (_pipeline,)
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def collect(self) -> list[Metric]:
        try:
            with self._database.read() as connection:
                now = time.time()
                found = [x for part in self._parts for x in part(connection, self._settings, now)]
        except StorageError:
            found = []
        self._metrics.database_up.set(bool(found))
        return [*self._metrics.registry.collect(), *found]


def _pipeline(connection: Connection, settings: Settings, now: float) -> Iterator[Metric]:
    count, since = census.inbox_depth(connection)
    yield _one("inbox_readings", "Posted readings that wait for a worker.", count)
    yield _one("inbox_age_seconds", "How long the oldest of them has waited.", _age(since, now))
    yield _one(
        "last_reading_timestamp_seconds",
        "When the newest committed live reading arrived, or 0.",
        census.last_heard(connection),
    )
    if not settings.kafka.bootstrap_servers:
        return
    # A topic that nobody ever read is behind. One that is no longer configured is not.
    names = {kind: settings.kafka.prefix + name for kind, name in settings.kafka.topics}
    known, unread = offsets.progress(connection), offsets.Progress(0, 0.0)
    topics = {names[x]: known.get(names[x], unread) for x in ("readings", "answers")}
    yield _by(
        "topic",
        "consumer_lag_records",
        "Records not yet committed, as last seen.",
        {topic: x.lag for topic, x in topics.items()},
    )
    yield _by(
        "topic",
        "caught_up_timestamp_seconds",
        "All that had reached the topic by this time is committed.",
        {topic: x.caught_up_at for topic, x in topics.items()},
    )
    unsent = {names[kind]: count for kind, count in census.unsent(connection).items()}
    yield _by("topic", "unsent_records", "Committed rows that wait for Kafka.", unsent)


def _fleet(connection: Connection, _: Settings, now: float) -> Iterator[Metric]:
    yield _by("state", "meters", "Meters known.", census.meters_by_state(connection))
    muted = mutes.muted_stores(connection, now)
    yield _one("muted_stores", "Stores whose incidents alert nobody for now.", len(muted))

    opened = census.open_incidents(connection)
    kinds = dict.fromkeys(get_args(Kind), 0) | Counter(x.labels.kind for x in opened)
    yield _by("kind", "open_incidents", "Open incidents that nobody dismissed.", kinds)
    yield _family(
        "incident_start_timestamp_seconds",
        "When an open incident began.",
        _INCIDENT,
        ((x.labels, x.start) for x in opened),
    )
    yield _family(
        "incident_excess",
        "An open incident's use above what was expected, so far.",
        (*_INCIDENT, "unit"),
        (((*x.labels, x.unit), x.excess) for x in opened),
    )
    yield _family(
        "incident_cost",
        "That excess at the meter's tariff.",
        (*_INCIDENT, "currency"),
        (((*x.labels, x.currency), x.cost) for x in opened),
    )
    yield _family(
        "incident_daily_cost",
        "What an open incident costs a day, at its mean rate.",
        (*_INCIDENT, "currency"),
        (((*x.labels, x.currency), x.cost_per_day) for x in opened),
    )
    yield _family(
        "incident_alert",
        "1 for each alert that is firing, with the labels that it was first given.",
        _INCIDENT,
        ((labels, 1) for labels in alerts.firing(connection)),
    )


def _learning(connection: Connection, settings: Settings, now: float) -> Iterator[Metric]:
    count, since = census.queue_depth(connection, now)
    yield _one("open_questions", "Questions that wait for an answer.", count)
    yield _one("question_age_seconds", "How long the oldest of them has waited.", _age(since, now))

    view = learning(connection, settings.labels, now)
    yield _one("expired_questions", "Questions that were never answered.", view.expired)
    yield _one("budget_questions", "Questions allowed in a day.", view.per_day)
    yield _one("budget_spent_questions", "Questions issued today.", view.days[-1].asked)
    verdicts = dict.fromkeys(get_args(Verdict), 0) | census.labels_by_verdict(connection)
    yield _by("verdict", "labels", "Labels that stand.", verdicts)
    # The view pools all but the busiest arms, of which ALBA has 120 a meter.
    yield _by("arm", "arm_pulls", "Questions asked.", {x.arm: x.pulls for x in view.arms})
    yield _by(
        "arm",
        "arm_reward",
        "The mean of an arm's last 20 rewards.",
        {x.arm: x.recent_reward[-1] for x in view.arms},
    )
    yield _one("model_version", "The newest model; 0 before any label.", view.model_version)
    trained_at = census.model_time(connection)
    yield _one("model_timestamp_seconds", "When the newest model was trained.", trained_at)


def _age(since: float | None, now: float) -> float:
    return 0.0 if since is None else max(now - since, 0.0)


def _one(name: str, text: str, value: float | None) -> Metric:
    return _family(name, text, (), [((), value)])


def _by(label: str, name: str, text: str, values: Mapping[str, float | None]) -> Metric:
    return _family(name, text, [label], (([key], value) for key, value in values.items()))


def _family(
    name: str,
    text: str,
    labels: Sequence[str],
    series: Iterable[tuple[Sequence[str | None], float | None]],
) -> Metric:
    """A value that is unknown has no series."""
    family = GaugeMetricFamily(f"{NAMESPACE}_{name}", text, labels=labels)
    for names, value in series:
        if value is not None:
            family.add_metric([x or "" for x in names], value)
    return family
