"""Scores and incidents follow from each meter's readings alone, however they are handed over."""

import numpy as np
import pytest

from stream_ad import MeterKey, Readings, Settings
from stream_ad.evaluation.simulator import simulate_fleet
from stream_ad.monitor.scorer import Scorer
from tests.monitor.shops import DAY, hours_in


def fleet(seed, stores=3, days=45):
    """Simulated stores, whose readings are now and then late, repeated or missing for hours."""
    rng = np.random.default_rng(seed)
    simulated = list(simulate_fleet(stores=stores, days=days, seed=seed))
    meter = np.concatenate([np.full(len(store.time), n) for n, store in enumerate(simulated)])
    time = np.concatenate([store.time for store in simulated])
    value = np.concatenate([store.value for store in simulated])
    age = time - time[0]
    value += 150 * ((meter == 0) & (abs(age - 14.5 * DAY) < 4000))
    rows = np.flatnonzero((meter != 1) | (abs(age - 15 * DAY) > 20_000))
    rows = np.concatenate([rows, rng.choice(rows, 20)])
    delay = rng.exponential(5000, len(rows)) * (rng.random(len(rows)) < 0.003)
    rows = rows[np.argsort(time[rows] + delay, kind="stable")]
    return Readings([MeterKey(s.name) for s in simulated], meter[rows], time[rows], value[rows])


def part(readings, rows):
    return Readings(readings.keys, readings.meter[rows], readings.time[rows], readings.value[rows])


def outcome(results):
    incidents = {incident.id: incident for result in results for incident in result.incidents}
    return hours_in(results).tobytes(), incidents


@pytest.mark.parametrize(
    ("name", "seed", "days"), [("fleet", 0, 45), ("fleet", 1, 45), ("ssdo", 2, 18), ("hst", 3, 18)]
)
def test_neither_batching_nor_saving_and_loading_changes_a_bit(name, seed, days):
    settings, rng = Settings(detector={"name": name}), np.random.default_rng(seed)
    readings = fleet(seed, days=days)
    whole = outcome([Scorer(settings).feed(readings)])
    assert len(whole[1]) >= 2

    scorer, results = Scorer(settings), []
    for rows in np.split(np.arange(len(readings)), np.sort(rng.integers(0, len(readings), 60))):
        results.append(scorer.feed(part(readings, rows)))
        if rng.random() < 0.1:
            old, scorer = scorer, Scorer(settings)
            for key, meter in old.meters.items():
                scorer.restore(key, old.save(key), meter.stream.log.time, meter.stream.log.value)
    assert outcome(results) == whole


@pytest.mark.parametrize("seed", range(3))
def test_cutting_off_the_future_leaves_earlier_hours_as_they_were(seed):
    readings = fleet(seed)
    cut = np.random.default_rng(seed).integers(len(readings) // 2, len(readings))
    early = hours_in([Scorer(Settings()).feed(part(readings, slice(cut)))])
    whole = hours_in([Scorer(Settings()).feed(readings)])
    assert np.isfinite(early["score"]).sum() > 500
    assert {hour.tobytes() for hour in early} < {hour.tobytes() for hour in whole}


def test_with_no_labels_a_meter_is_scored_the_same_alone_as_in_a_fleet():
    readings = fleet(4)
    together = hours_in([Scorer(Settings()).feed(readings)])
    alone = hours_in([Scorer(Settings()).feed(part(readings, readings.meter == 2))])
    assert together[together["meter"] == readings.keys[2].id].tobytes() == alone.tobytes()
