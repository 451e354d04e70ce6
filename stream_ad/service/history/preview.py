"""How files would be read, without writing anything."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stream_ad.config import MeterSpec, Register, Settings
from stream_ad.files import FileOptions, Layout, open_readings
from stream_ad.monitor.scorer import Results, Scorer
from stream_ad.readings.batch import HOUR, MeterKey
from stream_ad.service.history.comparison import compare, refusal
from stream_ad.service.history.pieces import Series, as_readings, pieces
from stream_ad.storage import meters, schema
from stream_ad.storage.database import Database
from stream_ad.storage.register import KnownRegister

_GAP = 1.5  # Cadences between two stamps. Less is drift.
# Use falls about as often as it rises, while a register falls only at a reset or a glitch.
_RISES_PER_FALL = 10
_FEWEST_RISES = 12  # Fewer could be one morning's opening.


@dataclass
class MeterPreview:
    key: MeterKey
    spec: MeterSpec
    readings: int = 0
    first: float = np.inf
    last: float = -np.inf
    cadence: float = 0.0
    """In seconds."""
    gaps: int = 0
    longest_gap: float = 0.0
    _rises: int = 0
    _falls: int = 0

    @property
    def looks_like_register(self) -> bool:
        climbs = self._rises >= max(_FEWEST_RISES, _RISES_PER_FALL * self._falls)
        return climbs and self.spec.kind != "register"

    def note(self, series: Series, cadence: float) -> None:
        self.readings += len(series.time)
        self.cadence = cadence
        has_value = ~np.isnan(series.value)
        stamps, steps = series.time[has_value], np.diff(series.value[has_value])
        if len(stamps) == 0:
            return
        spacings = np.diff(stamps, prepend=self.last if self.last > -np.inf else stamps[0])
        gaps = spacings[spacings > _GAP * (cadence or HOUR)] - cadence
        self.first, self.last = min(self.first, stamps[0]), stamps[-1]
        self.gaps += len(gaps)
        self.longest_gap = max(self.longest_gap, gaps.max(initial=0.0))
        self._rises += int((steps > 0).sum())
        self._falls += int((steps < 0).sum())


@dataclass
class Preview:
    layouts: list[Layout]
    meters: list[MeterPreview]
    rejected: Counter[str]
    refusal: str | None
    """Why the database would not take these files without a rebuild."""


def preview_files(
    paths: Sequence[Path],
    options: FileOptions,
    settings: Settings,
    register: Register,
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Preview:
    now = time.time()
    with Database(settings.database.url) as database:
        stored = _stored_meters(database)
        register = KnownRegister(register, {key: known.spec for key, known in stored.items()})
        with open_readings(paths, options, register) as files:
            obstacles = compare(database, files, register, stored, now).obstacles
            seen = {key: MeterPreview(key, register.spec(*key)) for key in files.keys}
            scorer, done = Scorer(settings, register), 0
            rejected = Counter(files.rejected["reason"].to_list())
            for piece in pieces(files):
                readings = as_readings(piece)
                rejected.update(_reasons(scorer.feed(readings, now=now)))
                for series in piece:
                    seen[series.key].note(series, scorer.meters[series.key].stream.cadence)
                progress(done := done + len(readings), files.count)
            rejected.update(_reasons(scorer.finish(files.last)))
            for key, meter in scorer.meters.items():
                seen[key].cadence = meter.stream.cadence  # A very short file settles it only now.
            why = str(refusal(obstacles)) if obstacles else None
            return Preview(files.layouts, list(seen.values()), rejected, why)


def _reasons(results: Results) -> list[str]:
    return [str(rejection.reason) for rejection in results.rejections]


def _stored_meters(database: Database) -> dict[MeterKey, meters.Summary]:
    """None if the database would first have to be created or upgraded."""
    if not database.exists():
        return {}
    with database.read() as connection:
        return meters.summaries(connection) if schema.is_current(connection, database.name) else {}
