"""What the product is measured against, on the same machine in the same run."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from kafka import KafkaConsumer
from river.anomaly import HalfSpaceTrees

from stream_ad.evaluation.simulator import simulate_fleet

_STORES, _DAYS = 10, 120
_LIMITS = dict(enumerate([(0, 100)] * 5 + [(0, 1000)] + [(-3, 9)] * 3 + [(0, 1)] * 2))


def message(store: str, stamp: float, value: float) -> bytes:
    moment = f"{datetime.fromtimestamp(stamp, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return json.dumps({"store": store, "timestamp": moment, "value": value}).encode()


def hand_written_rate() -> float:
    """Readings per CPU second of the pipeline that a user would write, without its start-up."""
    rows = [
        (stamp, store.name, value)
        for store in simulate_fleet(stores=_STORES, days=_DAYS, seed=0)
        for stamp, value in zip(store.time.tolist(), store.value.tolist(), strict=True)
    ]
    messages = [message(store, stamp, value) for stamp, store, value in sorted(rows)]
    began = time.process_time()
    _hand_written(messages)
    return len(messages) / (time.process_time() - began)


def _hand_written(messages: Sequence[bytes]) -> list[float]:
    values: dict[str, list[float]] = defaultdict(list)
    open_hours: dict[str, str] = {}
    models: dict[str, HalfSpaceTrees] = defaultdict(lambda: HalfSpaceTrees(limits=_LIMITS, seed=0))
    scores = []
    for raw in messages:
        reading = json.loads(raw)
        store, hour = reading["store"], reading["timestamp"][:13]
        if open_hours.setdefault(store, hour) != hour:
            weekday = datetime.fromisoformat(open_hours[store]).weekday()
            features = _features(np.array(values.pop(store)), weekday)
            scores.append(models[store].score_one(features))
            models[store].learn_one(features)
            open_hours[store] = hour
        values[store].append(reading["value"])
    return scores


def _features(values: np.ndarray, weekday: int) -> dict[int, float]:
    mean, std, total = values.mean(), values.std(), values.sum()
    shares, z = values[values > 0] / (total or 1), (values - mean) / (std or 1)
    spread = mean, std, values.max(), values.min(), np.median(values), total
    shape = -(shares * np.log(shares)).sum(), (z**3).mean(), (z**4).mean() - 3
    return dict(enumerate(map(float, (*spread, *shape, weekday == 4, weekday == 6))))


def bare_consumer_rate(address: str, topic: str, count: int) -> float:
    """Records a second of a kafka-python consumer that only decodes, from its first poll on."""
    with KafkaConsumer(
        topic, bootstrap_servers=address, auto_offset_reset="earliest", max_poll_records=20_000
    ) as consumer:
        while not (first := sum(map(len, consumer.poll(1000).values()))):
            pass
        began, seen = time.monotonic(), first
        while seen < count:
            for records in consumer.poll(1000).values():
                seen += len([json.loads(record.value) for record in records])
        return (seen - first) / (time.monotonic() - began)
