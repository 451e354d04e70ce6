"""Plays the demo's past: its readings, and in the last days questions that get true answers."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_ad.config import Register, Settings
from stream_ad.evaluation.simulator import SimulatedStore
from stream_ad.labeling.questions import Verdict
from stream_ad.readings.batch import DAY, HOUR, MeterKey, Readings
from stream_ad.service.demo.fleet import INTERVAL
from stream_ad.service.learning import StoredLearner
from stream_ad.service.scoring import Outcome, StoredScorer
from stream_ad.storage import labels, questions
from stream_ad.storage.database import Database

_ANSWERED_DAYS = 7
_ANALYST = "simulated analyst"


def play_past(
    database: Database,
    settings: Settings,
    register: Register,
    fleet: Sequence[SimulatedStore],
    end: float,
) -> Iterator[None]:
    """Yields between steps, so that the caller can stop."""
    stored = StoredScorer(database, settings, register)
    start = 0.0
    for days_back in range(_ANSWERED_DAYS, 0, -1):
        morning = end - days_back * DAY
        _score(stored, fleet, start, morning)
        yield
        _ask_and_answer(database, settings, fleet, morning)
        yield
        start = morning
    _score(stored, fleet, start, end)
    # A worker would first give senders some minutes to catch up.
    stored.apply(list(stored.scorer.meters), lambda _: Outcome(stored.scorer.tick(end)))


def _score(stored: StoredScorer, fleet: Sequence[SimulatedStore], start: float, end: float) -> None:
    keys = [MeterKey(store.name) for store in fleet]
    rows = [slice(*store.time.searchsorted([start, end])) for store in fleet]
    meter = np.repeat(np.arange(len(fleet)), [some.stop - some.start for some in rows])
    time = np.concatenate([store.time[some] for store, some in zip(fleet, rows, strict=True)])
    value = np.concatenate([store.value[some] for store, some in zip(fleet, rows, strict=True)])
    readings = Readings(keys, meter, time, value, received=time + INTERVAL)
    stored.apply(keys, lambda _: Outcome(stored.scorer.feed(readings)))


def _ask_and_answer(
    database: Database, settings: Settings, fleet: Sequence[SimulatedStore], now: float
) -> None:
    learner = StoredLearner(database, settings, lambda: now)
    learner.step()
    stores = {store.name: store for store in fleet}
    with database.write() as connection:
        for question in questions.history(connection):
            if question.verdict is None:
                verdict = _truth(stores[question.key.store], question.hour)
                labels.answer(connection, question.id, verdict, labels.Signature(_ANALYST, now))
    while learner.step():
        pass


def _truth(store: SimulatedStore, hour: float) -> Verdict:
    rows = slice(*store.time.searchsorted([hour, hour + HOUR]))
    return "anomalous" if store.anomaly[rows].any() else "normal"
