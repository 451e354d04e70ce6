"""The ways in which an hour, with the hours before it, can speak for a fault.

Each sign is unit-free, and is about 1 where a fault becomes likely at a well-behaved meter. Most
faults are no odder in any one hour than legitimate use is. What gives them away is that they go
on, so most signs are runs, which start again as soon as an hour rules the fault out.
"""

import math

import numpy as np

from stream_ad.arrays import Record, subroutine
from stream_ad.detectors.baseline import Usual, quantile
from stream_ad.detectors.leaks import Flow, Leak

SIGNS = ("surge", "leak", "swell", "volume", "dip", "slump", "outage", "stillness")
SURGE, LEAK, SWELL, VOLUME, DIP, SLUMP, OUTAGE, STILLNESS = range(len(SIGNS))

# The surprise, in nats, of a day's trade that does not come:
CLOSURE = 3.5  # where the holidays are not known, ten days a year;
ODD_CLOSURE = 7.0  # against the calendar, or after the store has opened for the day.
_FILLED_IN = 2.5  # The most for one hour: portals fill short gaps with a constant all the time.

RUNS = np.dtype(
    [
        ("swell", "f8"),
        ("volume", "f8"),
        ("slump", "f8"),
        ("stillness", "f8"),
        ("traded", "f8"),  # Use since midnight.
        ("hours", "u4", len(SIGNS)),  # How long each sign has lasted.
    ],
    align=True,
)


@subroutine
def resolution(baseline: Record, flow: Flow) -> float:
    """The least difference that means anything. One tick or one refill is never a spike."""
    return float(baseline.small + max(flow.tick, baseline.lump) / 2 + 1e-12)


@subroutine
def scatter(baseline: Record, usual: Usual, flow: Flow) -> float:
    usual_scatter = (quantile(usual.levels, 0.85) - quantile(usual.levels, 0.15)) / 2
    unseen = usual.level / len(usual.levels) ** 2  # One or two samples show no scatter at all.
    return usual_scatter + unseen + resolution(baseline, flow)


@subroutine
def surge(runs: Record, baseline: Record, usual: Usual, flow: Flow) -> float:
    """Use above the domain's range, which matters only if it is much for the meter too.

    A water softener or a floor scrubber draws about what a busy hour does, at any time.
    """
    excess = max(flow.level - quantile(usual.levels, 0.95), 0.0)
    sign = excess / (scatter(baseline, usual, flow) + baseline.busy - baseline.rest) / 2
    return _lasting(runs, SURGE, sign, sign > 0.5)


@subroutine
def leak(baseline: Record, found: Leak) -> float:
    """A likely steady flow, which at a meter with a base load must also be large beside that."""
    contrast = found.rate / (found.rate + 2 * baseline.lowest + 1e-12)
    return float(math.exp(0.35 * min(found.log_odds, 8.0)) * contrast**3)


@subroutine
def swell(runs: Record, baseline: Record, usual: Usual, flow: Flow) -> float:
    """Hour after hour above the range of a meter with a base load: equipment left on."""
    over = (flow.level - quantile(usual.levels, 0.95)) / scatter(baseline, usual, flow)
    going = over > 0 and baseline.lowest > 2 * baseline.small
    runs.swell = max(0.9 * runs.swell + min(over, 3.0) - 0.5, 0.0) if going else 0.0
    return _lasting(runs, SWELL, runs.swell / 12, runs.swell > 0)


@subroutine
def volume(runs: Record, baseline: Record, usual: Usual, flow: Flow) -> float:
    """Days' worth of use above what is usual, whatever its shape."""
    excess = flow.level - quantile(usual.levels, 0.7) - baseline.small
    going = excess > 0.1 * runs.volume / max(min(runs.hours[VOLUME], 24), 1)
    runs.volume = 0.95 * runs.volume + excess if going else 0.0
    days = max(runs.volume - baseline.lump, 0.0) / (24 * baseline.mean + 1e-12)
    return _lasting(runs, VOLUME, days, going)


@subroutine
def dip(runs: Record, baseline: Record, usual: Usual, flow: Flow) -> float:
    sign = _shortfall(baseline, usual, flow) / 5
    return _lasting(runs, DIP, sign, sign > 0.5)


@subroutine
def slump(runs: Record, baseline: Record, usual: Usual, flow: Flow) -> float:
    """Hour after hour below the domain's range. Unknown holidays do this, so it stays weak."""
    runs.slump = max(0.9 * runs.slump + min(_shortfall(baseline, usual, flow), 3.0) - 0.3, 0.0)
    if flow.level >= usual.level > scatter(baseline, usual, flow):
        runs.slump = 0.0
    return _lasting(runs, SLUMP, runs.slump / 24, runs.slump > 0)


@subroutine
def outage(runs: Record, baseline: Record, flow: Flow) -> float:
    """Less than the meter uses even when the store is closed."""
    margin = 2 * resolution(baseline, flow) + baseline.rest - baseline.lowest
    sign = max(baseline.lowest - flow.level, 0.0) / margin
    return _lasting(runs, OUTAGE, sign, sign > 0.5)


@subroutine
def stillness(
    runs: Record, baseline: Record, usual: Usual, flow: Flow, repeat: bool, closure: float
) -> float:
    """The value has not changed, in hours when it usually does.

    `closure` is the surprise if the store stays closed today.
    """
    surprise = min(-math.log((usual.repeats + 1) / (len(usual.levels) + 1)), _FILLED_IN)
    day = 24 * baseline.mean + 1e-12
    if flow.level <= baseline.rest_top:
        # The store may just be closed, though seldom after it has opened for the day.
        cost = ODD_CLOSURE if runs.traded > 0.2 * day and not baseline.lump else closure
        trade = max(usual.level - baseline.rest, 0.0) / day
        surprise = min(surprise, cost * trade - math.log(baseline.rest_repeats))
        if cost == 0 and baseline.lowest == 0 == flow.level:
            surprise = 0.0  # A holiday at a meter that idles.
    runs.traded += max(min(flow.level, 2 * usual.level) - baseline.rest, 0.0)
    runs.stillness = runs.stillness + surprise if repeat else 0.0
    return _lasting(runs, STILLNESS, runs.stillness / 6, repeat)


@subroutine
def _shortfall(baseline: Record, usual: Usual, flow: Flow) -> float:
    return max(quantile(usual.levels, 0.05) - flow.level, 0.0) / scatter(baseline, usual, flow)


@subroutine
def _lasting(runs: Record, index: int, sign: float, going: bool) -> float:
    runs.hours[index] = runs.hours[index] + 1 if going else 0
    return sign
