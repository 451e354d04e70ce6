import json
import math
from datetime import datetime

import pytest

from stream_ad.config import MeterSpec, Register, SiteSettings
from stream_ad.readings.batch import MeterKey
from stream_ad.readings.messages import Decoder, UnreadableError, split

GOOD = {"store": "ghent", "timestamp": "2026-03-01T02:05:00Z", "value": 12.5}


def decode(body, **spec):
    decoder = Decoder("test", lambda key: MeterSpec(timezone="Europe/Brussels", **spec))
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    for place, message in enumerate(split(raw), 1):
        decoder.add(message, 5.0, place)
    return decoder.readings(), decoder.set_aside


def test_one_reading_needs_no_list_and_no_meter():
    readings, refused = decode(GOOD | {"battery": 97})
    assert (readings.keys, refused) == ([MeterKey("ghent", "main")], [])
    assert (*readings.time, *readings.value, *readings.received) == (1772330700, 12.5, 5)


def test_names_that_a_file_would_read_alike_are_one_meter():
    batch = [GOOD | {"store": 7}, GOOD | {"store": " 7", "meter": ""}, GOOD | {"meter": "gas"}]
    readings, _ = decode(batch)
    assert readings.keys == [MeterKey("7"), MeterKey("ghent", "gas")]
    assert readings.meter.tolist() == [0, 0, 1]


@pytest.mark.parametrize("value", [None, "unavailable", "", True, [1], {}, math.nan, math.inf])
def test_a_value_that_is_no_number_is_passed_on_as_missing(value):
    readings, refused = decode(
        [GOOD | {"value": value}, GOOD | {"value": "3.5"}, GOOD | {"value": 4}]
    )
    assert math.isnan(readings.value[0])
    assert (readings.value[1:].tolist(), refused) == ([3.5, 4.0], [])


@pytest.mark.parametrize(
    ("stamp", "stamps", "meant"),
    [
        ("2026-01-15T12:00:00", "start", "2026-01-15T11:00Z"),
        ("2026-07-15 12:00", "start", "2026-07-15T10:00Z"),
        ("2026-10-25T02:30:00+01:00", "start", "2026-10-25T01:30Z"),
        ("2026-01-15T24:00:00", "end", "2026-01-15T23:00Z"),
        ("2026-03-29T02:00:00", "end", "2026-03-29T01:00Z"),
    ],
)
def test_a_stamp_is_in_the_meters_zone_unless_it_has_an_offset(stamp, stamps, meant):
    readings, _ = decode(GOOD | {"timestamp": stamp}, stamps=stamps)
    assert readings.time.tolist() == [datetime.fromisoformat(meant).timestamp()]


@pytest.mark.parametrize(
    ("bad", "reason", "hint"),
    [
        (GOOD | {"timestamp": "2026-10-25T02:30:00"}, "ambiguous_local_time", "Add an offset"),
        (GOOD | {"timestamp": "2026-03-29T02:00:00"}, "nonexistent_local_time", "skip this time"),
        (GOOD | {"timestamp": "01/03/2026 02:05"}, "bad_timestamp", "ISO 8601"),
        (GOOD | {"timestamp": 1772330700}, "bad_timestamp", "ISO 8601"),
        (GOOD | {"store": ""}, "bad_name", "1 to 200"),
        (GOOD | {"meter": "a\nb"}, "bad_name", "control"),
        (GOOD | {"store": None}, "malformed", "store"),
        ({"store": "ghent", "timestamp": GOOD["timestamp"], "valeu": 1}, "malformed", "`value`"),
        (17, "malformed", "17"),
    ],
)
def test_a_bad_reading_is_set_aside_and_its_neighbours_go_on(bad, reason, hint):
    readings, [refused] = decode([GOOD, bad, GOOD])
    assert (len(readings), refused.line, refused.reason) == (2, 2, reason)
    assert hint in refused.message


def test_a_meter_whose_settings_cannot_work_is_set_aside_with_the_cause():
    decoder = Decoder("test", lambda key: Register(SiteSettings(kind="rate")).spec(*key))
    decoder.add(json.dumps(GOOD).encode(), 0.0)
    assert "kind rate needs a unit" in decoder.set_aside[0].message


def test_a_byte_order_mark_does_no_harm():
    assert len(decode(json.dumps(GOOD).encode("utf-8-sig"))[0]) == 1


@pytest.mark.parametrize(
    "body", [b"", b"store,value", b"[{", b"12", b"\xff", b"[" * 100_000], ids=range(6)
)
def test_a_body_that_is_neither_a_reading_nor_a_list_is_refused_whole(body):
    with pytest.raises(UnreadableError, match="as JSON"):
        split(body)
