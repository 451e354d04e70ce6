"""How far apart a meter's readings are, and where their stamps belong."""

import math

import numpy as np

from stream_ad.arrays import Floats, Record, subroutine
from stream_ad.readings.batch import DAY, HOUR, MINUTE

TOLERANCE = 0.25
"""The share of a cadence by which a spacing may differ and still be that cadence."""

_SAMPLE = 6  # Spacings to learn a cadence from, or to believe that it changed.
_USUAL = 5.0 * MINUTE  # Assumed for a lone reading.
_DRIFT = 30.0  # Seconds off the grid that are read as a drifting clock.
_GRID = 5 * MINUTE  # Every time zone's hours begin on it.


def learn_cadence(cursor: Record, time: Floats, *, flush: bool) -> None:
    """Take the median of the first spacings. The cadence stays 0 while too few have come."""
    sample = time[: _SAMPLE + 1]
    if len(sample) > (0 if flush else _SAMPLE):
        spacings = np.sort(np.diff(sample))
        median = spacings[(len(spacings) - 1) // 2] if len(spacings) else _USUAL
        cursor["cadence"], cursor["settled_at"] = min(_rounded(median), HOUR), sample[-1]


@subroutine
def approach(cursor: Record, time: Floats, i: int, flush: bool) -> bool:
    """Move on to reading i. Returns False while it may be the first of a new cadence."""
    cursor.settled_at = max(cursor.settled_at, time[i])
    spacing = time[i] - cursor.time
    differs = abs(spacing - cursor.cadence) > TOLERANCE * cursor.cadence
    other = _rounded(spacing) if differs and not cursor.cadence_given else cursor.cadence
    if other != cursor.cadence and other <= HOUR:
        for j in range(i + 1, i + _SAMPLE):
            if j == len(time):
                if not flush:
                    return False
                break
            cursor.settled_at = max(cursor.settled_at, time[j])
            if abs(time[j] - time[j - 1] - other) > TOLERANCE * other:
                break
        else:
            cursor.cadence = other
    # Such stamps mark events, as from a logger that reports on change, and follow no grid.
    if spacing < cursor.cadence / 2 or cursor.cadence < MINUTE:
        cursor.irregular_until = time[i] + DAY
    return True


@subroutine
def on_grid(cursor: Record, stamp: float) -> float:
    """Undo a drift of seconds. Stamps that are far off the grid, or irregular, stay put."""
    if stamp < cursor.irregular_until or stamp == cursor.edge:
        return stamp
    grid = _GRID if int(cursor.cadence) % _GRID == 0 else MINUTE
    nearest = float(math.floor(stamp / grid + 0.5) * grid)
    return nearest if abs(stamp - nearest) <= min(_DRIFT, TOLERANCE * grid) else stamp


@subroutine
def _rounded(spacing: float) -> float:
    """To whole minutes, or to whole seconds if it is clearly less than a minute."""
    unit = MINUTE if spacing >= (1 - TOLERANCE) * MINUTE else 1
    return max(float(math.floor(spacing / unit + 0.5) * unit), 1.0)
