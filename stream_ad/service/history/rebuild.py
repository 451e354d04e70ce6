"""Replays a meter from its stored readings and a file's, and swaps the result in at once."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from stream_ad.arrays import Bools, stack
from stream_ad.detectors.hour import HOUR
from stream_ad.files import ReadingFiles
from stream_ad.monitor.scorer import Results, Scorer
from stream_ad.readings.batch import MeterKey, Readings, Rejection
from stream_ad.readings.messages import SetAside
from stream_ad.service.history.comparison import news_in
from stream_ad.service.history.pieces import Series, as_readings, pieces
from stream_ad.service.scoring import NEW_NORMAL_SPAN, StoredScorer, newest_reading
from stream_ad.storage import labels, meters
from stream_ad.storage.checkpoint import Checkpoint
from stream_ad.storage.database import Database, LostRaceError

_READINGS_PER_PASS = 20_000_000  # 320 MB. Each pass reads through all of the files' readings.


def whole_series(files: ReadingFiles, keys: Sequence[MeterKey]) -> Iterator[Series]:
    size = max(_READINGS_PER_PASS * len(files.keys) // files.count, 1)
    for start in range(0, len(keys), size):
        wanted, parts = set(keys[start : start + size]), defaultdict(list)
        for piece in pieces(files):
            for series in piece:
                if series.key in wanted:
                    parts[series.key].append(series)
        while parts:
            key, own = parts.popitem()
            joined = as_readings(own)
            yield Series(key, joined.time, joined.value)


def rebuild(
    database: Database, stored: StoredScorer, series: Series
) -> tuple[int, list[Rejection]]:
    """Returns how many of the readings were new, and the rejections among them."""
    while True:
        with suppress(LostRaceError):  # A live reading came meanwhile, and must be replayed too.
            return _attempt(database, stored, series)


def _attempt(
    database: Database, stored: StoredScorer, series: Series
) -> tuple[int, list[Rejection]]:
    key, scorer, now = series.key, stored.scorer, time.time()
    with database.read() as connection:
        stored.follow_model(connection)
        before, declared = meters.require(connection, key), labels.new_normals(connection, key)
        news = news_in(connection, series, scorer.register.spec(*key), now)
        merged = _merged(Series(key, *meters.readings(connection, key)), news.series, news.usable)

    stored.forget([key])
    results = _replay(scorer, merged, declared, now)
    if before.heard_at is not None and (newest := newest_reading(scorer, key)):
        # Its last reading once more, as a live one, so that it is still missed if it stays quiet.
        log, heard = scorer.meters[key].stream.log, np.array([max(before.heard_at, newest)])
        again = scorer.feed(Readings([key], np.zeros(1, int), log.time[-1:], log.value[-1:], heard))
        results.incidents += again.incidents
    change = meters.Change(
        key,
        based_on=before.version,
        saved=scorer.save(key),
        newest=newest_reading(scorer, key),
        last_action=declared[-1].id if declared else None,
    )
    stored.forget([key])
    refused = [SetAside.of(rejection) for rejection in results.rejections]
    Checkpoint(
        now=now, results=results, changes=[change], set_aside=refused, imported=True, rebuilt=True
    ).commit(database)
    is_new = np.isin([rejection.time for rejection in results.rejections], news.series.time)
    return len(news.series.time), [
        x for x, new in zip(results.rejections, is_new, strict=True) if new
    ]


def _merged(old: Series, new: Series, usable: Bools) -> Series:
    """A usable reading of the files replaces the stored one with its stamp."""
    kept = ~np.isin(old.time, new.time[usable])
    stamps = np.concatenate((old.time[kept], new.time))
    order = stamps.argsort(kind="stable")
    return Series(old.key, stamps[order], np.concatenate((old.value[kept], new.value))[order])


def _replay(
    scorer: Scorer, series: Series, declared: Sequence[labels.NewNormal], now: float
) -> Results:
    """Feed it all, and declare each new normal again where the readings had come to then."""
    key, steps, done = series.key, [], 0
    for new_normal in (*declared, None):
        reached = new_normal.reached if new_normal else np.inf
        stop = max(int(series.time.searchsorted(reached, "right")), done)
        part = Series(key, series.time[done:stop], series.value[done:stop])
        steps.append(scorer.feed(as_readings([part]), now=now))
        done = stop
        if new_normal and key in scorer.meters:
            closed = stack((step.hours for step in steps), HOUR)
            since = max(new_normal.since, reached - NEW_NORMAL_SPAN)
            steps.append(scorer.new_normal(key, closed[closed["start"] >= since]))
    return _joined(key, steps)


def _joined(key: MeterKey, steps: Sequence[Results]) -> Results:
    stamps = values = np.zeros(0)
    for step in steps:
        if key in step.days and len(step.days[key][0]):
            later_stamps, later_values = step.days[key]
            earlier = stamps < later_stamps[0]
            stamps = np.concatenate((stamps[earlier], later_stamps))
            values = np.concatenate((values[earlier], later_values))
    return Results(
        hours=stack((step.hours for step in steps), HOUR),
        revised=stack((step.revised for step in steps), HOUR),
        incidents=list({x.id: x for step in steps for x in step.incidents}.values()),
        rejections=[rejection for step in steps for rejection in step.rejections],
        days={key: (stamps, values)},
        changed=[key],
    )
