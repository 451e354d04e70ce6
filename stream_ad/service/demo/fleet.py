"""The demo's stores. Chance would rarely leave a fault open just now, so a few are planted."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from stream_ad.arrays import Bools
from stream_ad.evaluation.simulator import SimulatedStore, simulate_fleet
from stream_ad.readings.batch import DAY, HOUR, MINUTE

PAST_DAYS = 70
INTERVAL = 5 * MINUTE  # A simulated reading is stamped at its start, and sent at its end.

_STORES = 16  # Enough for every state, and scored in seconds.
_FUTURE_DAYS = 30  # After which the meters fall silent.
_ZONE = "Europe/Brussels"
_PRESSURE_SPREAD = 0.04


def demo_fleet(now: float, seed: int) -> list[SimulatedStore]:
    first_day = datetime.fromtimestamp(now, UTC).date() - timedelta(days=PAST_DAYS)
    days, rng = PAST_DAYS + _FUTURE_DAYS, np.random.default_rng(seed)
    fleet = list(
        simulate_fleet(stores=_STORES, days=days, seed=seed, start=first_day, timezone=_ZONE)
    )
    # A burst, a running toilet, a dripping valve and a slow leak.
    for index, hours, flow in ((2, 3, 900), (5, 20, 240), (11, 45, 90), (8, 110, 40)):
        fleet[index] = _leaking(fleet[index], now - hours * HOUR, flow, rng)
    fleet[6] = _stuck(fleet[6], now - 50 * HOUR)
    fleet[9] = _only(fleet[9], fleet[9].time < now - 9 * HOUR)  # Silent.
    fleet[13] = _busier(fleet[13], now - 30 * DAY, factor=1.7)  # A new normal.
    fleet[15] = _only(fleet[15], fleet[15].time > now - 3 * DAY)  # Still warming up.
    return fleet


def _leaking(
    store: SimulatedStore, since: float, litres_per_hour: float, rng: np.random.Generator
) -> SimulatedStore:
    during = store.time >= since
    pressure = rng.lognormal(0, _PRESSURE_SPREAD, len(during))
    lost = np.diff(np.cumsum(during * pressure * litres_per_hour * INTERVAL / HOUR) // 1, prepend=0)
    return replace(store, value=store.value + lost, anomaly=store.anomaly | during)


def _stuck(store: SimulatedStore, since: float) -> SimulatedStore:
    during = store.time >= since
    last_flow = store.value[~during & (store.value > 0)][-1]
    value = np.where(during, last_flow, store.value)
    return replace(store, value=value, anomaly=store.anomaly | during)


def _busier(store: SimulatedStore, since: float, *, factor: float) -> SimulatedStore:
    return replace(store, value=np.round(store.value * np.where(store.time >= since, factor, 1)))


def _only(store: SimulatedStore, kept: Bools) -> SimulatedStore:
    time, value, anomaly = store.time[kept], store.value[kept], store.anomaly[kept]
    return replace(store, time=time, value=value, anomaly=anomaly)
