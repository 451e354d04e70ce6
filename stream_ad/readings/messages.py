"""Live readings, from JSON messages to a batch."""

import json
import math
import re
import reprlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from stream_ad.config import MeterSpec
from stream_ad.errors import ConfigError, StreamAdError
from stream_ad.readings.batch import (
    DEFAULT_METER,
    LONGEST_NAME,
    MeterKey,
    Readings,
    Reason,
    Rejection,
)

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_MIDNIGHT = re.compile(r"(?<=[T ])24(?=:00(:00(\.0+)?)?($|[Z+-]))")
_DATE_LENGTH = len("2026-03-01")
_LONGEST_CELL = 64  # No stamp or number is longer, and a longer text is not worth parsing.
_LONGEST_MESSAGE = 16_384  # Bytes. A reading takes about 100, which leaves room for other fields.
_QUOTED = 150  # Bytes of a malformed message to keep, to find its sender by.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class LiveReason(StrEnum):
    """The reasons that only the running service has for setting something aside."""

    OVERSIZED = "oversized"
    TOO_MANY_METERS = "too_many_meters"
    BAD_ANSWER = "bad_answer"
    OFFSET_LOST = "offset_lost"


class UnreadableError(StreamAdError):
    """A body that holds neither a reading nor a list."""


class SetAside(NamedTuple):
    """A refused reading, as text, since its parts may be anything."""

    source: str | None
    line: int | None
    """The line in its file or the place in its batch, counted from 1; or its Kafka offset."""
    store: str | None
    meter: str | None
    timestamp: str | None
    value: str | None
    reason: str
    message: str | None = None

    @classmethod
    def of(cls, rejection: Rejection, source: str | None = None) -> Self:
        key, time, value, reason = rejection
        try:
            stamp = (_EPOCH + timedelta(seconds=time)).isoformat().replace("+00:00", "Z")
        except OverflowError:
            stamp = repr(time)
        return cls(source, None, *key, stamp, None if math.isnan(value) else repr(value), reason)


class _Message(msgspec.Struct, gc=False):
    store: str | int
    timestamp: Any
    value: Any
    meter: str | int | None = None


class RefusedError(Exception):
    """Sets one reading aside. A decoder's `spec_of` may raise it."""

    def __init__(self, reason: Reason | LiveReason, message: str) -> None:
        self.reason, self.message = reason, message


_decode_message = msgspec.json.Decoder(_Message).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_any = msgspec.json.Decoder(msgspec.Raw).decode


def split(body: bytes) -> list[msgspec.Raw]:
    """The messages in a body of one reading or a list of them, still undecoded."""
    try:
        try:
            return _split(body)
        except msgspec.DecodeError:
            # Python writes NaN, and Windows a byte order mark. Neither is JSON, but neither
            # should cost a sender the rest of its batch.
            return _split(json.dumps(json.loads(body, parse_constant=str)).encode())
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UnreadableError(f"Send one reading or a list of them, as JSON: {cause}.") from None


def _split(body: bytes) -> list[msgspec.Raw]:
    return [_decode_any(body)] if body.lstrip().startswith(b"{") else _decode_list(body)


