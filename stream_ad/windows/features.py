"""The ALBA paper's eleven features of an hour."""

import numpy as np

from stream_ad.arrays import Floats, Ints, compiled

FEATURES = (
    "mean",
    "std",
    "max",
    "min",
    "median",
    "sum",
    "entropy",
    "skewness",
    "kurtosis",
    "is_friday",
    "is_sunday",
)
MEAN, STD, MAX, MIN = range(4)
FRIDAY, SUNDAY = 4, 6

# Below this share of the mean, a spread is the rounding error of splitting a reading over slots.
_CONSTANT = 1e-9


@compiled
def hour_features(slots: Floats, weekday: Ints) -> Floats:
    """[hour, slot] amounts, NaN where unmeasured, to [hour, feature].

    The sum stands for a whole hour, so a missing slot does not read as lower use. A constant hour
    has no skewness and no (excess) kurtosis. An hour with no measured slot is all NaN.
    """
    features = np.full((len(slots), len(FEATURES)), np.nan, np.float32)
    for hour in range(len(slots)):
        values = slots[hour][~np.isnan(slots[hour])]
        if len(values) == 0:
            continue
        mean, std = values.mean(), values.std()
        if std <= _CONSTANT * mean:
            std = 0.0
        entropy = skewness = kurtosis = 0.0
        for value in values:
            if value > 0:
                share = value / (mean * len(values))
                entropy -= share * np.log(share)
            if std > 0:
                z = (value - mean) / std
                skewness += z**3 / len(values)
                kurtosis += (z**4 - 3) / len(values)
        row = features[hour]
        row[0], row[1], row[2], row[3] = mean, std, values.max(), values.min()
        row[4], row[5] = np.median(values), mean * slots.shape[1]
        row[6], row[7], row[8] = entropy, skewness, kurtosis
        row[9], row[10] = weekday[hour] == FRIDAY, weekday[hour] == SUNDAY
    return features
