"""Lets live readings create meters, up to `readings.max_meters`."""

from collections.abc import Mapping

from sqlalchemy import Connection

from stream_ad.config import MeterSpec, Register
from stream_ad.monitor.meter import Meter
from stream_ad.readings.batch import MeterKey
from stream_ad.readings.messages import LiveReason, RefusedError
from stream_ad.storage import meters

_FEW_LOOKUPS = 500  # Beyond this, reading the whole fleet at once is the quicker way.


class Admission:
    """For one batch: gives each meter's settings to a `Decoder`, or refuses the meter.

    A sender that puts a serial number in the store's name would otherwise fill the database.
    """

    def __init__(
        self,
        connection: Connection,
        register: Register,
        most_meters: int,
        loaded: Mapping[MeterKey, Meter] | None = None,
    ) -> None:
        """`loaded` meters are taken at their word, which spares a query for each."""
        self._loaded = loaded or {}
        self._connection, self._register, self._most = connection, register, most_meters
        self._lookups = 0
        self._fleet: dict[MeterKey, meters.Summary] | None = None
        self._room: int | None = None
        self._admitted: set[MeterKey] = set()

    def __call__(self, key: MeterKey) -> MeterSpec:
        if meter := self._loaded.get(key):
            return meter.spec
        given = self._register.spec(*key)  # Also for a stored meter: it refuses bad settings.
        if stored := self._stored(key):
            return stored
        if self._room is None:
            self._room = self._most - meters.count(self._connection)
        if key not in self._admitted and len(self._admitted) >= self._room:
            raise RefusedError(
                LiveReason.TOO_MANY_METERS,
                f"This meter is new, and the limit of {self._most:,} meters is reached. "
                "Check its name, or raise readings.max_meters and send its readings again.",
            )
        self._admitted.add(key)
        return given

    def _stored(self, key: MeterKey) -> MeterSpec | None:
        self._lookups += 1
        if self._lookups <= _FEW_LOOKUPS:
            return meters.stored_spec(self._connection, key)
        if self._fleet is None:
            self._fleet = meters.summaries(self._connection)
        return self._fleet[key].spec if key in self._fleet else None
