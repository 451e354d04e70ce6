"""An open fault's running figures, and how they read as an incident."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from stream_ad.config import MeterSpec, Unit
from stream_ad.incidents.incident import DATA_FAULTS, Incident, Kind, Severity
from stream_ad.readings.batch import HOUR, MeterKey

_CRITICAL_FLOW = 300.0  # Litres an hour in excess: a tap left fully open.


@dataclass
class Episode:
    id: str
    kind: Kind
    start: float
    detected_at: float
    until: float
    """The end of the last hour or reading that showed the fault."""
    calm: int = 0
    """Hours, or readings, since then."""
    rested: int = 0
    """How many of those showed positively that the fault is over."""
    excess: float = 0.0
    pending: float = 0.0
    """Excess in the calm hours, which counts only if the fault shows again."""
    flow: float = 0.0
    usual: float = 0.0
    weight: float = 0.0

    def note(self, flow: float, usual: float, weight: float) -> None:
        """Keep the weighted means that the reason quotes."""
        self.weight += weight
        self.flow += (flow - self.flow) * weight / self.weight
        self.usual += (usual - self.usual) * weight / self.weight

    def report(self, key: MeterKey, spec: MeterSpec, *, ended: bool) -> Incident:
        unit = Unit.parse(spec.unit)
        wasteful = self.kind not in DATA_FAULTS and self.kind != "low_use"
        excess = max(self.excess, 0.0) if wasteful else None
        hourly = (excess or 0.0) * HOUR / max(self.until - self.start, 60)
        cost = None if excess is None or spec.tariff is None else excess * spec.tariff
        severity: Severity = "info" if self.kind == "low_use" else "warning"
        if self.kind == "burst" or hourly * (unit.litres or 0) >= _CRITICAL_FLOW:
            severity = "critical"
        return Incident(
            id=self.id,
            key=key,
            kind=self.kind,
            severity=severity,
            start=self.start,
            end=self.until if ended else None,
            detected_at=self.detected_at,
            reason=self._reason(unit.hourly, ZoneInfo(spec.timezone)),
            unit=unit.amount,
            currency=spec.currency,
            excess=excess,
            cost=cost,
            cost_per_day=None if cost is None else 24 * hourly * (spec.tariff or 0),
        )

    def _reason(self, per_hour: str, zone: ZoneInfo) -> str:
        local = datetime.fromtimestamp(self.start, zone)
        since = f"since {local:%H:%M} on {local.day} {local:%b}"
        flow, usual = f"{_rounded(self.flow)} {per_hour}", _rounded(self.usual)
        match self.kind:
            case "silent_meter":
                return f"No readings {since}."
            case "wrong_clock":
                return f"The meter's clock has been wrong {since}, so its readings are set aside."
            case "stuck_meter":
                return f"Unchanged at {flow} {since}, where {usual} is usual."
            case "unit_change":
                return f"{flow} {since}, where {usual} is usual: the unit seems to have changed."
            case "burst" if self.weight < 1:
                return f"{flow} {since}, where {usual} is the usual peak at that hour."
            case "continuous_flow" if self.usual == 0:
                return f"A flow of {flow} that has not stopped {since}, where 0 is usual."
            case _:
                return f"{flow} {since}, where {usual} is usual."


def _rounded(value: float) -> str:
    """Two significant digits, as a person would say it."""
    text = np.format_float_positional(value, precision=2, fractional=False, trim="-")
    return f"{int(text):,}" if text.isdigit() else text
