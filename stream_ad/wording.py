"""Numbers, dates and durations as a person would write them."""

from datetime import date, datetime

import numpy as np

from stream_ad.readings.batch import DAY, HOUR, MINUTE

_LARGER_UNITS = {"L": "m³", "Wh": "kWh", "kWh": "MWh"}  # Each is a thousand of the smaller.
_LONG_NUMBER = 10_000


def number(value: float) -> str:
    """Whole from 100 up, and three significant digits below."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def amount(value: float, unit: str, *, rescale: bool = True) -> str:
    """Keep `rescale` off in a column, where one unit is easier to compare."""
    if rescale and abs(value) >= _LONG_NUMBER and unit in _LARGER_UNITS:
        value, unit = value / 1000, _LARGER_UNITS[unit]
    return f"{number(value)} {unit.replace('3', '³')}"


def money(value: float, currency: str) -> str:
    return f"{value:,.{0 if value >= 100 else 2}f} {currency}"


def percent(share: float) -> str:
    return f"{100 * share:.{1 if 0 < share < 0.1 or 0.99 < share < 1 else 0}f} %"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < HOUR:
        return f"{max(seconds // MINUTE, 1):.0f} min"
    return f"{seconds // HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds // DAY:,.0f} days"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when:%H:%M}"


def title(name: str) -> str:
    """`continuous_flow` as `Continuous flow`."""
    return name.replace("_", " ").capitalize()
