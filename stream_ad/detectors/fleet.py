"""The default detector: each meter's own prior, corrected by all the fleet's labels."""

import numpy as np

from stream_ad.arrays import Arrays, Floats, Ints, Table, compiled
from stream_ad.detectors import correction
from stream_ad.detectors.hour import CONTEXT
from stream_ad.detectors.interface import Examples

_HOURS_PER_LABEL = 6  # Of a long span. More would repeat what these say.
_MOST_EXAMPLES = 1500  # The newest. The fit is cubic in their number, and must take a second.

# Local propagation: the same pattern at the same meter, within an hour of the same time of day.
_PATTERN_WIDTH = 0.7
_SILENCE = 4.0  # A normal label divides the score by up to one more than this.
_HABIT_HOURS, _FADES = 3, 0.3  # Past this, a run is less like a habit each hour, and keeps more.
_RAISE = 2.0  # An anomalous one adds up to this to the log-odds, if the hour stands out:
_STANDS_OUT = (1.0, 2.5)  # not at all below this rise or fall, and fully above that.
_DEVIATIONS = [CONTEXT.index("rise"), CONTEXT.index("fall")]


class ContextPrior:
    """Leaves the prior that came with the hour's context."""

    def rate(self, hours: Table, *, learn: bool) -> None:
        pass

    def dump(self) -> Arrays:
        return {}


class FleetModel:
    def __init__(self, state: Arrays) -> None:
        self._state = state

    def score(self, hours: Table) -> Floats:
        state = self._state
        if not state:
            return hours["prior"].astype(float)
        at, context = correction.places(hours), hours["context"].copy()
        log_odds = correction.corrected(
            at, context, state["known"], state["contexts"], state["weights"]
        )
        first, last = (
            state["meters"].searchsorted(at["meter"], side) for side in ("left", "right")
        )
        clock = hours["clock"].astype(np.int64)
        near = _nearness(
            context, clock, first, last, state["patterns"], state["clocks"], state["verdicts"]
        )
        # A pattern that has been called both things is left to the fleet's correction.
        verdict = near[:, 1] - near[:, 0]
        # An hour in mid-leak can look like any other, and must not make all of those suspect.
        stands_out = np.interp(context[:, _DEVIATIONS].max(axis=1), _STANDS_OUT, (0, 1))
        scores: Floats = 1 / (1 + np.exp(-log_odds - _RAISE * stands_out * np.maximum(verdict, 0)))
        outlasted = np.maximum(hours["run"].astype(float) - _HABIT_HOURS, 0)
        scores /= 1 + _SILENCE * np.maximum(-verdict, 0) / (1 + _FADES * outlasted)
        return scores

    def dump(self) -> Arrays:
        return self._state


class FleetDetector:
    """Useful with no labels, and lets a label at one store teach all the others.

    It fails on a slow leak behind a tank that is small beside the store's trade, and without a
    holiday calendar it needs two days to tell a meter stuck at zero from a closed store.
    """

    def prior(self, meter: int, state: Arrays) -> ContextPrior:
        return ContextPrior()

    def train(self, examples: Examples, pool: Table) -> FleetModel:
        """Depends on the labels alone, so revoking one leaves no trace of it."""
        if len(examples.hours) == 0:
            return FleetModel({})
        rows = _spread_over_spans(examples.label)[-_MOST_EXAMPLES:]
        hours = examples.hours.take(rows)
        known, contexts = correction.places(hours), hours["context"].T.copy()
        order = np.argsort(examples.hours["meter"], kind="stable")
        return FleetModel(
            {
                "known": known,
                "contexts": contexts,
                "weights": correction.fit(known, contexts, examples.anomalous[rows]),
                "meters": examples.hours["meter"][order],
                "patterns": examples.hours["context"][order],
                "clocks": examples.hours["clock"][order].astype(np.int64),
                "verdicts": examples.anomalous[order].astype(np.int64),
            }
        )

    def load(self, state: Arrays) -> FleetModel:
        return FleetModel(state)


def _spread_over_spans(label: Ints) -> Ints:
    """A few evenly spaced rows of each label's hours."""
    _, first, count = np.unique(label, return_index=True, return_counts=True)
    shares = (np.arange(_HOURS_PER_LABEL) + 0.5) / _HOURS_PER_LABEL
    return np.unique(first[:, None] + (count[:, None] * shares).astype(int))


@compiled
def _nearness(
    context: Floats,
    clock: Ints,
    first: Ints,
    last: Ints,
    patterns: Floats,
    clocks: Ints,
    verdicts: Ints,
) -> Floats:
    """[hour, verdict]: SSDO's kernel to the nearest of the meter's own labels, `first:last`."""
    near = np.zeros((len(context), 2))
    for hour in range(len(context)):
        for label in range(first[hour], last[hour]):
            if (clock[hour] - clocks[label] + 1) % 24 <= 2:
                distance = 0.0
                for feature in range(context.shape[1]):
                    distance += (context[hour, feature] - patterns[label, feature]) ** 2
                weight = 2.0 ** (-distance / _PATTERN_WIDTH**2)
                near[hour, verdicts[label]] = max(near[hour, verdicts[label]], weight)
    return near
