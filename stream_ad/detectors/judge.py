"""Judges one meter's hours in order: their context features, prior and state, and what to learn."""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Bools, Floats, Record, Table, compiled, subroutine
from stream_ad.detectors import calibration, evidence, leaks, rules
from stream_ad.detectors.baseline import (
    BASELINE,
    SAMPLES,
    Usual,
    learn,
    lower,
    quantile,
    ring_of,
    usual,
)
from stream_ad.detectors.evidence import (
    DIP,
    LEAK,
    OUTAGE,
    SIGNS,
    SLUMP,
    STILLNESS,
    SURGE,
    SWELL,
    VOLUME,
)
from stream_ad.detectors.hour import (
    ABOVE,
    AT_REST,
    CERTAIN,
    FLOWING,
    NEVER_IDLE,
    RESCALED,
    STUCK,
)
from stream_ad.detectors.leaks import Flow, Leak
from stream_ad.windows.calendar import HOLIDAY
from stream_ad.windows.features import MEAN, MIN, STD
from stream_ad.windows.hours import SLOTS

_FIRST_WEEK = 7 * 24  # Hours learned before anything is expected ...
_WARM = 12 * 24  # ... and before there is a score. That leaves two days of gaps within two weeks.
_LONGEST_HOLD = 7 * 24  # After this, a change that cannot be a leak starts to become usual.
_DORMANT = 0.05  # A meter with use in fewer of its hours than this has no habits to protect.
_A_LEAK = 3  # Hours before extra flow is called continuous.
_SIGN_COUNT = len(SIGNS)

_MEMORY = np.dtype(
    [
        ("level", "f8"),
        ("held", "i8"),
        ("wet", "i8"),
        ("stuck", "i8"),
        ("rise", "f8", 2),
        ("fall", "f8", 2),
    ],
    align=True,
)
STATE = {
    "baseline": BASELINE,
    "leaks": leaks.LEAKS,
    "runs": evidence.RUNS,
    "calibration": calibration.CALIBRATION,
    "rules": rules.RULES,
    "memory": _MEMORY,
}


class Site(NamedTuple):
    closed: Bools
    """[weekday]"""
    closure: float
    """The surprise of closing on a day that is no known holiday."""
    is_water: bool
    drip: float
    """In the meter's unit, like `network`. See the rules."""
    network: float


@compiled
def judge(state: tuple[Table, ...], site: Site, hours: Table, slots: Floats, ticks: Floats) -> None:
    """`state` has one row of each table in STATE. `slots` is [hour, slot]."""
    baseline, leak_filter, runs = state[0][0], state[1][0], state[2][0]
    scales, watch, memory = state[3][0], state[4][0], state[5][0]
    scratch, signs = np.empty((4, SAMPLES), np.float32), np.zeros(_SIGN_COUNT)
    for index in range(len(hours)):
        hour = hours[index]
        if math.isnan(hour.features[MEAN]):
            continue
        flow = _flow_of(hour, slots[index], ticks[index])
        repeat = hour.features[STD] == 0 and flow.level == memory.level
        clock, day = int(hour.clock), ring_of(hour.weekday, hour.day_kind)

        wet = rules.follow_idling(watch, flow, site.drip, site.network)
        if memory.wet and flow.level < site.drip:
            memory.wet = 0
            # A mended leak may have become part of the baseline. An ice machine's flow is none.
            if baseline.lowest >= site.drip:
                lower(baseline, flow.level)
        norm = usual(baseline, clock, day, site.closed, scratch)
        hold = False
        if baseline.learned >= _FIRST_WEEK and len(norm.levels):
            if clock == 0:
                runs.traded = 0.0
            if memory.stuck and not repeat:
                # What the constant seemed to say of a leak was never measured.
                leaks.forget(leak_filter)
                runs.swell = runs.volume = runs.slump = 0.0
            found = leaks.weigh(leak_filter, baseline, norm, flow)
            runs.hours[LEAK] = leak_filter.hours
            signs[SURGE] = evidence.surge(runs, baseline, norm, flow)
            signs[LEAK] = evidence.leak(baseline, found)
            signs[SWELL] = evidence.swell(runs, baseline, norm, flow)
            signs[VOLUME] = evidence.volume(runs, baseline, norm, flow)
            signs[DIP] = evidence.dip(runs, baseline, norm, flow)
            signs[SLUMP] = evidence.slump(runs, baseline, norm, flow)
            signs[OUTAGE] = evidence.outage(runs, baseline, flow)
            closure = 0.0 if hour.day_kind == HOLIDAY else site.closure
            signs[STILLNESS] = evidence.stillness(runs, baseline, norm, flow, repeat, closure)
            _describe(hour, memory, baseline, norm, flow, found)
            hold = _conclude(hour, memory, baseline, runs, scales, signs, found, site.is_water)
            if rules.follow_unit(watch, baseline, norm, flow, repeat):
                hour.state, hold = RESCALED | CERTAIN, True
            # A fault counts as one loud day, so that only a meter with many gets less sensitive.
            if not hold or (hour.run <= 24 and not hour.state & RESCALED):
                calibration.observe(scales, signs, scratch[0])
        if wet:
            hour.state |= NEVER_IDLE
            hour.floor = watch.least
            hour.wet = memory.wet = wet
        memory.level = flow.level
        memory.stuck = hour.state & (STUCK | CERTAIN) == STUCK | CERTAIN
        if not hold:
            learn(baseline, clock, day, flow.level, flow.low, repeat)


