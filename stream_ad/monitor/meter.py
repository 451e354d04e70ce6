"""Everything that the scorer keeps about one meter."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Arrays, Floats, Table, conform, pack, stack, unpack
from stream_ad.config import MeterSpec, Settings
from stream_ad.detectors.context import Context
from stream_ad.detectors.interface import Detector
from stream_ad.incidents.bursts import BURST, BURST_STATE, find_bursts
from stream_ad.incidents.tracker import Tracker
from stream_ad.readings.batch import DAY, MINUTE, MeterKey, Reason, Rejection
from stream_ad.readings.screen import ACCEPTED, REASONS, WRONG_CLOCK, screen
from stream_ad.windows.stream import HourStream, Step

FIXED_SETTINGS = ("kind", "unit", "stamps", "timezone")
"""They say what stored readings mean, so they hold until the meter is rebuilt."""


class SavedMeter(NamedTuple):
    spec: MeterSpec
    head: bytes
    """Changes with every reading."""
    baseline: bytes
    """Changes only when an hour closes, or at a new normal. Empty if it was not asked for."""
    log_from: int
    """The first UTC day, counted from 1970, whose readings are needed to restore the meter."""


class Work:
    """What a call did to one meter, before the model has scored it."""

    def __init__(self) -> None:
        self.closed: list[Table] = []
        self.revised: list[Table] = []
        self.bursts: list[Table] = []
        self.rejections: list[Rejection] = []
        self.changed_from = np.inf


class Meter:
    def __init__(
        self,
        key: MeterKey,
        spec: MeterSpec,
        settings: Settings,
        detector: Detector,
        saved: tuple[SavedMeter, Floats, Floats] | None = None,
    ) -> None:
        head: Arrays = unpack(saved[0].head) if saved else {}
        baseline: Arrays = unpack(saved[0].baseline) if saved else {}
        time, value = saved[1:] if saved else (np.zeros(0), np.zeros(0))
        self.key, self.spec, self._id = key, spec, key.id
        self._detector, self._prefix = detector, f"{settings.detector.name}."
        self._grace = settings.readings.grace_minutes * MINUTE
        self.stream = HourStream(spec, self._grace, head, time, value)
        self._context = Context(self._id, spec, baseline)
        own = {
            name.removeprefix(self._prefix): array
            for name, array in baseline.items()
            if name.startswith(self._prefix)
        }
        self._prior = detector.prior(self._id, own)
        self._bursts = conform(head.get("bursts", np.zeros(1, BURST_STATE)), BURST_STATE)
        self._heard = float(head.get("heard", np.zeros(1))[0])
        tracked = head["incidents"].tobytes() if head else b""
        self.tracker = Tracker(key, spec, settings.incidents.threshold, tracked)
        self.has_new_baseline = False
        """Set whenever the baseline may have changed, for whoever stores it to clear."""

    def save(self, *, with_baseline: bool = True) -> SavedMeter:
        head = self.stream.dump() | {
            "bursts": self._bursts,
            "heard": np.array([self._heard]),
            "incidents": np.frombuffer(self.tracker.dump(), np.uint8),
        }
        baseline, time = b"", self.stream.log.time
        if with_baseline:
            prior = {self._prefix + name: array for name, array in self._prior.dump().items()}
            baseline = pack(self._context.dump() | prior)
        return SavedMeter(self.spec, pack(head), baseline, int(time[0] // DAY) if len(time) else 0)

    def take(self, time: Floats, value: Floats, received: Floats, *, live: bool) -> Work:
        work, newest = Work(), self.stream.log.newest
        verdicts = screen(time, value, received, newest, self.spec.ceiling or np.inf)
        good = verdicts == ACCEPTED
        for row in (~good).nonzero()[0]:
            reason = REASONS[verdicts[row]]
            assert reason is not None
            work.rejections.append(Rejection(self.key, float(time[row]), float(value[row]), reason))
        wrong = verdicts == WRONG_CLOCK
        if live:
            self._heard = max(self._heard, float(received.max()))
            self.tracker.on_clock(wrong, received)
        else:
            reached = np.maximum.accumulate(np.where(good, time, newest))
            self.tracker.on_clock(wrong, np.maximum(reached, newest))

        time, value = time[good], value[good]
        if len(time):
            work.changed_from = float(time.min())
            for step in self.stream.push(time, value):
                self._digest(step, work)
            self.tracker.on_stamps(newest, time)
        return work

    def tick(self, now: float) -> Work | None:
        """Act if the meter was heard live and then not for a while. None if nothing changed."""
        quiet = now - self._heard if self._heard else 0.0
        newest, work = self.stream.log.newest, None
        if not newest or quiet <= self._grace + 1.5 * self.stream.cadence:
            return None
        if self.stream.is_waiting(now):
            self._digest(self.stream.close_until(now), work := Work())
        # Counted from when it was last heard, so that a replay of old readings is not silence.
        silent = self.tracker.on_quiet(newest, newest + quiet)
        return work or (Work() if silent else None)

    def finish(self, now: float) -> Work:
        work = Work()
        if newest := self.stream.log.newest:
            self._digest(self.stream.close_until(np.inf), work)
            self._refuse(*self.stream.still_held(), work)
            self.tracker.on_quiet(newest, now)
        return work

    def start_over(self, hours: Table) -> None:
        """Forget what was usual, and learn it again from these hours."""
        hours = hours[~np.isnan(hours["features"][:, 0])]
        self.has_new_baseline = True
        self._context.start_over(hours)
        self._prior = self._detector.prior(self._id, {})
        if len(hours):
            self._prior.rate(hours, learn=True)
        self._bursts = np.zeros(1, BURST_STATE)
        self.tracker.accept_as_normal()

    def settle(self, hours: Table, work: Work) -> None:
        """Take the closed hours back, now with their scores."""
        self.tracker.on_hours(hours, stack(work.bursts, BURST))

    def _digest(self, step: Step, work: Work) -> None:
        self._refuse(*step.refused, work)
        if len(bursts := find_bursts(self._bursts, step.intervals)):
            work.bursts.append(bursts)
        if len(step.closed):
            work.closed.append(self._rated(step.closed, learn=True))
        if len(step.revised) and step.late:
            work.revised.append(self._rated(step.revised, learn=False))
        elif len(step.revised):
            work.revised.append(self._context.unjudged(step.revised, self.stream.calendar))

    def _rated(self, windows: Table, *, learn: bool) -> Table:
        self.has_new_baseline = True
        hours = self._context.describe(windows, self.stream.calendar, learn=learn)
        usable = ~np.isnan(hours["features"][:, 0])
        if usable.all():
            self._prior.rate(hours, learn=learn)
        elif usable.any():
            self._prior.rate(rated := hours[usable], learn=learn)
            hours[usable] = rated
        return hours

    def _refuse(self, time: Floats, value: Floats, work: Work) -> None:
        for stamp, count in zip(time.tolist(), value.tolist(), strict=True):
            reason = Reason.REGISTER_OUTLIER if count else Reason.REGISTER_DROPOUT
            work.rejections.append(Rejection(self.key, stamp, count, reason))
