"""Groups one meter's odd hours, bursts and data faults into one incident per fault."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from stream_ad.arrays import Bools, Floats, Table
from stream_ad.config import MeterSpec, Unit
from stream_ad.detectors.hour import (
    ABOVE,
    AT_REST,
    CERTAIN,
    CONTEXT,
    FLOWING,
    NEVER_IDLE,
    RESCALED,
    STUCK,
)
from stream_ad.incidents.episode import Episode
from stream_ad.incidents.incident import Incident, Kind, incident_id
from stream_ad.readings.batch import DAY, HOUR, MeterKey
from stream_ad.windows.features import MEAN, STD
from stream_ad.windows.hours import SLOTS

_RUN_ODDS = 2.0  # A run has many hours in which to cross the threshold, so it must go further.
# A softener or a floor scrubber is done within these hours. Where the burst rule watches the
# readings themselves, water use that has lasted no longer needs these odds.
_BRIEF_HOURS, _BRIEF_ODDS = 2, 4.0
_HOLD = 0.5  # An open incident lasts while scores stay above this share of the threshold ...
_CALM_HOURS = 16  # ... and for this long after, since a leak can hide in a day's ordinary use.
_RESTED_HOURS = 3  # Hours at the usual floor end it sooner.
# Short outages are routine, and the readings often follow later.
_SILENT_READINGS, _SHORTEST_SILENCE = 36, 3 * HOUR
_BLOCK = 48  # Hours that are skipped together when all are calm, as nearly all are.
_GOOD_READINGS = 12  # In a row, before a clock is believed again.

# When one fault shows in several ways, it is called by the most telling.
_RANK: dict[Kind, int] = {
    "high_use": 0,
    "low_use": 0,
    "continuous_flow": 1,
    "burst": 2,
    "stuck_meter": 3,
    "unit_change": 4,
}
_IS_LUMPY = CONTEXT.index("is_lumpy")
_RISES = ("high_use", "continuous_flow", "burst")


class _Hour(NamedTuple):
    start: int
    closed_at: float
    level: float
    shows_bursts: bool
    expected: float
    score: float
    state: int
    run: int
    wet: int
    floor: float


class _State(msgspec.Struct):
    open: dict[str, Episode] = {}
    """By track. Faults on different tracks can be open at the same time."""
    last_end: float = 0.0
    spacing: float = HOUR
    """Between the last two readings, and an hour at most."""


class Tracker:
    def __init__(self, key: MeterKey, spec: MeterSpec, threshold: float, state: bytes) -> None:
        self._key, self._spec, self._threshold = key, spec, threshold
        self._state = msgspec.json.decode(state or b"{}", type=_State)
        self._open = self._state.open
        self._is_water = Unit.parse(spec.unit).litres is not None
        self._changed: dict[str, tuple[Episode, bool]] = {}

    def dump(self) -> bytes:
        return msgspec.json.encode(self._state)

    def drain(self) -> list[Incident]:
        """The incidents that opened, changed or ended since the last call."""
        changed, self._changed = self._changed.values(), {}
        return [episode.report(self._key, self._spec, ended=ended) for episode, ended in changed]

    def on_hours(self, hours: Table, bursts: Table) -> None:
        """Take closed hours and bursts, in the order in which they became known."""
        odd = (hours["score"] >= self._threshold) | (hours["state"] & (CERTAIN | NEVER_IDLE) > 0)
        waiting = bursts.tolist()[::-1]
        for first in range(0, len(hours), _BLOCK):
            block, block_odd = hours[first : first + _BLOCK], odd[first : first + _BLOCK]
            has_burst = waiting and waiting[-1][1] <= block["closed_at"].max()
            if not (self._open or has_burst or block_odd.any()):
                continue
            for hour, is_odd in zip(_rows(block), block_odd.tolist(), strict=True):
                while waiting and waiting[-1][1] <= hour.closed_at:
                    self._on_burst(*waiting.pop())
                if (is_odd or self._open) and not math.isnan(hour.level):
                    self._on_use(hour)
                    self._on_floor(hour)
        for burst in reversed(waiting):
            self._on_burst(*burst)

    def on_stamps(self, newest: float, stamps: Floats) -> None:
        """Take accepted readings. A silence ends with one, and may only now come to light."""
        if len(stamps) == 1 and 0 < stamps[0] - newest <= HOUR and "silent" not in self._open:
            self._state.spacing = float(stamps[0] - newest)  # The live case, without the arrays.
            return
        reached = np.maximum.accumulate(np.concatenate(([newest or stamps[0]], stamps)))
        advances = np.flatnonzero(reached[1:] > reached[:-1])
        if len(advances) == 0:
            return
        spacings = reached[advances + 1] - reached[advances]
        if "silent" in self._open:
            self._end("silent", float(reached[advances[0] + 1]))
            spacings[0] = self._state.spacing
        for gap in np.flatnonzero(spacings > _SHORTEST_SILENCE):
            if gap:
                self._state.spacing = min(float(spacings[gap - 1]), HOUR)
            before, after = reached[advances[gap] : advances[gap] + 2].tolist()
            if self.on_quiet(before, after):
                self._end("silent", after)
        self._state.spacing = min(float(spacings[-1]), HOUR)

    def on_quiet(self, newest: float, now: float) -> bool:
        """Open a silence if it has lasted long enough, and say whether that happened just now."""
        limit = min(max(_SILENT_READINGS * self._state.spacing, _SHORTEST_SILENCE), DAY)
        if now - newest <= limit or "silent" in self._open:
            return False
        self._begin("silent", "silent_meter", newest + self._state.spacing, newest + limit)
        return True

    def on_clock(self, wrong: Bools, when: Floats) -> None:
        """Take, for each reading, whether its stamp was impossible and when it came."""
        if "clock" not in self._open and not wrong.any():
            return
        for is_wrong, time in zip(wrong.tolist(), when.tolist(), strict=True):
            episode = self._open.get("clock")
            if is_wrong and time > 0:
                episode = episode or self._begin("clock", "wrong_clock", time, time)
                episode.until, episode.calm = max(time, episode.start + 1), 0
            elif episode:
                episode.calm += 1
                if episode.calm >= _GOOD_READINGS:
                    self._end("clock")

    def accept_as_normal(self) -> None:
        for track in ("use", "floor"):
            if track in self._open:
                self._end(track)

    def _on_burst(self, start: float, known_at: float, flow: float, usual: float) -> None:
        episode = self._episode_for("burst", start, known_at)
        episode.until, episode.calm, episode.rested = max(episode.until, known_at), 0, 0
        if episode.weight == 0:
            episode.flow, episode.usual = flow, usual
            # A first estimate, which the hour's total takes the place of.
            episode.excess = flow * (known_at - episode.start) / HOUR
            episode.pending = -episode.excess

    def _on_use(self, hour: _Hour) -> None:
        episode, kind = self._open.get("use"), _kind_of(hour.state)
        if episode and hour.start + HOUR <= episode.start:
            return
        if kind == "continuous_flow" and not self._is_water:
            kind = "high_use"
        if hour.state & CERTAIN or hour.score >= self._threshold_for(hour):
            if episode and _outlives_burst(episode, hour):
                self._end("use")
            since = hour.start - (max(hour.run, 1) - 1) * HOUR
            previous, episode = episode, self._episode_for(kind, since, hour.closed_at)
            if episode is not previous and hour.state & FLOWING:
                unseen = (hour.start - episode.start) / HOUR
                episode.excess = unseen * max(min(hour.level - hour.expected, hour.level), 0.0)
            self._extend(episode, hour)
        elif episode is None:
            return
        elif hour.start < episode.until or self._holds(episode, kind, hour):
            self._extend(episode, hour)
        else:
            episode.calm += 1
            episode.rested += bool(hour.state & AT_REST) or episode.kind not in _RISES
            episode.pending += _excess(hour)
            if episode.calm >= _CALM_HOURS or episode.rested >= _RESTED_HOURS:
                self._end("use")

    def _holds(self, episode: Episode, kind: Kind, hour: _Hour) -> bool:
        # A label also lifts the scores around it, but an hour without excess is no part of a rise.
        if episode.kind in _RISES and (hour.state & AT_REST or _excess(hour) <= 0):
            return False
        return hour.score >= _HOLD * self._threshold and _continues(episode.kind, kind)

    def _threshold_for(self, hour: _Hour) -> float:
        factor = 1.0
        if hour.state & (FLOWING | STUCK):
            factor = _RUN_ODDS
        elif self._is_water and hour.shows_bursts and hour.run <= _BRIEF_HOURS:
            factor = _BRIEF_ODDS
        return factor * self._threshold / (1 + (factor - 1) * self._threshold)

    def _on_floor(self, hour: _Hour) -> None:
        """A leak that was there from the first day is part of the baseline, so scores miss it."""
        episode = self._open.get("floor")
        # Flow that another incident has covered is not news.
        covered = self._state.last_end > hour.start - 3 * DAY or "use" in self._open
        if hour.wet and (episode or not covered):
            if episode is None:
                since = max(hour.start - (hour.wet - 1) * HOUR, self._state.last_end)
                episode = self._begin("floor", "continuous_flow", since, hour.closed_at)
                episode.note(hour.floor, 0.0, 1.0)
            if hour.level < 1.5 * episode.flow:  # Nothing else was running.
                episode.note(hour.level, 0.0, 1.0)
            episode.until = hour.start + HOUR
            episode.excess = episode.flow * (episode.until - episode.start) / HOUR
            self._changed[episode.id] = episode, False
        elif episode:
            self._end("floor")

    def _episode_for(self, kind: Kind, since: float, known_at: float) -> Episode:
        episode = self._open.get("use")
        # A burst on top of an old leak is a second fault, and someone must be told again.
        if episode and (
            not _continues(episode.kind, kind)
            or (_RANK[kind] > 1 >= _RANK[episode.kind] and since - episode.start > DAY)
        ):
            self._end("use", min(episode.until, max(since, episode.start + 1)))
            episode = None
        if episode is None:
            return self._begin("use", kind, max(since, self._state.last_end), known_at)
        if _RANK[kind] > _RANK[episode.kind]:
            episode.kind = kind
            if kind not in _RISES:
                episode.weight = 0.0
            self._changed[episode.id] = episode, False
        return episode

    def _extend(self, episode: Episode, hour: _Hour) -> None:
        episode.until, episode.calm, episode.rested = max(episode.until, hour.start + HOUR), 0, 0
        episode.excess, episode.pending = episode.excess + episode.pending + _excess(hour), 0.0
        if not math.isnan(hour.expected):
            # Quote the hours in which the fault stands out, not those in which trade hides it.
            contrast = abs(hour.level - hour.expected) / (hour.level + hour.expected or 1.0)
            share = min((hour.start + HOUR - episode.start) / HOUR, 1.0)
            if share == 1 or episode.kind != "burst":
                episode.note(hour.level, hour.expected, 1 + 100 * contrast**4)
        self._changed[episode.id] = episode, False

    def _begin(self, track: str, kind: Kind, start: float, known_at: float) -> Episode:
        episode = Episode(incident_id(self._key, track, start), kind, start, known_at, start)
        self._open[track] = episode
        self._changed[episode.id] = episode, False
        return episode

    def _end(self, track: str, at: float | None = None) -> None:
        episode = self._open.pop(track)
        episode.until = max(episode.until if at is None else at, episode.start + 1)
        if track == "use":
            self._state.last_end = episode.until
        self._changed[episode.id] = episode, True


def _rows(hours: Table) -> list[_Hour]:
    columns = (
        hours["start"],
        hours["closed_at"],
        hours["features"][:, MEAN] * SLOTS,
        # Hourly readings and a tank both hide the flow of the moment.
        (hours["features"][:, STD] > 0) & (hours["context"][:, _IS_LUMPY] == 0),
        *(hours[name] for name in ("expected", "score", "state", "run", "wet", "floor")),
    )
    return list(map(_Hour._make, zip(*(column.tolist() for column in columns), strict=True)))


def _kind_of(state: int) -> Kind:
    if state & RESCALED:
        return "unit_change"
    if state & STUCK:
        return "stuck_meter"
    if state & FLOWING:
        return "continuous_flow"
    return "high_use" if state & ABOVE else "low_use"


def _continues(open_kind: Kind, kind: Kind) -> bool:
    """Can an hour of this kind belong to the open fault?"""
    if "unit_change" in (open_kind, kind) or kind == "stuck_meter":
        return True
    return (open_kind in _RISES) == (kind in _RISES)


def _outlives_burst(episode: Episode, hour: _Hour) -> bool:
    """The burst is over, and what flows now is a leak that it had interrupted."""
    older = hour.start - hour.run * HOUR < episode.start - DAY
    return episode.kind == "burst" and older and hour.level < episode.flow / 4


def _excess(hour: _Hour) -> float:
    return hour.level - (0.0 if math.isnan(hour.expected) else hour.expected)
