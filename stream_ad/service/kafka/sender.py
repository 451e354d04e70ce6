"""Sends records a batch at a time, and knows when the brokers have them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from stream_ad.service.kafka.cluster import BrokerError, Cluster

_LINGER_MS = 50  # Lets a batch fill. The flush at the end of `send` cuts it short.
_BATCH_BYTES = 256 * 2**10  # Well under the megabyte that brokers allow by default.


class Sender:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Any = None

    def send(self, topic: str, records: Iterable[tuple[bytes | None, bytes | None]]) -> None:
        """Keys and values. Returns once all are acknowledged; if it raises, some may have been."""
        try:
            with self._cluster.explained():
                producer = self._producer = self._producer or self._connect()
                sent = [producer.send(topic, value, key) for key, value in records]
                producer.flush(2 * self._cluster.patience)
                for future in sent:
                    future.get(self._cluster.patience)
        except BrokerError:
            self.close()
            raise

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            try:
                producer.close(timeout=0)
            except KafkaError:
                # With records in hand, `close` gives up before it has stopped its thread.
                producer._sender.force_close()
                with suppress(KafkaError):
                    producer.close(timeout=self._cluster.patience)

    def _connect(self) -> Any:
        cluster, codec = self._cluster, self._cluster.settings.compression
        cluster.create_topics()
        return cluster.connect(
            KafkaProducer,
            enable_idempotence=True,  # Keeps a meter's readings in order through retries.
            compression_type=None if codec == "none" else codec,
            allow_auto_create_topics=False,
            max_block_ms=cluster.patience_ms,
            delivery_timeout_ms=2 * cluster.patience_ms,
            linger_ms=_LINGER_MS,
            batch_size=_BATCH_BYTES,
            metrics_enabled=False,
        )