@subroutine
def _flow_of(hour: Record, slots: Floats, tick: float) -> Flow:
    dry = longest = 0
    for amount in slots:
        dry = dry + 1 if amount == 0 else 0
        longest = max(longest, dry)
    level, low = SLOTS * float(hour.features[MEAN]), SLOTS * float(hour.features[MIN])
    # One reading that covers the whole hour cannot show whether a refill is still going on.
    return Flow(level, low, longest / SLOTS, dry > 0 or low == level, tick)


@subroutine
def _describe(
    hour: Record, memory: Record, baseline: Record, norm: Usual, flow: Flow, found: Leak
) -> None:
    """Fill in what was expected, and the features that come after the signs in hour.CONTEXT."""
    hour.expected = norm.level
    hour.usual_low, hour.usual_high = quantile(norm.levels, 0.05), quantile(norm.levels, 0.95)
    least = evidence.resolution(baseline, flow)
    z = (flow.level - norm.level) / evidence.scatter(baseline, norm, flow)
    rise, fall = math.log1p(max(z, 0.0)), math.log1p(max(-z, 0.0))
    for span, rate in enumerate((1 / 3, 1 / 16)):
        memory.rise[span] += rate * (rise - memory.rise[span])
        memory.fall[span] += rate * (fall - memory.fall[span])
    ratio = math.log((flow.level + least) / (norm.level + least))
    low_top, low_bottom = quantile(norm.lows, 0.85), quantile(norm.lows, 0.15)
    steady = flow.low > baseline.low_top and hour.features[STD] > 0
    swing = baseline.highest - baseline.rest + least
    features = (
        rise,
        fall,
        max(ratio, 0.0),
        max(-ratio, 0.0),
        float(memory.rise[0]),
        float(memory.fall[0]),
        float(memory.rise[1]),
        float(memory.fall[1]),
        math.log1p(max(flow.low - low_top, 0.0) / (low_top - low_bottom + least)),
        flow.low / (flow.level + least) if steady else 0.0,
        math.log1p(3 * max(flow.level - baseline.highest, 0.0) / swing),
        math.log1p(3 * abs(flow.level - memory.level) / swing),
        min(max(found.log_odds, -8.0), 8.0) / 4 + 2,
        1.0 if baseline.lump else 0.0,
        1.0 if flow.level <= baseline.rest_top else 0.0,
    )
    for index in range(len(features)):
        hour.context[_SIGN_COUNT + index] = features[index]


@subroutine
def _conclude(
    hour: Record,
    memory: Record,
    baseline: Record,
    runs: Record,
    scales: Record,
    signs: Floats,
    found: Leak,
    is_water: bool,
) -> bool:
    """Join the signs into a prior and a state. Returns whether the baseline must skip the hour."""
    squares = strongest = 0.0
    top = SURGE
    for index in range(_SIGN_COUNT):
        sign = calibration.calibrated(scales, index, signs[index])
        hour.context[index] = math.log1p(3 * sign)
        squares += sign * sign
        if sign > strongest:
            strongest, top = sign, index
    leaking = calibration.calibrated(scales, LEAK, signs[LEAK])
    still = calibration.calibrated(scales, STILLNESS, signs[STILLNESS])

    if (top == STILLNESS or still > 1) and runs.hours[STILLNESS] >= 2:
        top, hour.state = STILLNESS, STUCK | (CERTAIN if still > 2 else 0)
    elif leaking > 0.7 and runs.hours[LEAK] >= _A_LEAK:
        lasting = leaking > 2 and runs.hours[LEAK] >= 24
        top, hour.state = LEAK, ABOVE | FLOWING | (CERTAIN if lasting else 0)
    elif top <= VOLUME:
        hour.state = ABOVE
    if found.log_odds < -5 and hour.total <= hour.usual_high + baseline.small:
        hour.state |= AT_REST
    hour.run = runs.hours[top]
    hour.context[len(hour.context) - 2] = math.log1p(hour.run) / 2
    hour.context[len(hour.context) - 1] = math.log1p(3 * math.sqrt(squares))
    if baseline.learned < _WARM:
        hour.state &= ~CERTAIN
        return False
    hour.prior = squares / (1 + squares)

    lasts = top not in (SURGE, SWELL, DIP, SLUMP) and strongest > 0.7
    memory.held = min(memory.held + 1, 4 * _LONGEST_HOLD) if lasts else max(memory.held - 1, 0)
    for_good = top == STILLNESS or (top <= VOLUME and is_water)
    return bool(lasts and baseline.active > _DORMANT and (for_good or memory.held < _LONGEST_HOLD))
