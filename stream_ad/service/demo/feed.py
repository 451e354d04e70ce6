"""Sends the simulated readings as their time comes."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from stream_ad.evaluation.simulator import SimulatedStore
from stream_ad.service.demo.fleet import INTERVAL
from stream_ad.storage import inbox
from stream_ad.storage.database import Database


class Feed:
    def __init__(self, database: Database, fleet: Sequence[SimulatedStore], start: float) -> None:
        self._database, self._fleet, self._sent_until = database, fleet, start

    def step(self) -> bool:
        now = time.time()
        span = [self._sent_until, now - INTERVAL]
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
