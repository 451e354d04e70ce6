"""Tables of hours, made without going through readings."""

import numpy as np

from stream_ad.arrays import stack
from stream_ad.detectors.hour import HOUR, blank_hours
from stream_ad.detectors.interface import Examples
from stream_ad.readings.batch import DAY
from stream_ad.windows.features import hour_features

MONDAY = 4 * DAY


def hours_of(slots, *, meter=1, clocks=(2,), first_day=0):
    """[hour, slot] amounts, as the given clock hours of one day after another."""
    day, place = np.divmod(np.arange(len(slots)), len(clocks))
    hours = blank_hours(len(slots))
    hours["meter"], hours["clock"] = meter, np.array(clocks)[place]
    hours["start"] = MONDAY + (first_day + day) * DAY + hours["clock"].astype(int) * 3600
    hours["weekday"] = (first_day + day) % 7
    hours["total"], hours["coverage"] = slots.sum(axis=1), 1
    hours["features"] = hour_features(slots.astype(float), hours["weekday"].astype(int))
    return hours


def steady(totals, **where):
    """The hours of a meter that is read once an hour."""
    return hours_of(np.repeat(np.array(totals, float)[:, None] / 12, 12, axis=1), **where)


def everyday(days, *, seed=0, clocks=(2, 14), **where):
    """About 120 L an hour, in uneven draws."""
    slots = np.random.default_rng(seed).gamma(4, 2.5, (days * len(clocks), 12))
    return hours_of(slots, clocks=clocks, **where)


def in_order(*tables):
    hours = stack(tables, HOUR)
    return hours[np.lexsort((hours["meter"], hours["start"]))]


def examples(hours, anomalous):
    return Examples(hours, np.full(len(hours), anomalous, bool), np.arange(len(hours)))
