"""The `calibrated` detector's prior: the confidence that an hour lies in its domain's tail.

Menon and Williamson, "A loss framework for calibrated anomaly detection", NeurIPS 2018. A grid of
landmarks cannot cover eleven features, so it sees two: the hour's mean and its lowest reading. It
is blind to the weekday, to an hour's shape and to a gap between two usual levels, and it gives most
ordinary hours the same prior of 0.
"""

from functools import partial

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.detectors.capped_density import CappedDensity
from stream_ad.detectors.kernel_basis import shared_basis
from stream_ad.detectors.scaling import Rater
from stream_ad.windows.features import MEAN, MIN

# A window of at most 182 hours supports no finer fit than these give.
LANDMARKS = 8
GAMMA = 1e-3
# In standard deviations: this far from the mean is 71 % of the way to the edge of the box.
SQUASH = 6.0
# The prior at full confidence. The rest is left to rank hours by how far out of range they are.
CEILING = 0.9


def fit_calibrated(points: Floats, seed: int, *, nu: float) -> Rater:
    """Fit standardised [hour, feature], and return the prior of such hours. It needs no seed."""
    basis = shared_basis(
        axes=2, landmarks=LANDMARKS, bandwidth=None, gamma=GAMMA, points=len(points)
    )
    return partial(_prior, CappedDensity(_in_box(points), basis=basis, loss="squared", nu=nu))


def _prior(density: CappedDensity, points: Floats) -> Floats:
    return CEILING * density.confidence(_in_box(points))


def _in_box(points: Floats) -> Floats:
    """The same map for every domain, so that they share a basis and no hour falls outside."""
    chosen = points[:, [MEAN, MIN]]
    places: Floats = (1 + chosen / np.hypot(chosen, SQUASH)) / 2
    return places
