"""The record of a closed hour, which every later stage reads."""

from functools import cache

import numpy as np

from stream_ad.arrays import Bools, Table
from stream_ad.windows.features import FEATURES

CONTEXT = (
    # The calibrated signs of detectors.evidence, log-compressed.
    *("surge", "leak", "swell", "volume", "dip", "slump", "outage", "stillness"),
    # The level against its domain: in units of scatter, as a log ratio, and both of late.
    *("rise", "fall", "ratio_up", "ratio_down"),
    *("rise_3h", "fall_3h", "rise_16h", "fall_16h"),
    # The shape within the hour, and the level against the whole meter and the hour before.
    *("low_rise", "steadiness", "record", "step"),
    *("leak_odds", "is_lumpy", "is_quiet", "run", "all_signs"),
)
"""Unit-free features, so that a label at one meter means the same at another."""
CONTEXT_SIZE = len(CONTEXT)

# Bits of an hour's `state`: what the label-free rules make of it.
ABOVE = 1  # What is odd about it, if anything, is too much use rather than too little.
FLOWING = 2  # A steady extra flow has been likely for some hours.
STUCK = 4
RESCALED = 8  # The values are in another unit than the baseline's.
NEVER_IDLE = 16  # A meter that should go idle at times has not done so for days.
AT_REST = 32  # The hour rules a leak out.
CERTAIN = 64  # The fault is so plain that it is an incident whatever the score.

HOUR = np.dtype(
    [
        ("meter", "i8"),  # MeterKey.id
        ("start", "i8"),  # UTC seconds
        ("closed_at", "f8"),  # How far the meter's readings had come when the hour closed.
        ("total", "f8"),  # NaN when nothing is known.
        ("coverage", "f4"),  # The share of the hour that was measured ...
        ("estimated", "f4"),  # ... and the share filled by spreading a total over a gap.
        ("features", "f4", len(FEATURES)),  # NaN when too little was measured to judge the hour.
        ("expected", "f4"),
        ("usual_low", "f4"),
        ("usual_high", "f4"),
        ("context", "f4", CONTEXT_SIZE),
        ("reach", "f4", len(FEATURES)),  # SSDO's kernel here: 1 / (η · the feature's spread).
        ("prior", "f4"),  # The label-free score. NaN while warming up.
        ("score", "f4"),
        ("model", "i4"),  # The version of the model that gave the score.
        ("clock", "u1"),  # The local hour of the day. With the meter, it names the domain.
        ("weekday", "u1"),  # Local; Monday is 0.
        ("day_kind", "u1"),  # See windows.calendar.
        ("state", "u1"),
        ("wet", "u4"),  # With NEVER_IDLE, for how many hours ...
        ("floor", "f4"),  # ... and the lowest level in them.
        ("run", "u4"),  # For how many hours the state has been building, this one included.
    ]
)


def blank_hours(count: int) -> Table:
    return _blank_hour().repeat(count)


@cache
def _blank_hour() -> Table:
    hour = np.zeros(1, HOUR)
    for name in ("expected", "usual_low", "usual_high", "prior", "score"):
        hour[name] = np.nan
    return hour


def can_teach(hours: Table) -> Bools:
    """Scored, and in the baseline's unit."""
    return np.asarray(~np.isnan(hours["prior"]) & (hours["state"] & RESCALED == 0))


UNUSUAL = 0.1
"""The prior or score from which an hour may be worth a question."""
_CALM_SAMPLE = 16


def _is_sampled(hours: Table) -> Bools:
    """One hour in sixteen, picked by a hash, so that every process picks the same ones."""
    name = (hours["meter"] ^ hours["start"]).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((name >> np.uint64(40)) % _CALM_SAMPLE == 0)


def is_telling(hours: Table) -> Bools:
    """The unusual hours and a sample of the rest: all that the fleet model and bandit need."""
    unusual = (np.fmax(hours["prior"], hours["score"]) >= UNUSUAL) | (hours["state"] & STUCK > 0)
    return np.asarray(~np.isnan(hours["prior"]) & (unusual | _is_sampled(hours)))
