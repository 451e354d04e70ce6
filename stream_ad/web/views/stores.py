"""The stores and their meters, each with its state."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel
from sqlalchemy import Connection

from stream_ad.errors import NotFoundError
from stream_ad.storage import mutes, overview
from stream_ad.web import items
from stream_ad.web.paging import Window

State = Literal["incident", "silent", "warming_up", "fine"]
STATES: tuple[State, ...] = get_args(State)
"""A store is in the first of these that any of its meters is in."""


class Meter(BaseModel):
    meter: str
    state: State
    unit: str
    newest_reading: items.Time | None


class Store(BaseModel):
    store: str
    region: str | None
    timezone: str
    state: State
    muted_until: items.Time | None
    meters: list[Meter]


class Stores(BaseModel):
    counts: dict[State, int]
    """Of the stores that match the search."""
    items: list[Store]
    next: str | None


def stores(
    connection: Connection, now: float, window: Window, *, search: str, state: State | None
) -> Stores:
    """Searched here rather than in SQL, where SQLite would not find `Évry` for `evry`."""
    words = _folded(search).split()
    meters_of: dict[str, list[overview.Meter]] = defaultdict(list)
    for meter in overview.fleet(connection):
        meters_of[meter.store].append(meter)
    meter_states = _states(connection)
    counts, wanted = dict.fromkeys(STATES, 0), []
    for name, meters in meters_of.items():
        text = _folded(f"{name} {meters[0].spec.region or ''}")
        if all(word in text for word in words):
            counts[own := _worst(meters, meter_states)] += 1
            if state in (None, own):
                wanted.append((text, name))
    page, cursor = window.cut(sorted(wanted))
    muted = mutes.muted_stores(connection, now)
    found = [_store(meters_of[name], meter_states, muted) for _, name in page]
    return Stores(counts=counts, items=found, next=cursor)


def one_store(connection: Connection, now: float, name: str) -> Store:
    if meters := overview.fleet(connection, name):
        return _store(meters, _states(connection, name), mutes.muted_stores(connection, now))
    raise NotFoundError(f"There is no store {name!r}.")


def _states(connection: Connection, store: str | None = None) -> dict[int, State]:
    """By meter id, for those that are not fine. What a silent meter last showed is old news."""
    states: dict[int, State] = dict.fromkeys(overview.warming_up(connection, store), "warming_up")
    for meter_id, kind in overview.open_kinds(connection):
        if states.get(meter_id) != "silent":
            states[meter_id] = "silent" if kind == "silent_meter" else "incident"
    return states


def _worst(meters: Sequence[overview.Meter], states: dict[int, State]) -> State:
    return min((states.get(meter.id, "fine") for meter in meters), key=STATES.index)


def _store(
    meters: Sequence[overview.Meter], states: dict[int, State], muted: dict[str, float]
) -> Store:
    first = meters[0]
    return Store.model_validate(
        {
            "store": first.store,
            "region": first.spec.region,
            "timezone": first.spec.timezone,
            "state": _worst(meters, states),
            "muted_until": muted.get(first.store),
            "meters": [
                {
                    "meter": meter.meter,
                    "state": states.get(meter.id, "fine"),
                    "unit": meter.spec.unit,
                    "newest_reading": meter.newest or None,
                }
                for meter in sorted(meters, key=lambda meter: meter.meter)
            ],
        }
    )


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
