"""Sends files of readings to the readings topic."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import numpy as np

from stream_ad.arrays import Ints
from stream_ad.files import ReadingFiles
from stream_ad.readings.batch import DAY, Readings
from stream_ad.service.kafka.cluster import BrokerError, Cluster
from stream_ad.service.kafka.sender import Sender

_BATCH = 20_000  # Unacknowledged at once. The producer has no bound of its own.


def publish(files: ReadingFiles, cluster: Cluster, progress: Callable[[int, int], None]) -> None:
    """Oldest first and keyed by store, as a live fleet would have sent them."""
    midnights = range((int(files.first // DAY) + 1) * DAY, int(files.last) + DAY + 1, DAY)
    sent = 0
    with closing(Sender(cluster)) as sender:
        for day in files.chunks(midnights):
            order = np.argsort(day.time, kind="stable")
            for first in range(0, len(order), _BATCH):
                rows = order[first : first + _BATCH]
                try:
                    sender.send(cluster.topics["readings"], _records(day, rows))
                except BrokerError as error:
                    raise BrokerError(
                        f"{error} {sent:,} of {files.count:,} readings were acknowledged. "
                        "Sending them again changes no result."
                    ) from error
                progress(sent := sent + len(rows), files.count)


def _records(readings: Readings, rows: Ints) -> Iterator[tuple[bytes, bytes]]:
    columns = (column[rows].tolist() for column in (readings.meter, readings.time, readings.value))
    for number, time, value in zip(*columns, strict=True):
        store, meter = readings.keys[number]
        stamp = datetime.fromtimestamp(time, UTC)
        message = {"store": store, "meter": meter, "timestamp": stamp, "value": value}
        yield store.encode(), msgspec.json.encode(message)
