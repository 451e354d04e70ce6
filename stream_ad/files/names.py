"""What column headers are taken to mean."""

import re
import unicodedata


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


TIME = _set("timestamp datetime time date ts stamp lastchanged datum tijd zeit zeitstempel")
STORE = _set("store storeid storename storecode storenumber storeno site siteid sitename shop")
METER = _set("meter meterid metername meternumber meterno")
SOURCE = _set("entityid sensor sensorid device deviceid userkey building buildingid location")
"""Names a store, or a meter once the store is known."""
VALUE = _set("value reading meterreading usage consumption volume state amount quantity")
UNIT = _set("unit units uom")

ASIDE = _set(
    "anomaly truth label cost costs price tariff diff difference delta status quality flag "
    "estimated revision version note notes comment comments remark remarks description "
    "temperature temp timezone tz offset dst total sum average"
)
"""Words for what is said about a reading, and is neither a meter nor the name of one."""
RIVAL = _set("diff difference delta total sum average")
"""Those of them that may be the readings themselves, in another form."""
COUNTER = _set("id index row no nr year month week day weekday hour minute")
"""Last words of numbers that count rather than measure."""
CHANNEL = _set("type kind channel register direction period timeperiod phase medium utility")
"""Words for what tells one series of a meter from another."""


def words(name: str) -> list[str]:
    """`Usage_Total (kWh)` and `usageTotal` both give usage, total."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]", " ", spaced).casefold())


def meaning(name: str) -> str:
    """A header without its letter case, spacing or unit, to look up in the sets above."""
    return "".join(words(name))


def plain(name: str) -> str:
    """A header without its letter case or spacing, to compare with what a user typed."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_aside(name: str) -> bool:
    return not ASIDE.isdisjoint(words(name))


def is_unnamed(name: str) -> bool:
    """Whether the header cell was blank, or was written for a blank one by pandas."""
    return re.fullmatch(r"#\d+|Unnamed: \d+", name) is not None


def is_measurement(name: str) -> bool:
    """Whether a column of numbers under this header could be a meter."""
    return not (is_aside(name) or is_unnamed(name) or not COUNTER.isdisjoint(words(name)[-1:]))
