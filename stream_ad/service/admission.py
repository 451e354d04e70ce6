"""Keeps a sender that invents names from filling the database and the workers' memory."""

from sqlalchemy import Connection

from stream_ad.config import MeterSpec, Register
from stream_ad.readings.batch import MeterKey
from stream_ad.readings.messages import LiveReason, RefusedError
from stream_ad.storage import meters


class Admission:
    """For one batch. New meters are let in as they appear, while there is room."""

    def __init__(self, connection: Connection, register: Register, limit: int) -> None:
        self._connection, self._register, self._limit = connection, register, limit
        self._specs: dict[MeterKey, MeterSpec | None] = {}
        self._count: int | None = None

    def spec(self, key: MeterKey) -> MeterSpec:
        """As `live_spec` gives it, unless the meter is one too many."""
        if key not in self._specs:
            given = self._register.spec(*key)
            self._specs[key] = meters.stored_spec(self._connection, key) or self._admit(given)
        if spec := self._specs[key]:
            return spec
        raise RefusedError(
            LiveReason.TOO_MANY_METERS,
            f"This meter is new, and the limit of {self._limit:,} meters is reached. "
            "Check its name, or raise readings.max_meters and send its readings again.",
        )

    def _admit(self, spec: MeterSpec) -> MeterSpec | None:
        self._count = (meters.count(self._connection) if self._count is None else self._count) + 1
        return spec if self._count <= self._limit else None
