"""One meter's way from readings in arrival order to closed hours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Arrays, Bools, Floats, Table
from stream_ad.config import MeterSpec
from stream_ad.readings.batch import HOUR, MINUTE
from stream_ad.readings.log import ReadingLog, Settled
from stream_ad.windows.calendar import Calendar
from stream_ad.windows.hours import cut, first_difference


class Step(NamedTuple):
    """What some readings, or the clock, brought about."""

    intervals: Table
    closed: Table
    revised: Table
    late: bool
    """Whether the revisions come from a late reading, and so deserve a new score."""
    refused: tuple[Floats, Floats]
    """The times and values of register readings that turned out to be wrong."""


class HourStream:
    def __init__(
        self, spec: MeterSpec, grace: float, state: Arrays, time: Floats, value: Floats
    ) -> None:
        self.log = ReadingLog(spec, state, time, value)
        self.calendar = Calendar(spec)
        self._grace = grace
        open_from, flushed, edge, cadence = state.get("progress", np.zeros(4)).tolist()
        self._open_from = int(open_from)
        self._flushed = bool(flushed)
        self._edge: float = edge  # Where the last interval ends.
        self.cadence: float = cadence
        """Seconds between readings, a minute at least; 0 until it is known."""

    def dump(self) -> Arrays:
        progress = [self._open_from, self._flushed, self._edge, self.cadence]
        return self.log.dump() | {"progress": np.array(progress, float)}

    def push(self, time: Floats, value: Floats) -> Iterator[Step]:
        """Take screened readings: ascending runs at once, and any other reading on its own."""
        if len(time) == 1 and time[0] > self.log.newest and not self._flushed:
            yield self._advance(time, value)  # The live case, without the arrays below.
            return
        # A sender that repeats every reading would otherwise break up every run.
        repeats = (time[1:] == time[:-1]) & (value[1:] == value[:-1])
        if repeats.any():
            time, value = time[np.append(True, ~repeats)], value[np.append(True, ~repeats)]
        highest = np.maximum.accumulate(np.concatenate(([self.log.newest], time[:-1])))
        done = 0
        for stop in [*np.flatnonzero(time <= highest).tolist(), len(time)]:
            while done < stop and self._flushed:
                yield self._rework((time[done], value[done]), flush=False)
                done += 1
            if done < stop:
                yield self._advance(time[done:stop], value[done:stop])
            if stop < len(time) and not self.log.holds(time[stop], value[stop]):
                yield self._rework((time[stop], value[stop]), flush=self._flushed)
            done = stop + 1

    def is_waiting(self, now: float) -> bool:
        """Would `close_until(now)` have anything to do?"""
        overdue = self._open_from < self._edge and self._open_from + HOUR + self._grace <= now
        return self.log.newest > 0 and (overdue or not self._flushed)

    def close_until(self, now: float) -> Step:
        """The meter has gone quiet: settle what is held, and close the hours that are past.

        The next reading can still overturn what this settled.
        """
        return self._rework(None, flush=True, clock=now)

    def still_held(self) -> tuple[Floats, Floats]:
        """Register readings that nothing has confirmed or disproved."""
        settled = self.log.settle(flush=True)
        held = settled.time > settled.cursor["time"]
        return settled.time[held], settled.value[held]

    def trim(self) -> None:
        """Drop from the log the days that are no longer needed. It never changes a result."""
        self.log.retire(self._open_from)
        self.log.forget()

    def _advance(self, time: Floats, value: Floats) -> Step:
        self.log.retire(self._open_from)
        seen = self.log.newest
        settled = self.log.extend(time, value)
        fresh = int(settled.intervals["settled_at"].searchsorted(seen, "right"))
        step = self._step(settled, fresh, (np.inf, 0.0), 0.0, settled.refused_at > seen)
        self.log.resume_from(settled, self._open_from)
        return step

    def _rework(
        self, reading: tuple[float, float] | None, *, flush: bool, clock: float = 0.0
    ) -> Step:
        self.log.retire(self._open_from)
        old = self.log.settle(flush=self._flushed)
        known = old.time[old.refused_at > 0]
        if reading:
            self.log.insert(*reading)
        new = self.log.settle(flush=flush)
        if not flush and self._flushed and new.cursor["time"] < old.cursor["time"]:
            # Holding readings again would take back hours that are most likely right.
            new, flush = self.log.settle(flush=True), True
        self._flushed = flush
        fresh, since, until = first_difference(old.intervals, new.intervals)
        # All that changed became known at this moment, whatever the stamps say.
        new.intervals["settled_at"][fresh:] = self.log.newest
        refused = new.refused_at > 0
        if len(known):
            refused &= ~np.isin(new.time, known)
        step = self._step(new, len(new.intervals), (since, until), clock, refused)
        return step._replace(intervals=new.intervals[fresh:], late=True)

    def _step(
        self, settled: Settled, fresh: int, span: tuple[float, float], clock: float, refused: Bools
    ) -> Step:
        intervals = settled.intervals
        self._edge = float(intervals["end"][-1]) if len(intervals) else 0.0
        cadence = float(settled.cursor["cadence"])
        self.cadence = max(cadence, MINUTE) if cadence else 0.0
        if not self._open_from and len(intervals):
            self._open_from = self.calendar.hour_start(intervals["start"][0])
        closed, revised, self._open_from = cut(
            intervals, fresh, self._open_from, *span, self._grace, clock
        )
        refusals = settled.time[refused], settled.value[refused]
        return Step(intervals[fresh:], closed, revised, False, refusals)
