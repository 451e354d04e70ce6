"""The way to the brokers: security, timeouts, and the topics."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog
from kafka import KafkaAdminClient
from kafka.errors import KafkaError, RetriableError, TopicAlreadyExistsError
from kafka.net.compat import KafkaNetClient

from stream_ad.config import Settings
from stream_ad.config.settings import KafkaSettings
from stream_ad.errors import ConfigError, StreamAdError

_LONGEST_BACKOFF_MS = 2000  # The library's 30 s would outlast most outages.
_BROKERS_DEFAULT = -1

_log = structlog.get_logger()


class BrokerError(StreamAdError):
    """Kafka is away or has refused. The service waits, and connects afresh."""


class Cluster:
    """Holds no connection, so threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = kafka = settings.kafka
        if not kafka.bootstrap_servers:
            raise ConfigError("Name a broker, as in --set kafka.bootstrap_servers=kafka-1:9092.")
        self.patience = settings.failover_seconds
        self.patience_ms = round(self.patience * 1000)
        self.topics: dict[str, str] = {kind: kafka.prefix + name for kind, name in kafka.topics}
        self._options = _security(kafka) | {
            "bootstrap_servers": list(kafka.bootstrap_servers),
            "client_id": "stream-ad",
            "bootstrap_timeout_ms": self.patience_ms,
            "request_timeout_ms": self.patience_ms,
            "metadata_max_age_ms": self.patience_ms,  # How soon new partitions are noticed.
            "reconnect_backoff_max_ms": _LONGEST_BACKOFF_MS,
        }

    def connect(self, kind: Callable[..., Any], **options: Any) -> Any:
        """Make a consumer, a producer or an admin client."""
        opened: list[Any] = []

        def network(**config: Any) -> Any:
            opened.append(KafkaNetClient(**config))
            return opened[-1]

        try:
            return kind(**self._options, **options, kafka_client=network)
        except BaseException:
            # A constructor that fails leaves its thread and sockets behind, at every attempt.
            for client in opened:
                client.close()
            raise

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise BrokerError(
                f"Cannot use Kafka at {', '.join(self.settings.bootstrap_servers)}: {error}. "
                "Check that the brokers are up, and the kafka settings for TLS and SASL."
            ) from error

    def create_topics(self) -> None:
        """Create those that are missing. One that is refused holds up only the work on it."""
        with self.connect(KafkaAdminClient) as admin:
            present = set(admin.list_topics())
            for kind, name in self.topics.items():
                if name not in present:
                    with suppress(TopicAlreadyExistsError):  # Another process came first.
                        self._create(admin, name, self._shape(kind))

    def describe(self, topic: str) -> tuple[str, list[int]]:
        """The topic's id and its partitions."""
        with self.connect(KafkaAdminClient) as admin:
            [found] = admin.describe_topics([topic])
        if found["error_code"]:
            raise BrokerError(
                f"The topic {topic} is missing or closed to this user. Create it or grant access."
            )
        return str(found.get("topic_id")), [x["partition_index"] for x in found["partitions"]]

    def _shape(self, kind: str) -> dict[str, Any]:
        is_input = kind in ("readings", "answers")
        return {
            "num_partitions": self.settings.partitions if kind == "readings" else 1,
            "replication_factor": self.settings.replication_factor or _BROKERS_DEFAULT,
            # A sender's wrong clock only shows against the broker's.
            "configs": {"message.timestamp.type": "LogAppendTime"} if is_input else {},
        }

    def _create(self, admin: Any, name: str, shape: dict[str, Any]) -> None:
        try:
            admin.create_topics({name: shape}, wait_for_metadata=True)
        except KafkaError as error:
            if isinstance(error, RetriableError | TopicAlreadyExistsError):
                raise
            _log.warning("topic could not be created", topic=name, cause=type(error).__name__)
        else:
            _log.info("topic created", topic=name, partitions=shape["num_partitions"])


def _security(kafka: KafkaSettings) -> dict[str, Any]:
    transport = "SSL" if kafka.tls else "PLAINTEXT"
    return {
        "security_protocol": f"SASL_{transport}" if kafka.sasl_mechanism else transport,
        "ssl_context": _tls_context(kafka) if kafka.tls else None,
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password.get_secret_value() if kafka.password else None,
    }


def _tls_context(kafka: KafkaSettings) -> ssl.SSLContext:
    """Built here, so that a bad file is one message at the start and not an endless retry."""
    setting = "kafka.ca_file"
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            setting = "kafka.cert_file, kafka.key_file and kafka.key_password"
            # Never None, for which OpenSSL would prompt on the terminal.
            password = kafka.key_password.get_secret_value() if kafka.key_password else ""
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password)
    except OSError as error:
        raise ConfigError(f"Cannot set up TLS: {error.strerror}. Check {setting}.") from None
    return context
