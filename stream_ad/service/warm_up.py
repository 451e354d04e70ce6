"""Has the core compile its loops before the first real reading or answer has to wait for that."""

from collections.abc import Iterator

import numpy as np

from stream_ad.config import Register, Settings
from stream_ad.monitor.monitor import Monitor
from stream_ad.readings.batch import DAY, HOUR, MeterKey, Readings

_DAYS = 16  # Past the point from which every detector gives scores.
_START = 1_735_689_600.0  # Any day would do.


def warm_up(settings: Settings) -> Iterator[None]:
    """Run a made-up meter through the whole loop, pausing where a caller may want to give up."""
    key, time = MeterKey("warm-up"), _START + np.arange(0.0, _DAYS * DAY, HOUR)
    value = np.random.default_rng(0).poisson(20, len(time)).astype(float)
    monitor = Monitor(settings, Register())
    # One reading, then the rest, then a correction: each reaches loops that the last did not.
    for rows, extra in ((slice(1), 0), (slice(1, None), 0), (slice(-1, None), 1)):
        stamps = time[rows]
        monitor.feed(Readings([key], np.zeros(len(stamps), int), stamps, value[rows] + extra))
        yield
    for question in monitor.ask(time[-1])[:1]:
        monitor.answer(question.id, "anomalous")
        yield
    monitor.finish(time[-1] + HOUR)
