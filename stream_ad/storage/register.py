"""The store register, together with what the database knows of each meter."""

from stream_ad.config import MeterSpec, Register, Unit, validated
from stream_ad.errors import ConfigError
from stream_ad.monitor.meter import FIXED_SETTINGS
from stream_ad.readings.batch import MeterKey


def contradictions(stored: MeterSpec, given: MeterSpec) -> list[str]:
    """The settings that someone gave, and that would change what the stored readings mean."""

    def meaning(spec: MeterSpec, name: str) -> object:
        return Unit.parse(spec.unit) if name == "unit" else getattr(spec, name)

    named = (name for name in FIXED_SETTINGS if name in given.model_fields_set)
    return [name for name in named if meaning(stored, name) != meaning(given, name)]


class KnownRegister(Register):
    """A register in which a stored meter keeps each setting that is not given again."""

    def __init__(self, given: Register, stored: dict[MeterKey, MeterSpec]) -> None:
        super().__init__(given.defaults, given.stores, given.overrides)
        self._stored = stored

    def spec(self, store: str, meter: str = "main") -> MeterSpec:
        given, stored = super().spec(store, meter), self._stored.get(MeterKey(store, meter))
        if stored is None:
            return given
        values = stored.model_dump(exclude_unset=True) | given.model_dump(exclude_unset=True)
        try:
            return validated(MeterSpec, values)
        except ConfigError as error:
            raise ConfigError(f"{store}/{meter} is stored in {stored.unit}. {error}") from None
