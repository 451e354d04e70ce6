"""What an analyst needs to see to answer a question."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection

from stream_ad.arrays import Record
from stream_ad.config import Unit
from stream_ad.detectors.hour import FLOWING, STUCK
from stream_ad.labeling.fleet import AUDIT
from stream_ad.readings.batch import DAY, HOUR, MeterKey
from stream_ad.storage import hours, listings, meters
from stream_ad.web import items
from stream_ad.web.views.figures import amount, number
from stream_ad.web.views.history import Column, History, column, history, hourly
from stream_ad.wording import counted

_BEFORE, _AFTER = 36 * HOUR, 18 * HOUR  # Takes in the night before and the night after.
_EARLIER_DAYS = 21  # Three of each weekday.
_LEANS = 0.2  # A score within this of 0 or 1 is a guess rather than a doubt.


class SameHour(BaseModel):
    """The same local hour on earlier days, ending with the one that is asked about."""

    start: list[items.Time]
    use: Column


class Evidence(BaseModel):
    question: items.Question
    finding: str
    """What the meter showed."""
    why: str
    """Why that is worth a question."""
    around: History
    same_hour: SameHour


def evidence_for(connection: Connection, question_id: str) -> Evidence:
    question = listings.QUESTIONS.one(connection, question_id)
    key, hour = MeterKey(question["store"], question["meter"]), question["hour"]
    stored = meters.require(connection, key)
    zone = ZoneInfo(stored.spec.timezone)

    # Half a day more, because a day with a clock change is not 24 hours long.
    past = hourly(connection, key, hour - _EARLIER_DAYS * DAY - DAY // 2, hour + 1)
    clock = datetime.fromtimestamp(hour, zone).hour
    same = [datetime.fromtimestamp(x, zone).hour == clock for x in past.start.tolist()]
    rows = np.flatnonzero(same)

    record = hours.of_meter(connection, key, hour, hour + 1)
    finding = "This hour's figures are no longer stored."
    if len(record) and np.isfinite(past.use[-1]):
        finding = describe(record[0], past.use[-1], Unit.parse(stored.spec.unit))
    until = min(hour + _AFTER, max(stored.newest, hour) + HOUR)
    return Evidence.model_validate(
        {
            "question": question,
            "finding": finding,
            "why": why_asked(question["arm"], question["score"]),
            "around": history(connection, key, stored.spec, hour - _BEFORE, until),
            "same_hour": {"start": past.start[rows].tolist(), "use": column(past.use[rows])},
        }
    )


def describe(hour: Record, total: float, unit: Unit) -> str:
    low, high = float(hour["usual_low"]), float(hour["usual_high"])
    used = f"The meter counted {amount(total, unit.amount)} in this hour"
    if not np.isfinite(high):
        return f"{used}."
    usual = amount(high, unit.amount)
    if number(low) != number(high):
        usual = f"{number(low)} to {usual}"
    sentence = f"{used}, where {usual} is usual."
    if hour["state"] & STUCK:
        return f"{sentence} Its readings have stopped changing, as when a meter is stuck."
    if hour["state"] & FLOWING:
        culprit = "a leak" if unit.litres else "equipment left on"
        lasted = counted(int(hour["run"]), "hour")
        return f"{sentence} A steady extra draw has lasted {lasted}, as with {culprit}."
    if low <= total <= high:
        return f"{sentence} That total is ordinary, so look at the readings and the hours around."
    return sentence


def why_asked(arm: str, score: float) -> str:
    if arm == AUDIT:
        return "This is a spot check of a random incident, to measure how many of them are real."
    if score >= 1 - _LEANS:
        return "The monitor takes this for a fault, and asks so that it does not cry wolf."
    if score <= _LEANS:
        return "The monitor would let this pass, and asks so that it does not miss a fault."
    return "The monitor cannot tell whether this is a fault, so your answer will teach it a lot."
