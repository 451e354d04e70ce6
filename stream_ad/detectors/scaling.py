"""Common scales for the features of a domain, and for the scores of any outlier model."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.windows.features import FEATURES
from stream_ad.windows.hours import SLOTS

Rater: TypeAlias = Callable[[Floats], Floats]
"""[point, feature] to a value per point, higher when more anomalous. No row affects another."""
FitPrior: TypeAlias = Callable[[Floats, int], Rater]
"""From a standardised [hour, feature] window and a seed, to a rater with values in [0, 1]."""

AMOUNTS = [FEATURES.index(name) for name in ("mean", "std", "max", "min", "median", "sum")]
"""The features that are in the meter's unit. The others describe an hour's shape and its day."""
SUM = FEATURES.index("sum")

# A change of less than this share of the meter's mean use is never a standard deviation's worth.
SMALLEST_SHARE = 0.05
# The same for features without a unit. It also silences the rounding noise of constant ones.
SMALLEST_SHAPE_SPREAD = 0.25
# Stands in for the mean use of a meter that has never moved; below any meter's resolution.
SMALLEST_USE = 1e-3
# A spread under this share of a feature's size comes from computing its mean.
_ROUNDING = 1e-12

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


def plain_spreads(points: Floats) -> Floats:
    """The standard deviations of any [point, feature], and 1 where a feature never varies."""
    spread = points.std(axis=0, dtype=np.float64)
    return np.where(spread > _ROUNDING * np.abs(points).max(axis=0), spread, 1.0)


def as_prior(outlier_score: Rater, points: Floats) -> Rater:
    """Map a model's scores into (0, 1) by how they compare with those of its training points."""
    usual = outlier_score(points)
    centre, spread = float(np.median(usual)), max(float(usual.std()), SMALLEST_SCORE_SPREAD)
    # Unlike a closure, a partial can be pickled with the estimator that holds it.
    return partial(_prior, outlier_score, centre, spread)


def _prior(outlier_score: Rater, centre: float, spread: float, points: Floats) -> Floats:
    z = (outlier_score(points) - centre) / spread
    # A smooth max(z, 0) and a slow squash: unlike clipping, they keep the order at both ends.
    excess = (z + np.sqrt(z * z + 1)) / 2
    squashed: Floats = excess / (excess + HALFWAY)
    return squashed