class Decoder:
    """Gathers messages in arrival order. One that cannot be read never holds up the others."""

    def __init__(self, source: str, spec_of: Callable[[MeterKey], MeterSpec]) -> None:
        self.set_aside: list[SetAside] = []
        self.specs: dict[MeterKey, MeterSpec] = {}
        self.source, self._spec_of = source, spec_of
        self._meters: dict[tuple[object, object], tuple[int, MeterSpec]] = {}
        self._numbers: dict[MeterKey, int] = {}
        self._rows: list[tuple[int, float, float, float]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, raw: bytes | msgspec.Raw, received: float, line: int | None = None) -> None:
        if len(raw) > _LONGEST_MESSAGE:
            text = f"A reading may take {_LONGEST_MESSAGE:,} bytes, not {len(raw):,}"
            self._refuse(line, (None,) * 4, LiveReason.OVERSIZED, quoting(text, raw))
            return
        try:
            message = _decode_message(raw)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._refuse(line, (None,) * 4, Reason.MALFORMED, quoting(str(error), raw))
            return
        try:
            number, spec = self._meters.get((message.store, message.meter)) or self._meter(message)
            time = _instant(message.timestamp, spec)
        except RefusedError as refusal:
            meter = DEFAULT_METER if message.meter is None else message.meter
            cells = (message.store, meter, message.timestamp, message.value)
            self._refuse(line, cells, refusal.reason, refusal.message)
        else:
            self._rows.append((number, time, _amount(message.value), received))

    def readings(self) -> Readings:
        meter, time, value, received = np.array(self._rows, float).reshape(-1, 4).T.copy()
        return Readings(list(self._numbers), meter.astype(np.int64), time, value, received)

    def _meter(self, message: _Message) -> tuple[int, MeterSpec]:
        meter = "" if message.meter is None else str(message.meter).strip()
        key = MeterKey(str(message.store).strip(), meter or DEFAULT_METER)
        if not all(0 < len(name) <= LONGEST_NAME and not _CONTROL.search(name) for name in key):
            rule = f"A name has 1 to {LONGEST_NAME} characters, and no control characters."
            raise RefusedError(Reason.BAD_NAME, rule)
        try:
            spec = self.specs[key] = self._spec_of(key)
        except ConfigError as error:
            raise RefusedError(Reason.BAD_NAME, str(error)) from None
        found = self._numbers.setdefault(key, len(self._numbers)), spec
        self._meters[message.store, message.meter] = found
        return found

    def _refuse(self, line: int | None, cells: tuple[Any, ...], reason: str, text: str) -> None:
        store, meter, stamp, value = map(_as_text, cells)
        self.set_aside.append(SetAside(self.source, line, store, meter, stamp, value, reason, text))


def quoting(complaint: str, raw: bytes | msgspec.Raw) -> str:
    return f"{complaint}, in: {bytes(raw)[:_QUOTED].decode(errors='replace')}"


def _as_text(cell: object) -> str | None:
    if isinstance(cell, list | dict):
        return reprlib.repr(cell)  # It may be nested too deeply for `str`.
    return None if cell is None else str(cell)


def _amount(value: object) -> float:
    """NaN for anything that is no number, which the scorer then rejects as a missing value."""
    if type(value) is float:
        return value
    text = str(value) if type(value) in (int, str) else ""
    return float(text) if len(text) <= _LONGEST_CELL and _NUMBER.fullmatch(text) else math.nan


def _instant(stamp: object, spec: MeterSpec) -> float:
    try:
        if not isinstance(stamp, str) or not _DATE_LENGTH < len(stamp) <= _LONGEST_CELL:
            raise ValueError
        moment = _parsed(stamp)
        return moment.timestamp() if moment.tzinfo else _from_local(moment, spec)
    except (ValueError, OverflowError):
        advice = "Write the timestamp in ISO 8601, as in 2026-03-01T02:05:00Z."
        raise RefusedError(Reason.BAD_TIMESTAMP, advice) from None


def _parsed(stamp: str) -> datetime:
    try:
        return datetime.fromisoformat(stamp)
    except ValueError:
        text, is_midnight = _MIDNIGHT.subn("00", stamp.strip().upper())
        return datetime.fromisoformat(text) + timedelta(days=is_midnight)


def _from_local(local: datetime, spec: MeterSpec) -> float:
    zone = ZoneInfo(spec.timezone)
    first, second = (local.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first < second:
        # A file tells the two apart by their order. Live, the second looks just like a retry.
        offset = local.replace(tzinfo=zone).isoformat()
        raise RefusedError(
            Reason.AMBIGUOUS_TIME,
            f"Clocks in {spec.timezone} show this time twice. Add an offset, as in {offset}.",
        )
    if first > second:
        # The moment at which clocks jump may still end the last interval before it.
        before = datetime.fromtimestamp(first - 1, zone).replace(tzinfo=None)
        if spec.stamps != "end" or before + timedelta(seconds=1) != local:
            raise RefusedError(
                Reason.NONEXISTENT_TIME,
                f"Clocks in {spec.timezone} skip this time. Check the zone, or add an offset.",
            )
    return first
