"""Common scales for the features of a domain, and for the scores of any outlier model."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.windows.features import FEATURES
from stream_ad.windows.hours import SLOTS

Rater: TypeAlias = Callable[[Floats], Floats]
"""[point, feature] to a value per point, higher when more anomalous. No row affects another."""

AMOUNTS = [FEATURES.index(name) for name in ("mean", "std", "max", "min", "median", "sum")]
"""The features that are in the meter's unit. The others describe an hour's shape and its day."""
SUM = FEATURES.index("sum")

# A change of less than this share of the meter's mean use is never a standard deviation's worth.
SMALLEST_SHARE = 0.05
# The same for features without a unit. It also silences the rounding noise of constant ones.
SMALLEST_SHAPE_SPREAD = 0.25
# Stands in for the mean use of a meter that has never moved; below any meter's resolution.
SMALLEST_USE = 1e-3

# An outlier score this many standard deviations above the window's median gives a prior of ½.
HALFWAY = 4.0
# A window of identical hours has identical outlier scores, and so no spread to divide by.
SMALLEST_SCORE_SPREAD = 0.02


def spreads(features: Floats, *, hourly_use: float) -> Floats:
    """The standard deviations of [hour, feature], with floors that suit a meter of this size."""
    smallest_sum = SMALLEST_SHARE * max(hourly_use, SMALLEST_USE)
    floors = np.full(len(FEATURES), SMALLEST_SHAPE_SPREAD)
    floors[AMOUNTS] = smallest_sum / SLOTS
    floors[SUM] = smallest_sum
    floored: Floats = np.maximum(features.std(axis=0, dtype=np.float64), floors)
    return floored


def as_prior(outlier_score: Rater, points: Floats) -> Rater:
    """Map a model's scores into (0, 1) by how they compare with those of its training points."""
    usual = outlier_score(points)
    centre, spread = np.median(usual), max(usual.std(), SMALLEST_SCORE_SPREAD)

    def prior(points: Floats) -> Floats:
        z = (outlier_score(points) - centre) / spread
        # A smooth max(z, 0) and a slow squash: unlike clipping, they keep the order at both ends.
        excess = (z + np.sqrt(z * z + 1)) / 2
        squashed: Floats = excess / (excess + HALFWAY)
        return squashed

    return prior
