"""Every setting, with its default and its limits. config.yaml says what each one does."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from stream_ad.config.stores import Section, SiteSettings, StoreSettings, Zone


def _listed(value: object) -> object:
    """A list may also be given as one text with commas, as flags and variables must."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


class DatabaseSettings(Section):
    url: str = "sqlite:///stream-ad.db"


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    allowed_hosts: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["json", "text"] = "json"


class ReadingSettings(Section):
    grace_minutes: Annotated[float, Field(ge=0, le=1440)] = 15
    max_meters: Annotated[int, Field(ge=1)] = 100_000


class DetectorSettings(Section):
    name: Literal["fleet", "ssdo", "hst"] = "fleet"


class LabelSettings(Section):
    per_day: Annotated[int, Field(ge=0, le=10_000)] = 5
    timezone: Zone = "UTC"
    expire_days: Annotated[float, Field(gt=0, le=365)] = 7
    strategy: Literal["fleet", "alba", "random", "top-score"] = "fleet"
    clusters: Annotated[int, Field(ge=1, le=20)] = 5
    reward: Literal["cosine", "entropy"] = "cosine"
    selection: Literal["random", "uncertainty"] = "random"


class IncidentSettings(Section):
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.5


class Settings(Section):
    database: DatabaseSettings = DatabaseSettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()
    readings: ReadingSettings = ReadingSettings()
    detector: DetectorSettings = DetectorSettings()
    labels: LabelSettings = LabelSettings()
    incidents: IncidentSettings = IncidentSettings()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    defaults: SiteSettings = SiteSettings()
    stores: dict[str, StoreSettings] = Field(default_factory=dict)
    stores_file: Path | None = None
