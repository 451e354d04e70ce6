"""A simulated fleet of stores with known faults. See docs/simulator.md."""

from stream_ad.evaluation.simulator.faults import Fault, FaultKind
from stream_ad.evaluation.simulator.fleet import SimulatedStore, simulate_fleet
from stream_ad.evaluation.simulator.writer import write_fleet

__all__ = ["Fault", "FaultKind", "SimulatedStore", "simulate_fleet", "write_fleet"]
