import math
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from stream_ad.config import Register
from stream_ad.config.stores import SiteSettings
from stream_ad.files import FileOptions, ReadingFiles, open_readings


@dataclass
class Read:
    """What a file gave: rows of store, meter, UTC stamp and value, with None for NaN."""

    files: ReadingFiles
    rows: list[tuple]

    @property
    def times(self):
        return [row[2] for row in self.rows]

    @property
    def values(self):
        return [row[3] for row in self.rows]

    @property
    def refused(self):
        return self.files.rejected.select("line", "reason").rows()


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or a path. Keywords are file options, or else the time zone and stamps."""
    opened = []

    def read(*contents, timezone="UTC", stamps="start", register=None, **options):
        paths = []
        for content in contents:
            if isinstance(content, str | bytes):
                path = tmp_path / f"shop{len(paths) or ''}.csv"
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                content = path
            paths.append(content)
        register = register or Register(SiteSettings(timezone=timezone, stamps=stamps))
        opened.append(files := open_readings(paths, FileOptions(**options), register))
        (batch,) = files.chunks([math.inf])
        rows = [
            (*batch.keys[meter], _stamp(time), None if math.isnan(value) else value)
            for meter, time, value in zip(batch.meter, batch.time, batch.value, strict=True)
        ]
        assert len(rows) == files.count
        return Read(files, rows)

    yield read
    for files in opened:
        files.__exit__()


def _stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat(" ")[:-6].removesuffix(":00")
