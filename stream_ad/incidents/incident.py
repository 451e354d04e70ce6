"""One fault, from start to end."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from stream_ad.readings.batch import MeterKey

Kind = Literal[
    "burst",
    "continuous_flow",
    "high_use",
    "low_use",
    "stuck_meter",
    "silent_meter",
    "wrong_clock",
    "unit_change",
]
Severity = Literal["critical", "warning", "info"]

DATA_FAULTS: frozenset[Kind] = frozenset(
    ("stuck_meter", "silent_meter", "wrong_clock", "unit_change")
)


@dataclass(frozen=True)
class Incident:
    """A snapshot. A later one with the same id replaces it, and may have a more exact kind."""

    id: str
    key: MeterKey
    kind: Kind
    severity: Severity
    start: float
    end: float | None
    detected_at: float
    reason: str
    unit: str
    currency: str
    excess: float | None = None
    """Use above what was expected so far, in `unit`. Data faults have none."""
    cost: float | None = None
    """The excess at the meter's tariff, if it has one."""
    cost_per_day: float | None = None


def incident_id(key: MeterKey, track: str, start: float) -> str:
    """The same fault gets the same id, whoever works it out and however often."""
    return hashlib.blake2b(f"{key.id}:{track}:{start:.0f}".encode(), digest_size=8).hexdigest()
