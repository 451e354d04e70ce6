"""The open incidents, in the order in which they deserve attention."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel
from sqlalchemy import Connection, RowMapping

from stream_ad.incidents.incident import DATA_FAULTS, Severity
from stream_ad.storage import listings, mutes
from stream_ad.web import items
from stream_ad.web.paging import Window

Group = Literal["use", "data", "muted", "dismissed"]
_SEVERITIES = get_args(Severity)


class Triage(BaseModel):
    counts: dict[Group, int]
    cost_per_day: dict[str, items.Sum]
    """Of the group `use`, by currency."""
    items: list[items.Incident]
    next: str | None


class Ranking(NamedTuple):
    groups: Mapping[Group, list[RowMapping]]

    @property
    def counts(self) -> dict[Group, int]:
        return {name: len(members) for name, members in self.groups.items()}

    def page(self, group: Group, window: Window) -> Triage:
        cost: dict[str, float] = defaultdict(float)
        for row in self.groups["use"]:
            if row["cost_per_day"]:
                cost[row["currency"]] += row["cost_per_day"]
        rows, cursor = window.cut(self.groups[group])
        return Triage.model_validate(
            {"counts": self.counts, "cost_per_day": cost, "items": rows, "next": cursor}
        )


def triage(connection: Connection, now: float) -> Ranking:
    muted = mutes.muted_stores(connection, now)
    groups: dict[Group, list[RowMapping]] = {name: [] for name in get_args(Group)}
    for row in sorted(listings.INCIDENTS.having("end", False).all(connection), key=_urgency):
        if row["verdict"] == "normal":
            groups["dismissed"].append(row)
        elif row["store"] in muted:
            groups["muted"].append(row)
        else:
            groups["data" if row["kind"] in DATA_FAULTS else "use"].append(row)
    return Ranking(groups)


def _urgency(row: RowMapping) -> tuple[Any, ...]:
    """Without a tariff there is no cost, and then the gravest comes first."""
    return -(row["cost_per_day"] or 0), _SEVERITIES.index(row["severity"]), -(row["excess"] or 0)
