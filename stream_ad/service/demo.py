"""The service on a simulated fleet, with its past in the database and its future on a feed."""

import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np

from stream_ad.config import Register, Settings
from stream_ad.config.settings import DatabaseSettings
from stream_ad.evaluation.simulator import SimulatedStore, simulate_fleet
from stream_ad.readings.batch import HOUR, MINUTE, MeterKey, Readings
from stream_ad.service.runner import Service
from stream_ad.service.scoring import Outcome, StoredScorer
from stream_ad.storage import inbox, questions
from stream_ad.storage.database import Database

STORES, PAST_DAYS = 8, 60  # Enough for a handful of faults, and done in seconds.
_FUTURE_DAYS = 30  # After which the meters fall silent.
_ZONE = "Europe/Brussels"
_INTERVAL = 5 * MINUTE  # A simulated reading is stamped at its start, and sent at its end.
_QUESTION_WAIT = 20.0  # Seconds. The settings may allow no question at all.


def run_demo(
    settings: Settings,
    on_progress: Callable[[str], None],
    on_ready: Callable[[str, str | None], None],
) -> None:
    """Runs until stopped. `on_ready` gets the address, and the id of an open question."""
    first_day = datetime.now(UTC).date() - timedelta(days=PAST_DAYS)
    days = PAST_DAYS + _FUTURE_DAYS
    fleet = list(
        simulate_fleet(
            stores=STORES, days=days, seed=settings.seed, start=first_day, timezone=_ZONE
        )
    )
    register = Register(stores={store.name: store.settings for store in fleet})
    with tempfile.TemporaryDirectory(prefix="stream-ad-demo-") as folder:
        database = DatabaseSettings(url=f"sqlite:///{Path(folder, 'demo.db')}")
        settings = settings.model_copy(update={"database": database})
        with Service(settings, register) as service:
            on_progress(f"Scoring {PAST_DAYS} days of {STORES} simulated stores...")
            live_from = time.time() - HOUR  # So that the feed has something to send at once.
            scorer = StoredScorer(service.database, settings, register, imported=True)
            for store in fleet:
                if not service.stopping:
                    _load_past(scorer, store, live_from)
            service.repeat("feed", _Feed(service.database, fleet, live_from).step)
            service.start()
            question = _first_question(service) if settings.labels.per_day else None
            if service.url and not service.stopping:
                on_ready(service.url, question)
            service.wait()


class _Feed:
    def __init__(self, database: Database, fleet: Sequence[SimulatedStore], start: float) -> None:
        self._database, self._fleet, self._sent_until = database, fleet, start

    def step(self) -> bool:
        now = time.time()
        span = [self._sent_until, now - _INTERVAL]
        due = [
            {
                "store": store.name,
                "timestamp": datetime.fromtimestamp(store.time[row], UTC),
                "value": float(store.value[row]),
            }
            for store in self._fleet
            for row in range(*store.time.searchsorted(span))
        ]
        if due:
            with self._database.write() as connection:
                inbox.put(connection, msgspec.json.encode(due), len(due), now)
            self._sent_until = span[1]
        return False


def _load_past(stored: StoredScorer, store: SimulatedStore, end: float) -> None:
    past, keys = store.time < end, [MeterKey(store.name)]
    readings = Readings(keys, np.zeros(past.sum(), int), store.time[past], store.value[past])
    stored.apply(keys, lambda _: Outcome(stored.scorer.feed(readings)))


def _first_question(service: Service) -> str | None:
    deadline = time.monotonic() + _QUESTION_WAIT
    while not service.stopping and time.monotonic() < deadline:
        with service.database.read() as connection:
            if asked := questions.history(connection):
                return asked[0].id
        time.sleep(0.1)
    return None
