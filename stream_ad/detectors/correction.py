"""What the fleet's labels say about the prior: a Gaussian process on its log-odds.

With no labels the correction is zero, and it grows only as far as the labels agree. Its kernel is a
sum, so each label is explained in the cheapest of four ways: something true of such hours at every
store, at this meter alone, of that day at this meter, or of this one run of hours. A lone
surprising label is mostly the last two, which is why a wrong one does little harm.

The fit is Laplace's approximation (Rasmussen and Williams, 2006, section 3.4). It needs only
P(verdict | hour), which asking about odd hours alone does not bias.
"""

import math

import numpy as np

from stream_ad.arrays import Bools, Floats, Table, compiled, subroutine
from stream_ad.detectors.hour import ABOVE
from stream_ad.readings.batch import DAY, HOUR

# The prior variance of each part of the correction, in squared log-odds.
_OFFSET, _SLOPE, _FLEET, _METER, _THAT_DAY, _RUN = 0.2, 0.01, 1.8, 0.5, 3.0, 5.0
_WIDTH = 2.1  # In the context features: about the distance between two kinds of fault.
_RUN_MEMORY = 200.0 * HOUR
_SLIPS = 0.1  # The share of answers that are taken to be wrong.
_NEWTON_STEPS = 4

PLACE = np.dtype(
    [("log_odds", "f8"), ("meter", "i8"), ("start", "i8"), ("since", "i8"), ("above", "i8")]
)
"""Where an hour is, apart from its context: at which meter, and in which run."""


def places(hours: Table) -> Table:
    rows = np.empty(len(hours), PLACE)
    prior = np.clip(hours["prior"].astype(float), 1e-9, 1 - 1e-7)
    rows["log_odds"] = np.log(prior / (1 - prior))
    rows["meter"], rows["start"] = hours["meter"], hours["start"]
    rows["since"] = hours["start"] - HOUR * np.maximum(hours["run"].astype(np.int64) - 1, 0)
    rows["above"] = hours["state"] & ABOVE
    return rows


def fit(known: Table, contexts: Floats, anomalous: Bools) -> Floats:
    """The weight of each labelled hour. `contexts` is [feature, labelled hour]."""
    from scipy.linalg import cho_factor, cho_solve

    covariance = _covariance(known, contexts)
    weights, shift = np.zeros(len(known)), np.zeros(len(known))
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-known["log_odds"] - shift))
        said = _SLIPS + (1 - 2 * _SLIPS) * chance
        slope = (anomalous - said) * (1 - 2 * _SLIPS) * chance * (1 - chance) / (said * (1 - said))
        # The plain logistic curvature, since that of the likelihood with slips can be negative.
        curvature = chance * (1 - chance) + 1e-3
        factor = cho_factor(
            covariance + np.diag(1 / curvature), overwrite_a=True, check_finite=False
        )
        weights = cho_solve(factor, shift + slope / curvature, check_finite=False)
        shift = covariance @ weights
    return weights


@compiled
def corrected(
    at: Table, context: Floats, known: Table, contexts: Floats, weights: Floats
) -> Floats:
    """The log-odds of each hour. A loop, since BLAS rounds differently for each size of batch."""
    log_odds, row = np.empty(len(at)), np.empty(len(known), np.float32)
    for hour in range(len(at)):
        _kernel_row(row, at, hour, context[hour], known, contexts)
        total = at[hour].log_odds
        for label in range(len(known)):
            total += row[label] * weights[label]
        log_odds[hour] = total
    return log_odds


@compiled
def _covariance(known: Table, contexts: Floats) -> Floats:
    matrix, row = np.empty((len(known), len(known))), np.empty(len(known), np.float32)
    own = np.empty(len(contexts), np.float32)
    for first in range(len(known)):
        for feature in range(len(contexts)):
            own[feature] = contexts[feature, first]
        _kernel_row(row, known, first, own, known, contexts)
        for second in range(len(known)):
            matrix[first, second] = row[second]
    return matrix


@subroutine
def _kernel_row(
    row: Floats, at: Table, hour: int, context: Floats, known: Table, contexts: Floats
) -> None:
    for label in range(len(row)):
        row[label] = 0
    for feature in range(len(context)):
        value, others = context[feature], contexts[feature]
        for label in range(len(row)):
            row[label] += (value - others[label]) * (value - others[label])
    here = at[hour]
    for label in range(len(row)):
        there = known[label]
        alike = math.exp(row[label] * np.float32(-0.5 / _WIDTH**2))
        value = _OFFSET + _SLOPE * here.log_odds * there.log_odds + _FLEET * alike
        if here.meter == there.meter:
            value += _METER * alike + _THAT_DAY * math.exp(-abs(here.start - there.start) / DAY)
            if here.above == there.above:
                value += _RUN * _shared_run(here.since, here.start, there.since, there.start)
        row[label] = value


@subroutine
def _shared_run(since: int, start: int, other_since: int, other_start: int) -> float:
    """Runs are told by when they began, which keeps the kernel positive definite."""
    apart = abs(since - other_since) / (3.0 * HOUR) + abs(start - other_start) / _RUN_MEMORY
    return math.exp(-apart)
