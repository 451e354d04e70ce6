"""The scorer: readings and a model in, hours and incidents out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from stream_ad.arrays import Floats, Table, stack
from stream_ad.config import MeterSpec, Register, Settings
from stream_ad.detectors.hour import HOUR, blank_hours
from stream_ad.detectors.interface import Model
from stream_ad.detectors.registry import make_detector
from stream_ad.incidents.incident import Incident
from stream_ad.labeling.questions import examples_from
from stream_ad.monitor.meter import FIXED_SETTINGS, Meter, SavedMeter, Work
from stream_ad.readings.batch import DAY, MeterKey, Readings, Rejection


@dataclass
class Results:
    """What one call changed."""

    hours: Table
    """The hours that closed. Each hour closes once, and this `score` is final."""
    revised: Table
    """New figures for hours that had closed, to apply in order after `hours`.

    An hour of which nothing was known may first appear here. A `score` that is not NaN is the
    hour's new current score.
    """
    incidents: list[Incident] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    days: dict[MeterKey, tuple[Floats, Floats]] = field(default_factory=dict)
    """The times and values of all the readings, in whole UTC days, from the first that changed."""
    changed: list[MeterKey] = field(default_factory=list)
    """The meters whose state changed."""


class Scorer:
    def __init__(self, settings: Settings, register: Register | None = None) -> None:
        self._settings = settings
        self.register = register or Register(settings.defaults, settings.stores)
        self.detector = make_detector(settings)
        self.model: Model = self.detector.train(examples_from([]), blank_hours(0))
        self.model_version = 0
        self.meters: dict[MeterKey, Meter] = {}

    def feed(self, readings: Readings, *, now: float = np.inf) -> Results:
        """Take readings in arrival order. `now` exposes history that is dated in the future."""
        live = readings.received is not None
        done = []
        for key, rows in readings.by_meter():
            if key not in self.meters:
                self.meters[key] = self._meter(key, self.register.spec(*key))
            meter = self.meters[key]
            received = (
                np.full(len(rows), now) if readings.received is None else readings.received[rows]
            )
            work = meter.take(readings.time[rows], readings.value[rows], received, live=live)
            done.append((meter, work))
        return self._score(done)

    def tick(self, now: float, keys: Iterable[MeterKey] | None = None) -> Results:
        """Close the hours of meters that have gone quiet. Call it only once caught up."""
        meters = self.meters.values() if keys is None else [self.meters[key] for key in keys]
        return self._score([(meter, work) for meter in meters if (work := meter.tick(now))])

    def finish(self, now: float) -> Results:
        """No more readings will come: settle what is held, and close every hour."""
        return self._score([(meter, meter.finish(now)) for meter in self.meters.values()])

    def new_normal(self, key: MeterKey, hours: Table) -> Results:
        """Make these closed hours, oldest first, all that the meter knows of what is usual."""
        self.meters[key].start_over(hours)
        return self._score([(self.meters[key], Work())])

    def save(self, key: MeterKey) -> SavedMeter:
        return self.meters[key].save()

    def restore(self, key: MeterKey, saved: SavedMeter, time: Floats, value: Floats) -> list[str]:
        """Bring a meter back, given its readings from `saved.log_from` on.

        Returns the names of the settings that now differ, but hold until the meter is rebuilt.
        """
        wanted = self.register.spec(*key)
        given = {name: getattr(wanted, name) for name in wanted.model_fields_set}
        fixed = [name for name in FIXED_SETTINGS if name in given]
        ignored = [name for name in fixed if given.pop(name) != getattr(saved.spec, name)]
        spec = saved.spec.model_copy(update=given) if given else saved.spec
        self.meters[key] = self._meter(key, spec, (saved, time, value))
        return ignored

    def _meter(
        self, key: MeterKey, spec: MeterSpec, saved: tuple[SavedMeter, Floats, Floats] | None = None
    ) -> Meter:
        return Meter(key, spec, self._settings, self.detector, saved)

    def _score(self, done: list[tuple[Meter, Work]]) -> Results:
        """Score all the meters' hours in one go, and then let each meter's incidents follow."""
        results = Results(
            self._scored(table for _, work in done for table in work.closed),
            self._scored(table for _, work in done for table in work.revised),
        )
        row = 0
        for meter, work in done:
            count = sum(map(len, work.closed))
            if count or work.bursts:
                meter.settle(results.hours[row : row + count], work)
            row += count
            results.incidents += meter.tracker.drain()
            results.rejections += work.rejections
            results.changed.append(meter.key)
            if work.changed_from < np.inf:
                log = meter.stream.log
                first = log.time.searchsorted(work.changed_from // DAY * DAY)
                results.days[meter.key] = log.time[first:], log.value[first:]
                meter.stream.trim()
        return results

    def _scored(self, tables: Iterable[Table]) -> Table:
        hours = stack(tables, HOUR)
        ready = ~np.isnan(hours["prior"])
        if ready.any():
            hours["score"][ready] = self.model.score(hours if ready.all() else hours[ready])
        hours["model"] = self.model_version
        return hours
