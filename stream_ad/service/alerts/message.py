"""An alert as Alertmanager's API takes it."""

from datetime import UTC, datetime

from stream_ad.readings.batch import HOUR
from stream_ad.storage.alerts import Alert
from stream_ad.web.links import incident_path
from stream_ad.wording import number, title

LIFETIME = HOUR
"""Of an alert that is not sent again. Its expiry reads as the fault's end, so it is long enough
to outlast an upgrade or an outage of the service."""

_NAME = "StreamAdIncident"


def message(alert: Alert, console_url: str, now: float) -> dict[str, object]:
    """Its times are the service's. Given the fault's own start, which can be hours ago,
    Alertmanager would skip its group_wait and notify of the first silent meter alone."""
    labels, link = alert.labels, console_url + incident_path(alert.labels.incident)
    kind = title(alert.kind or labels.kind)
    annotations = {
        "summary": f"{kind} at {labels.store}, meter {labels.meter}",
        "reason": alert.reason,
        "excess": None if alert.excess is None else f"{number(alert.excess)} {alert.unit}",
        "cost": _cost(alert),
        "console": link,
        "outcome": alert.outcome,
    }
    ends_at = now + LIFETIME if alert.resolved_at is None else alert.resolved_at
    return {
        "labels": {"alertname": _NAME} | {k: v for k, v in labels._asdict().items() if v},
        "annotations": {name: text for name, text in annotations.items() if text},
        "startsAt": _moment(min(alert.fired_at, ends_at)),
        "endsAt": _moment(ends_at),
        "generatorURL": link,
    }


def _cost(alert: Alert) -> str | None:
    if alert.cost is None:
        return None
    cost = f"{alert.cost:,.2f} {alert.currency}"
    if alert.outcome == "ended" or alert.cost_per_day is None:
        return cost
    return f"{cost} so far, and {alert.cost_per_day:,.2f} {alert.currency} a day at this rate"


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
