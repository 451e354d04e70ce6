"""The record of a closed hour, which every later stage reads."""

import numpy as np

from stream_ad.arrays import Table
from stream_ad.windows.features import FEATURES

CONTEXT_SIZE = 24

HOUR = np.dtype(
    [
        ("meter", "i8"),  # MeterKey.id
        ("start", "i8"),  # UTC seconds
        ("closed_at", "f8"),  # How far the meter's readings had come when the hour closed.
        ("total", "f8"),  # NaN when nothing is known.
        ("coverage", "f4"),  # The share of the hour that was measured ...
        ("estimated", "f4"),  # ... and the share filled by spreading a total over a gap.
        ("features", "f4", len(FEATURES)),  # NaN when too little was measured to judge the hour.
        ("expected", "f4"),
        ("usual_low", "f4"),
        ("usual_high", "f4"),
        ("context", "f4", CONTEXT_SIZE),
        ("reach", "f4", len(FEATURES)),  # SSDO's kernel here: 1 / (η · the feature's spread).
        ("prior", "f4"),  # The label-free score. NaN while warming up.
        ("score", "f4"),
        ("model", "i4"),  # The version of the model that gave the score.
        ("clock", "u1"),  # The local hour of the day. With the meter, it names the domain.
        ("weekday", "u1"),  # Local; Monday is 0.
        ("day_kind", "u1"),  # See windows.calendar.
        ("state", "u1"),  # See detectors.context.
    ]
)


def blank_hours(count: int) -> Table:
    hours = np.zeros(count, HOUR)
    for name in ("expected", "usual_low", "usual_high", "prior", "score"):
        hours[name] = np.nan
    return hours
