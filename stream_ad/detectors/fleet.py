"""The default detector."""

import numpy as np

from stream_ad.arrays import Arrays, Floats, Table
from stream_ad.detectors.interface import Examples


class ContextPrior:
    """Leaves the prior that the meter's context gave, which is kept for every detector."""

    def rate(self, hours: Table, *, learn: bool) -> None:
        pass

    def dump(self) -> Arrays:
        return {}


class FleetModel:
    def __init__(self, state: Arrays) -> None:
        self._state = state

    def score(self, hours: Table) -> Floats:
        scores = hours["prior"].astype(float)
        for hour, anomalous in zip(self._state["hours"], self._state["anomalous"], strict=True):
            near = np.exp2(-((hours["context"] - hour["context"]) ** 2).sum(axis=1))
            near *= hours["meter"] == hour["meter"]
            scores = (scores + 2 * near * anomalous) / (1 + 2 * near)
        return scores

    def dump(self) -> Arrays:
        return self._state


class FleetDetector:
    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def prior(self, meter: int, state: Arrays) -> ContextPrior:
        return ContextPrior()

    def train(self, examples: Examples, pool: Table) -> FleetModel:
        return FleetModel({"hours": examples.hours, "anomalous": examples.anomalous})

    def load(self, state: Arrays) -> FleetModel:
        return FleetModel(state)
