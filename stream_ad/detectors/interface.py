"""What the monitor asks of a detector. `hours` is always a table of `hour.HOUR`."""

from dataclasses import dataclass
from typing import Protocol

from stream_ad.arrays import Arrays, Bools, Floats, Ints, Table


@dataclass(frozen=True)
class Examples:
    """The scored hours that labels cover, oldest label first."""

    hours: Table
    anomalous: Bools
    label: Ints
    """[hour]: which label covers it. The hours of one span share a number."""


class Prior(Protocol):
    """One meter's label-free opinion. It sees only hours that have features."""

    def rate(self, hours: Table, *, learn: bool) -> None:
        """Fill in `prior` and `reach`, each from earlier hours alone. NaN means warming up."""

    def dump(self) -> Arrays: ...


class Model(Protocol):
    """What the fleet's labels have taught. It never changes once trained."""

    def score(self, hours: Table) -> Floats:
        """Scores in [0, 1] for hours that have a prior. No row affects another."""

    def dump(self) -> Arrays: ...


class Detector(Protocol):
    def prior(self, meter: int, state: Arrays) -> Prior:
        """The prior of the meter with this id, from its `dump`, or from nothing when new."""

    def train(self, examples: Examples, pool: Table) -> Model:
        """A pure function of the labels, the fleet's recent scored hours and the seed."""

    def load(self, state: Arrays) -> Model: ...
