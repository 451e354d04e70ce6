"""Where the console's wording differs from a report's: rounder, unbroken, and in local time."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from stream_ad import wording


def number(value: float) -> str:
    """No more digits than a meter can be trusted with, and never an exponent."""
    if abs(value) >= 10:
        return f"{value:,.0f}"
    return f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip(".")


def amount(value: float, unit: str) -> str:
    return f"{number(value)}\N{NO-BREAK SPACE}{unit.replace('3', '³')}"


def money(value: float, currency: str) -> str:
    return wording.money(value, currency).replace(" ", "\N{NO-BREAK SPACE}")


def moment(when: datetime, timezone: str) -> str:
    return wording.moment(when.astimezone(ZoneInfo(timezone)))


def span(start: datetime, end: datetime, timezone: str) -> str:
    first, last = (when.astimezone(ZoneInfo(timezone)) for when in (start, end))
    until = f"{last:%H:%M}" if first.date() == last.date() else moment(end, timezone)
    return f"{moment(start, timezone)} to {until}"


def month(text: str) -> str:
    """`2026-03` as `March 2026`."""
    return f"{date.fromisoformat(f'{text}-01'):%B %Y}"
