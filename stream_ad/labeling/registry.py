"""Strategies by name."""

from stream_ad.arrays import Arrays
from stream_ad.config import Settings
from stream_ad.labeling.interface import Strategy


def make_strategy(settings: Settings, state: Arrays) -> Strategy:
    """`state` is the strategy's own `dump`, or empty."""
    from stream_ad.labeling.fleet import FleetStrategy

    return FleetStrategy(state=state)
