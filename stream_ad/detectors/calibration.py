"""Makes signs comparable between meters, by how high each meter's own usually get."""

import numpy as np

from stream_ad.arrays import Floats, Record, subroutine
from stream_ad.detectors.baseline import quantile, sort_into
from stream_ad.detectors.evidence import SIGNS

_DAYS = 56
_WEEKLY = 0.85  # The quantile of daily peaks that a meter reaches about once a week.

CALIBRATION = np.dtype(
    [("peaks", "f4", (len(SIGNS), _DAYS)), ("weekly", "f8", len(SIGNS)), ("hours", "i8")],
    align=True,
)


@subroutine
def calibrated(calibration: Record, index: int, sign: float) -> float:
    """What a meter does every week stays under 1, however loud. No other meter has a say."""
    return float(sign / (1 + calibration.weekly[index]))


@subroutine
def observe(calibration: Record, signs: Floats, scratch: Floats) -> None:
    day = calibration.hours // 24
    calibration.hours += 1
    for index in range(len(signs)):
        peaks = calibration.peaks[index]
        peaks[day % _DAYS] = max(peaks[day % _DAYS], signs[index])
        if calibration.hours % 24 == 0:
            days = min(day + 1, _DAYS)
            sort_into(scratch[:days], peaks)
            # In the first weeks, one fault would be the whole of the top quantile.
            calibration.weekly[index] = quantile(scratch[:days], _WEEKLY * min(days / 28, 1.0))
            peaks[(day + 1) % _DAYS] = 0
