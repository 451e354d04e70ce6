"""A meter's label-free prior in the ALBA paper's way: one outlier model per hour of the day."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from stream_ad.arrays import Arrays, Floats, Table
from stream_ad.detectors.scaling import AMOUNTS, SUM, FitPrior, spreads
from stream_ad.detectors.window_fit import WindowFit, window_neighbour
from stream_ad.windows.features import FEATURES

CLOCK_HOURS = 24
# All counts are hours of one domain, which gets one a day. Whole weeks keep the weekdays even.
WINDOW = 182
# A young window changes fast, so it is refitted sooner. The first count ends the warm-up.
EARLY_FITS = (14, 21)
# Fitting is nearly all of the cost.
REFIT_EVERY = 28


def last_fit(seen: int) -> int:
    """The count of hours at which the model in force was fitted, or 0 while warming up."""
    return max(seen - seen % REFIT_EVERY, *(count * (count <= seen) for count in EARLY_FITS))


class _Fitted(WindowFit):
    """A window of hours, on scales that suit its meter."""

    def __init__(self, *, window: Floats, hourly_use: float, fit: FitPrior, seed: int) -> None:
        super().__init__(
            window=window,
            spread=spreads(window, hourly_use=hourly_use),
            neighbour=window_neighbour(len(window)),
            unbounded=AMOUNTS,
            fit=fit,
            seed=seed,
        )


class _Domain:
    def __init__(self, *, recent: Iterable[Floats], seen: int, hourly_use: float) -> None:
        # The last fit's window and the hours since, so that a reload can repeat that fit.
        self.recent = deque(recent, maxlen=WINDOW + REFIT_EVERY)
        self.seen = seen
        self.hourly_use = hourly_use
        """The whole meter's, when the last fit fell due."""
        self.fitted: WindowFit | None = None

    def window(self) -> Floats:
        end = len(self.recent) - (self.seen - last_fit(self.seen))
        return np.array(self.recent)[:end][-WINDOW:]


class DomainPrior:
    """Rates each hour against the earlier hours of the same meter at the same time of day.

    The stored state is each domain's recent features. Its model is a cache, fitted when first
    needed from the window as it stood at a fixed count of hours, so neither batching nor a reload
    changes a bit of the result.

    It sees one hour at a time, so a small leak is no odder on its fifth day than in its first
    hour. A fault that outlasts a refit enters the window and starts to look normal, and a lasting
    change in use stays anomalous until the next refit.
    """

    def __init__(self, *, fit: FitPrior, seed: int, meter: int, state: Arrays) -> None:
        self._fit, self._seed, self._meter = fit, seed, meter
        self._domains = [
            _Domain(
                recent=state["recent"][state["clock"] == clock],
                seen=int(state["seen"][clock]),
                hourly_use=float(state["hourly_use"][clock]),
            )
            if state
            else _Domain(recent=(), seen=0, hourly_use=0.0)
            for clock in range(CLOCK_HOURS)
        ]

    def rate(self, hours: Table, *, learn: bool) -> None:
        """Without `learn`, the hours are rated by the models now in force and then forgotten."""
        waiting: defaultdict[int, list[int]] = defaultdict(list)
        for row, clock in enumerate(hours["clock"].tolist()):
            waiting[clock].append(row)
            if learn:
                domain = self._domains[clock]
                refit_due = last_fit(domain.seen + 1) > last_fit(domain.seen)
                if refit_due:
                    self._rate_rows(hours, waiting.pop(clock), clock)
                domain.recent.append(hours["features"][row].copy())
                domain.seen += 1
                if refit_due:
                    domain.fitted, domain.hourly_use = None, self._hourly_use()
        for clock, rows in waiting.items():
            self._rate_rows(hours, rows, clock)

    def dump(self) -> Arrays:
        recent = [features for domain in self._domains for features in domain.recent]
        sizes = [len(domain.recent) for domain in self._domains]
        return {
            "recent": np.array(recent, np.float32).reshape(-1, len(FEATURES)),
            "clock": np.repeat(np.arange(CLOCK_HOURS, dtype=np.uint8), sizes),
            "seen": np.array([domain.seen for domain in self._domains]),
            "hourly_use": np.array([domain.hourly_use for domain in self._domains]),
        }

    def _rate_rows(self, hours: Table, rows: list[int], clock: int) -> None:
        domain = self._domains[clock]
        count = last_fit(domain.seen)
        if count == 0:
            hours["prior"][rows], hours["reach"][rows] = np.nan, 0
            return
        if domain.fitted is None:
            seed = np.random.SeedSequence([self._seed, self._meter, clock, count])
            domain.fitted = _Fitted(
                window=domain.window(),
                hourly_use=domain.hourly_use,
                fit=self._fit,
                seed=int(seed.generate_state(1)[0]),
            )
        hours["prior"][rows] = domain.fitted.prior(hours["features"][rows])
        hours["reach"][rows] = domain.fitted.reach

    def _hourly_use(self) -> float:
        sums = [features[SUM] for domain in self._domains for features in domain.recent]
        return float(np.mean(sums, dtype=np.float64))
