"""Figures and times for people who know buildings."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from stream_ad.readings.batch import DAY, HOUR, MINUTE


def number(value: float) -> str:
    """No more digits than a meter can be trusted with, and never an exponent."""
    if abs(value) >= 10:
        return f"{value:,.0f}"
    return f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip(".")


def amount(value: float, unit: str) -> str:
    return f"{number(value)}\N{NO-BREAK SPACE}{unit.replace('3', '³')}"


def money(value: float, currency: str) -> str:
    return f"{value:,.{0 if value >= 100 else 2}f}\N{NO-BREAK SPACE}{currency}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < HOUR:
        return f"{max(seconds // MINUTE, 1):.0f} min"
    return f"{seconds // HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds // DAY:,.0f} days"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime, timezone: str) -> str:
    local = when.astimezone(ZoneInfo(timezone))
    return f"{day(local)}, {local:%H:%M}"


def span(start: datetime, end: datetime, timezone: str) -> str:
    first, last = (when.astimezone(ZoneInfo(timezone)) for when in (start, end))
    until = f"{last:%H:%M}" if first.date() == last.date() else moment(end, timezone)
    return f"{moment(start, timezone)} to {until}"


def month(text: str) -> str:
    """`2026-03` as `March 2026`."""
    return f"{date.fromisoformat(f'{text}-01'):%B %Y}"


def title(name: str) -> str:
    """`continuous_flow` as `Continuous flow`."""
    return name.replace("_", " ").capitalize()
