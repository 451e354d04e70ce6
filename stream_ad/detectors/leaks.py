"""The odds that a steady extra flow is running, kept by a Bayesian filter over its possible rates.

A leak found at night keeps its odds through the day's trade, which hides it, and loses them in the
first hour that used less than the leak alone would.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Record, subroutine
from stream_ad.detectors.baseline import Usual, quantile
from stream_ad.windows.hours import SLOTS

_RATES = 16
_STEP = 1.55  # From one rate to the next. The largest is about 35 times the mean flow.
_BEGINS = 5e-5  # The chance in an hour that a leak of one given rate begins ...
_ENDS = 0.01  # ... and that a running one is mended.
_IN_FITS = 0.1  # Leaks that stop and start, for each steady one.
_LONGEST_PAUSE = 0.5  # Hours between two fits.
_MOST = math.exp(3.5)  # The most that one hour may say: a legitimate use can look like anything.
_MOST_LOW = math.exp(1.5)  # What its lowest flow may add to that.
_BUSY, _BUSY_BEGINS, _BUSY_ENDS = 1.6, 0.01, 0.1  # A busy day's trade, and its chances an hour.
_RARE = 0.04  # How often a domain does something that its samples do not hint at.
_RATE_BLUR = 0.12  # A leak's true rate falls between two of those tried, and wavers.

LEAKS = np.dtype(
    [
        ("odds", "f8", _RATES),
        ("fits", "f8", _RATES),  # The same for a flow that stops and starts, as a toilet's can.
        ("busy", "f8"),  # The odds of a rival explanation: more trade than usual.
        ("hours", "f8"),  # Since the odds last were negligible.
        # Behind a tank, since the last refill:
        ("metered", "f8"),
        ("expected", "f8"),
        ("waited", "f8"),
        ("explained", "f8", _RATES + 1),  # The chance of that wait, by rate and then with no leak.
    ],
    align=True,
)


class Flow(NamedTuple):
    """An hour's flows, per hour."""

    level: float
    low: float
    dry: float
    """The longest stretch without any, in hours."""
    ends_dry: bool
    tick: float


class Leak(NamedTuple):
    log_odds: float
    rate: float


@subroutine
def weigh(leaks: Record, baseline: Record, usual: Usual, flow: Flow) -> Leak:
    """Take one more hour, and return the odds of any leak, with its likely rate."""
    total = 0.0
    for rate in range(_RATES):
        total += leaks.odds[rate] + leaks.fits[rate]
    ordinary = 1 + _ENDS * total + _BUSY_ENDS * leaks.busy
    begins = _BEGINS * (1 + leaks.busy)
    # Fits cannot be told from a steady flow behind a tank, nor in hourly readings.
    shows_fits = not baseline.lump and flow.low != flow.level
    for rate in range(_RATES):
        leaks.odds[rate] = ((1 - _ENDS) * leaks.odds[rate] + begins) / ordinary
        fits = ((1 - _ENDS) * leaks.fits[rate] + _IN_FITS * begins) / ordinary
        leaks.fits[rate] = fits if shows_fits else 0.0
    leaks.busy = ((1 - _BUSY_ENDS) * leaks.busy + _BUSY_BEGINS) / ordinary

    # Weather and season move a base load by tens of percent, so a leak must do more.
    smallest = max(baseline.small, baseline.rest / 2, 1e-12)
    if baseline.lump:
        _weigh_refills(leaks, baseline.lump, usual.level, flow, smallest)
    else:
        _weigh_flow(leaks, baseline, usual, flow, smallest)

    total, weighted, size = 1e-9, 0.0, smallest
    for rate in range(_RATES):
        either = leaks.odds[rate] + leaks.fits[rate]
        total, weighted = total + either, weighted + either * size
        size *= _STEP
    odds = total / (1 + leaks.busy)
    leaks.hours = leaks.hours + 1 if odds > 0.01 else 0.0
    return Leak(math.log(odds), weighted / total)


@subroutine
def forget(leaks: Record) -> None:
    for rate in range(_RATES):
        leaks.odds[rate] = leaks.fits[rate] = 0.0
    leaks.hours = leaks.metered = leaks.expected = leaks.waited = 0.0


