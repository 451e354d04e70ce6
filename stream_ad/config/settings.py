"""Every setting, with its default and its limits. config.yaml says what each one does."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from stream_ad.config.stores import Section, SiteSettings, StoreSettings, Zone


def _listed(value: object) -> object:
    """A list may also be given as one text with commas, as flags and variables must."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _web_address(text: str) -> str:
    host = r"([\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-f:.]+\])"
    is_plain = re.fullmatch(rf"https?://{host}(:\d+)?(/[\w./~%-]*)?", text, re.ASCII | re.I)
    if not is_plain or urlsplit(text).port == 0:
        raise ValueError("use http://host:port or https://host/path, without a login or a query")
    return text.rstrip("/")


_Url = Annotated[str, AfterValidator(_web_address)]
_Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,120}$")]
_Server = Annotated[str, Field(pattern=r"^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$")]


class DatabaseSettings(Section):
    url: Annotated[str, Field(repr=False)] = "sqlite:///stream-ad.db"  # It may hold a password.


class TopicSettings(Section):
    readings: _Topic = "meter-readings"
    answers: _Topic = "label-answers"
    questions: _Topic = "label-requests"
    incidents: _Topic = "incidents"
    hours: _Topic = "hour-scores"
    rejections: _Topic = "rejected-readings"

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if len({name for _, name in self}) < len(type(self).model_fields):
            raise ValueError("each topic needs a name of its own")
        return self


class KafkaSettings(Section):
    bootstrap_servers: Annotated[tuple[_Server, ...], BeforeValidator(_listed)] = ()
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{0,120}$")] = ""
    topics: TopicSettings = TopicSettings()
    partitions: Annotated[int, Field(ge=1, le=10_000)] = 12
    replication_factor: Annotated[int, Field(ge=1, le=100)] | None = None
    compression: Literal["gzip", "lz4", "snappy", "zstd", "none"] = "gzip"
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: SecretStr | None = None

    @property
    def readings_topic(self) -> str | None:
        """None if Kafka is not used."""
        return self.prefix + self.topics.readings if self.bootstrap_servers else None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        """Half of a security setting must not quietly become none."""
        login = (self.sasl_mechanism, self.username, self.password)
        if any(login) and not all(login):
            raise ValueError(
                "SASL needs all of sasl_mechanism, username and password. "
                "Give the last in STREAM_AD_KAFKA__PASSWORD"
            )
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("ca_file and cert_file need tls: true")
        if (self.key_file or self.key_password) and not self.cert_file:
            raise ValueError("key_file and key_password need cert_file")
        return self


class AlertSettings(Section):
    alertmanagers: Annotated[tuple[_Url, ...], BeforeValidator(_listed)] = ()
    console_url: _Url | None = None
    resend_seconds: Annotated[float, Field(ge=1, le=900)] = 60
    ca_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError(
                "a login needs both username and password. "
                "Give the latter in STREAM_AD_ALERTS__PASSWORD"
            )
        return self


class RetentionSettings(Section):
    # A new normal is learned from up to 56 days of stored hours.
    history_days: Annotated[int, Field(ge=60, le=36_500)] = 1100
    rejection_days: Annotated[int, Field(ge=1, le=36_500)] = 90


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
    name: Literal["fleet", "ssdo", "hst", "calibrated"] = "fleet"
    nu: Annotated[float, Field(gt=0, lt=1)] = 0.1


class LabelSettings(Section):
    per_day: Annotated[int, Field(ge=0, le=10_000)] = 5
    timezone: Zone = "UTC"
    expire_days: Annotated[float, Field(gt=0, le=365)] = 7
    strategy: Literal["fleet", "alba", "random", "top-score"] = "fleet"
    clusters: Annotated[int, Field(ge=1, le=20)] = 5
    reward: Literal["cosine", "entropy"] = "cosine"
    selection: Literal["random", "uncertainty"] = "random"


class IncidentSettings(Section):
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.4


class Settings(Section):
    database: DatabaseSettings = DatabaseSettings()
    kafka: KafkaSettings = KafkaSettings()
    alerts: AlertSettings = AlertSettings()
    retention: RetentionSettings = RetentionSettings()
    failover_seconds: Annotated[float, Field(ge=1, le=120)] = 15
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
