"""Rules that need no labels and no score: a changed unit, and flow that never stops."""

import numpy as np

from stream_ad.arrays import Record, subroutine
from stream_ad.detectors.baseline import Usual
from stream_ad.detectors.leaks import Flow

_RESCALE = 100.0  # Units differ by 1,000, and no burst is a hundred times the busiest hour.
_TO_BE_SURE = 3  # Hours.

DRIP = 10.0
"""Litres an hour. A meter that shows less than this at some time has gone idle."""
NETWORK = 1000.0
"""Litres an hour. A meter whose flow never gets this low feeds more than a store."""
_FIRST_DAYS = 72
_A_WEEK = 7 * 24

RULES = np.dtype(
    [
        ("rescaled", "i8"),  # Hours that spoke for another unit, less those that spoke against.
        ("wet_hours", "i8"),
        ("has_idled", "i8"),
        ("excused", "i8"),  # Someone called the present flow normal.
        ("least", "f8"),  # The lowest level since the meter was last idle.
    ],
    align=True,
)


@subroutine
def follow_unit(rules: Record, baseline: Record, usual: Usual, flow: Flow, repeat: bool) -> bool:
    """Are the values in another unit than the baseline's? Only busy hours can tell."""
    busy = usual.level > baseline.mean and flow.level > 0 and not repeat
    larger = flow.level > _RESCALE * max(baseline.highest, flow.tick) and baseline.active > 0.05
    # All that a large store uses on a closing day may be an ice machine's few litres.
    closed = baseline.rest / 3 < flow.level < 3 * baseline.rest
    if larger or (busy and not closed and flow.level < usual.level / (2 * _RESCALE)):
        sure = rules.rescaled + 1 >= _TO_BE_SURE
        rules.rescaled = 2 * _TO_BE_SURE - 1 if sure else rules.rescaled + 1
    elif busy and usual.level / 10 < flow.level < 10 * usual.level:
        rules.rescaled = rules.rescaled - 1 if rules.rescaled > _TO_BE_SURE else 0
    return bool(rules.rescaled >= _TO_BE_SURE)


@subroutine
def follow_idling(rules: Record, flow: Flow, drip: float, network: float) -> int:
    """For how many hours the flow has not stopped, once that is too long. `drip` 0 turns it off."""
    if flow.level < drip or (flow.dry > 0 and flow.dry * drip >= flow.tick):
        rules.wet_hours, rules.has_idled, rules.excused = 0, 1, 0
        return 0
    rules.least = min(rules.least, flow.level) if rules.wet_hours else flow.level
    rules.wet_hours += 1
    # Later on the leak filter is quicker. This is then for a leak that grows too slowly for it.
    too_long = rules.wet_hours >= (_A_WEEK if rules.has_idled else _FIRST_DAYS)
    applies = drip > 0 and rules.least < network and not rules.excused
    return int(rules.wet_hours) if too_long and applies else 0
