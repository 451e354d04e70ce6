"""Readings on disk, grouped by day, so that any span can be read back without holding the rest."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Ints, Table
from stream_ad.errors import FileError
from stream_ad.readings.batch import DAY

RECORD = np.dtype([("time", "f8"), ("value", "f8"), ("meter", "i4"), ("row", "u4")])
"""`row` counts lines through all the files, so it orders readings and leads back to their text."""

_IN_MEMORY = 32 * 2**20  # Bytes. Most files stay under this, and never touch the disk.


class _Run(NamedTuple):
    days: Ints
    """[day]: the days that have records, ascending."""
    bounds: Ints
    """[day + 1]: where each day's records start in the file."""


class Spill:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._runs: list[_Run] = []
        self._length = 0

    def add(self, records: Table) -> None:
        if not len(records):
            return
        day = day_of(records["time"])
        first = day.min()
        counts = np.bincount(day - first)
        days = np.flatnonzero(counts)
        with _on_disk():
            self._file.seek(self._length * RECORD.itemsize)
            self._file.write(records.take(stable_order(day - first)).data)
            self._file.flush()
        self._runs.append(_Run(days + first, self._length + np.r_[0, counts[days].cumsum()]))
        self._length += len(records)

    def read(self, first_day: float, end_day: float) -> Table:
        """The records of these days. Those of one day are in the order in which they came."""
        spans = [run.bounds[run.days.searchsorted([first_day, end_day])] for run in self._runs]
        records = np.empty(sum(end - start for start, end in spans), RECORD)
        filled = 0
        with _on_disk():
            for start, end in spans:
                if end > start:
                    self._file.seek(start * RECORD.itemsize)
                    self._file.readinto(records[filled : filled + end - start].view(np.uint8).data)
                    filled += end - start
        return records

    def close(self) -> None:
        self._file.close()


def day_of(time: Floats) -> Ints:
    return np.floor(time / DAY).astype(np.int64)


def stable_order(codes: Ints) -> Ints:
    """The order of small whole numbers, from 0 up. NumPy sorts up to 16 bits in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot keep the readings in the temporary folder: {error.strerror or error}. "
            f"They take {RECORD.itemsize} bytes each; set TMPDIR to a folder with room for them."
        ) from None
