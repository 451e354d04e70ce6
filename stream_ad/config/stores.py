"""The store register: what is known about each store and meter."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from stream_ad.config.units import Unit
from stream_ad.errors import ConfigError

Kind = Literal["interval", "register", "rate"]
Stamps = Literal["start", "end"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("use an IANA time zone, such as Europe/Brussels or UTC") from None
    return name


def _known_unit(text: str) -> str:
    Unit.parse(text)
    return text


def _weekdays(value: Any) -> Any:
    """Expand `mon-fri, sun` and lists of day names, in any letter case."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    days: set[int] = set()
    for part in re.split(r"[,;|\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip().lower())):
        ends = [name[:3] for name in part.split("-")]
        if len(ends) > 2 or not set(ends) <= set(WEEKDAYS):
            raise ValueError(f"use {', '.join(WEEKDAYS)}, or a range such as mon-sat")
        first, last = WEEKDAYS.index(ends[0]), WEEKDAYS.index(ends[-1])
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return tuple(WEEKDAYS[day] for day in sorted(days))


def _minutes(value: Any) -> Any:
    """Accept a number of minutes, or a duration such as 5min, 300s or 1h."""
    match = re.fullmatch(r"(\d+)\s*(s|m|min|minutes?|h|hours?)", str(value).strip().lower())
    return int(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2][0]] / 60 if match else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Zone = Annotated[str, AfterValidator(_known_zone)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Section(BaseModel):
    """A group of settings that refuses keys it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class MeterSettings(Section):
    kind: Annotated[Kind, BeforeValidator(_lower)] = "interval"
    unit: Annotated[str, AfterValidator(_known_unit)] = "L"
    stamps: Annotated[Stamps, BeforeValidator(_lower)] = "start"
    cadence: Annotated[int, BeforeValidator(_minutes), Field(ge=1, le=60)] | None = None
    modulus: Positive | None = None
    ceiling: Positive | None = None
    tariff: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    idles: bool | None = None


class SiteSettings(MeterSettings):
    """A store's own settings, and those that its meters inherit."""

    timezone: Zone = "UTC"
    country: Annotated[str, AfterValidator(str.upper)] | None = None
    region: str | None = None
    opening_days: Annotated[tuple[Weekday, ...], BeforeValidator(_weekdays)] = WEEKDAYS
    currency: str = "EUR"

    @model_validator(mode="after")
    def _country_has_a_calendar(self) -> Self:
        if self.country is not None:
            import holidays  # Slow to import, and most commands never need it.

            if self.country not in holidays.list_supported_countries():
                raise ValueError(f"country {self.country!r}: use an ISO 3166 code, such as BE")
        return self


class StoreSettings(SiteSettings):
    meters: dict[str, MeterSettings] = {}


class MeterSpec(SiteSettings):
    """Everything that is known about one meter."""

    @model_validator(mode="after")
    def _unit_suits_kind(self) -> Self:
        is_rate = Unit.parse(self.unit).per_seconds is not None
        if self.kind == "rate" and not is_rate:
            raise ValueError(f"kind rate needs a unit such as L/s, m3/h or kW, not {self.unit}")
        if self.kind != "rate" and is_rate:
            raise ValueError(f"{self.unit} is a rate, so kind must be rate, not {self.kind}")
        return self


_Entry = TypeVar("_Entry")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _by_folded_name(entries: Mapping[str, _Entry]) -> dict[str, _Entry | None]:
    """None where two names fold alike, so that only their exact spellings find them."""
    folded: dict[str, _Entry | None] = {}
    for name, entry in entries.items():
        key = _folded(name)
        folded[key] = None if key in folded else entry
    return folded


class Register:
    """Resolves a meter's settings: overrides, else its own, its store's, then the defaults."""

    def __init__(
        self,
        defaults: SiteSettings | None = None,
        stores: Mapping[str, StoreSettings] | None = None,
        overrides: SiteSettings | None = None,
    ) -> None:
        self.defaults = defaults or SiteSettings()
        self.stores = dict(stores or {})
        self.overrides = overrides or SiteSettings()
        self._folded_stores = _by_folded_name(self.stores)
        self._specs: dict[tuple[tuple[str, Any], ...], MeterSpec] = {}

    def spec(self, store: str, meter: str = "main") -> MeterSpec:
        """The meter's settings. Those that nobody gave are absent from `model_fields_set`."""
        # People type the register, and machines write the readings.
        site = self.stores.get(store) or self._folded_stores.get(_folded(store))
        meters = site.meters if site else {}
        own = meters.get(meter) or _by_folded_name(meters).get(_folded(meter))
        layers = (self.defaults, site, own, self.overrides)
        given = {
            name: getattr(layer, name)
            for layer in layers
            if layer is not None
            for name in sorted(layer.model_fields_set - {"meters"})
        }
        key = tuple(given.items())
        if key not in self._specs:
            try:
                self._specs[key] = MeterSpec(**given)
            except ValidationError as error:
                cause = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ConfigError(f"Meter {meter!r} of store {store!r}: {cause}.") from None
        return self._specs[key]
