"""Incidents and labels, with what the lists of several pages show beside them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection

from stream_ad.config import Settings
from stream_ad.readings.batch import MeterKey
from stream_ad.storage import meters
from stream_ad.web import items
from stream_ad.web.console.sparkline import Sparkline, sparkline
from stream_ad.web.views import effects

_WITHOUT_READINGS = ("silent_meter", "wrong_clock")  # Other faults are known only while read.


class IncidentRow(NamedTuple):
    incident: items.Incident
    timezone: str
    until: float
    """Its end, or how far it is known to have lasted."""
    sparkline: Sparkline


class LabelRow(NamedTuple):
    label: items.Label
    timezone: str
    effect: effects.Effect


def incident_rows(connection: Connection, found: Iterable[Any], now: float) -> list[IncidentRow]:
    incidents = [items.Incident.model_validate(each) for each in found]
    stored = meters.summaries(connection, [_key(incident) for incident in incidents])
    rows = []
    for incident in incidents:
        meter = stored[_key(incident)]
        goes_on = incident.kind in _WITHOUT_READINGS and not incident.imported
        reached = now if goes_on else meter.newest
        start = incident.start.timestamp()
        until = max(incident.end.timestamp() if incident.end else reached, start)
        thumbnail = sparkline(connection, _key(incident), start, until)
        rows.append(IncidentRow(incident, meter.spec.timezone, until, thumbnail))
    return rows


def label_rows(connection: Connection, settings: Settings, found: Iterable[Any]) -> list[LabelRow]:
    labels = [items.Label.model_validate(each) for each in found]
    stored = meters.summaries(connection, [_key(label) for label in labels])
    changes = effects.of_labels(connection, settings, [label.id for label in labels])
    effect_of = {effect.label_id: effect for effect in changes}
    return [LabelRow(x, stored[_key(x)].spec.timezone, effect_of[x.id]) for x in labels]


def _key(item: items.OfMeter) -> MeterKey:
    return MeterKey(item.store, item.meter)
