from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pytest import approx

from stream_ad.readings.batch import HOUR
from stream_ad.windows.calendar import CLOSED, HOLIDAY, OPEN
from tests.readings.rig import Rig


def local_day(day, minutes=15, **spec):
    """The hours of one local day on which a litre a minute is used."""
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(spec["timezone"]))
    time = np.arange(start.timestamp(), start.replace(hour=23).timestamp() + HOUR, 60 * minutes)
    rig = Rig(**spec).feed(time, [minutes] * len(time)).finish()
    assert rig.column("total", 0) == approx([60] * len(rig.closed))
    assert rig.closed[0]["start"] == start.timestamp()
    return np.array(rig.closed)


@pytest.mark.parametrize("minutes", [5, 60])
@pytest.mark.parametrize(
    "zone, day, clocks",
    [
        ("Europe/Brussels", "2025-03-30", [0, 1, *range(3, 24)]),
        ("Europe/Brussels", "2025-10-26", [0, 1, 2, *range(2, 24)]),
        ("America/New_York", "2025-11-02", [0, 1, *range(1, 24)]),
        ("Australia/Adelaide", "2025-10-05", [0, 1, *range(3, 24)]),
        ("Asia/Kolkata", "2025-06-01", list(range(24))),
        ("Asia/Kathmandu", "2025-06-01", list(range(24))),
    ],
)
def test_hours_follow_the_local_clock(zone, day, clocks, minutes):
    hours = local_day(day, minutes, timezone=zone)
    assert hours["clock"].tolist() == clocks
    assert set(hours["weekday"]) == {6}


@pytest.mark.parametrize(
    "day, spec, kind",
    [
        ("2025-07-21", {"country": "BE"}, HOLIDAY),
        ("2025-07-22", {"country": "BE"}, OPEN),
        ("2025-07-21", {}, OPEN),
        ("2025-01-06", {"country": "DE", "region": "BY"}, HOLIDAY),
        ("2025-01-06", {"country": "DE", "region": "BE"}, OPEN),
        ("2025-10-03", {"country": "DE", "region": "our north"}, HOLIDAY),
        ("2025-07-20", {"opening_days": "mon-sat"}, CLOSED),
        ("2025-07-21", {"country": "BE", "opening_days": "tue-sat"}, CLOSED),
    ],
)
def test_a_day_is_of_one_kind_from_local_midnight_to_midnight(day, spec, kind):
    assert local_day(day, timezone="Europe/Brussels", **spec)["day_kind"].tolist() == [kind] * 24


def test_every_hour_of_a_year_agrees_with_zoneinfo():
    zone = ZoneInfo("America/St_Johns")
    time = datetime(2024, 1, 1, tzinfo=zone).timestamp() + HOUR * np.arange(366 * 24)
    hours = np.array(Rig(timezone=zone.key).feed(time, np.ones(len(time))).closed)
    local = [datetime.fromtimestamp(start, zone) for start in time]
    assert hours[["clock", "weekday"]].tolist() == [(t.hour, t.weekday()) for t in local]