@subroutine
def _weigh_flow(leaks: Record, baseline: Record, usual: Usual, flow: Flow, rate: float) -> None:
    levels, lows = _points(usual.levels), _points(usual.lows)
    level_blur = _blur(levels, flow.tick / 2 + baseline.small)
    low_blur = _blur(lows, SLOTS * flow.tick + baseline.small)
    level_usual = _density(levels, flow.level, level_blur, baseline.mean)
    low_usual = _density(lows, flow.low, low_blur, baseline.mean)
    calmer = min(flow.level, baseline.rest + (flow.level - baseline.rest) / _BUSY)
    if usual.level > baseline.rest_top:
        busy = _density(levels, calmer, level_blur, baseline.mean) / _BUSY / level_usual
        if flow.low != flow.level:
            low = _density(lows, flow.low / _BUSY, low_blur, baseline.mean)
            busy *= math.sqrt(low / low_usual)
        leaks.busy *= min(busy, _MOST)
    for index in range(_RATES):
        blur, least = _RATE_BLUR * rate, 0.7 * rate
        ratio = in_fits = 1e-3
        # A coarse meter's zeros rule a leak out only once it would have made a tick.
        if flow.level >= least - flow.tick:
            ratio = _density_with(rate, levels, flow, level_blur + blur, baseline.mean)
            ratio = min(ratio / level_usual, _MOST)
            if flow.dry <= _LONGEST_PAUSE and rate > SLOTS * flow.tick / 3:
                in_fits = ratio
            if flow.low != flow.level and rate > SLOTS * flow.tick:
                # Much of what the lowest flow says, the level has said already.
                low = _density(lows, flow.low - rate, low_blur + blur, baseline.mean)
                ratio *= min(math.sqrt(low / low_usual), _MOST_LOW)
            if least * flow.dry > flow.tick:
                ratio *= 0.05  # Not ruled out: a toilet can run in fits.
        leaks.odds[index] *= ratio
        leaks.fits[index] *= in_fits
        rate *= _STEP


@subroutine
def _weigh_refills(leaks: Record, lump: float, expected: float, flow: Flow, rate: float) -> None:
    """Behind a tank, each refill is what was used since the last, and a leak brings it sooner."""
    leaks.metered += flow.level
    leaks.expected += expected
    leaks.waited += 1
    refilled = flow.level > 0 and (flow.ends_dry or leaks.metered > 1.5 * lump)
    usual = _refill_chance(leaks, _RATES, 0.0, lump, refilled)
    for index in range(_RATES):
        ratio = _refill_chance(leaks, index, rate * leaks.waited, lump, refilled) / usual
        leaks.odds[index] *= min(ratio, _MOST)
        rate *= _STEP
    if refilled:
        leaks.metered = leaks.expected = leaks.waited = 0.0


@subroutine
def _refill_chance(leaks: Record, index: int, leaked: float, lump: float, refilled: bool) -> float:
    """The chance of this hour, given the wait before it, had this much leaked during the wait."""
    used = leaks.expected + leaked
    blur = math.sqrt((0.2 * lump) ** 2 + (0.2 * leaks.expected) ** 2 + (_RATE_BLUR * leaked) ** 2)
    if refilled:
        extra = leaks.metered - used
        chance = _kernel(extra, 1 / blur) + _rare(extra, 2 * lump)
    else:
        room = 1.1 * lump + leaks.metered - used
        closed = 0.03 / (1 + (leaked / lump) ** 4)  # Nothing expected is used on a closing day.
        chance = 1 / (1 + math.exp(min(-1.7 * room / blur, 50.0))) + closed
    before = leaks.explained[index] if leaks.waited > 1 else 1.0
    leaks.explained[index] = chance
    return float(chance / before)


@subroutine
def _points(ascending: Floats) -> tuple[float, float, float, float, float]:
    return (
        quantile(ascending, 0.08),
        quantile(ascending, 0.3),
        quantile(ascending, 0.5),
        quantile(ascending, 0.7),
        quantile(ascending, 0.92),
    )


@subroutine
def _blur(points: tuple[float, ...], resolution: float) -> float:
    return 0.2 * (points[4] - points[0]) + 0.1 * points[2] + 0.5 * resolution + 1e-12


@subroutine
def _density(points: tuple[float, ...], flow: float, blur: float, mean: float) -> float:
    """A kernel density over five quantiles of the domain."""
    total, sharpness = 0.0, 1 / blur
    for point in points:
        total += _kernel(flow - point, sharpness)
    return total * (1 / len(points)) + _rare(flow - points[2], mean + points[2] + 1e-12)


@subroutine
def _density_with(
    rate: float, points: tuple[float, ...], flow: Flow, blur: float, mean: float
) -> float:
    """The level's density under a leak. One below a tick an hour adds a whole tick, or nothing."""
    if rate >= flow.tick:
        return _density(points, flow.level - rate, blur, mean)
    ticked = _density(points, flow.level - flow.tick, blur, mean)
    quiet = _density(points, flow.level, blur, mean)
    return quiet + (ticked - quiet) * rate / flow.tick


@subroutine
def _kernel(distance: float, sharpness: float) -> float:
    """Student's t with five degrees of freedom. `sharpness` is one over its width."""
    base = 1 + 0.2 * (distance * sharpness) ** 2
    return 0.38 * sharpness / (base * base * base)


@subroutine
def _rare(extra: float, scale: float) -> float:
    """Rare uses add water far more often than they save it."""
    return (_RARE if extra > 0 else _RARE / 10) / (abs(extra) + scale)
