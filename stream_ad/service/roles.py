"""The jobs that make up the worker and the learner. Each runs in a thread of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from stream_ad.config import Register, Settings
from stream_ad.service.alerts.alerter import Alerter
from stream_ad.service.alerts.alertmanager import Alertmanager
from stream_ad.service.alerts.courier import Courier, Route
from stream_ad.service.kafka.answers import answer_feed
from stream_ad.service.kafka.cluster import Cluster
from stream_ad.service.kafka.feed import Feed
from stream_ad.service.kafka.relay import Relay
from stream_ad.service.leadership import Job, Lease, Term, WhileActive
from stream_ad.service.learning import StoredLearner
from stream_ad.service.metrics import Metrics
from stream_ad.service.pruning import Pruner
from stream_ad.service.worker import CHECKPOINT_READINGS, Worker
from stream_ad.storage.database import Database


class Loop(NamedTuple):
    name: str
    step: Callable[[], bool]
    close: Callable[[], None] | None = None
    needs: str | None = None
    """What must answer before the process is ready."""


def worker_loops(
    database: Database,
    settings: Settings,
    register: Register,
    metrics: Metrics,
    cluster: Cluster | None,
) -> Iterator[Loop]:
    worker = Worker(database, settings, register, metrics)
    yield Loop("worker", worker.step)
    if cluster:
        feed = Feed(
            cluster,
            database,
            metrics,
            topic=cluster.topics["readings"],
            group="stream-ad-workers",
            batch=CHECKPOINT_READINGS,
            take=worker.take,
            on_claim=worker.forget_meters,
        )
        yield Loop("worker.readings", feed.step, feed.close, needs="kafka")


def learner_loops(
    database: Database,
    settings: Settings,
    metrics: Metrics,
    cluster: Cluster | None,
    console_url: str,
) -> Iterator[Loop]:
    lease = Lease(database, settings.failover_seconds, metrics)

    def while_active(name: str, make: Callable[[Term], Job]) -> Loop:
        job = WhileActive(lease, make)
        return Loop(name, job.step, job.close)

    yield Loop("learner.lease", lease.step, lease.close)
    yield while_active("learner", lambda term: StoredLearner(database, settings, write=term.write))
    yield while_active("learner.retention", lambda term: Pruner(term, settings))
    yield while_active("learner.alerts", lambda term: Alerter(term, settings.alerts))
    for number, url in enumerate(dict.fromkeys(settings.alerts.alertmanagers), 1):
        route = Route(
            Alertmanager(url, settings.alerts), console_url, settings.alerts.resend_seconds
        )
        yield while_active(
            f"learner.courier.{number}", partial(Courier, route=route, metrics=metrics)
        )
    if cluster:
        yield while_active("learner.answers", lambda term: answer_feed(cluster, term, metrics))
        yield while_active("learner.relay", lambda term: Relay(cluster, term, metrics))
