"""The JSON that the API takes and gives."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Generic, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from stream_ad.incidents.incident import Kind, Severity
from stream_ad.labeling.questions import Verdict
from stream_ad.readings.batch import DEFAULT_METER, LONGEST_NAME, MeterKey

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f\x7f]*$")]
Status = Literal["open", "answered", "expired"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST = datetime(2200, 1, 1, tzinfo=UTC)  # Later than any reading, and safe to calculate with.

Moment = Annotated[AwareDatetime, Field(ge=_EPOCH, lt=_LAST)]
"""A time in a request, which needs its offset."""
_Time = Annotated[datetime, BeforeValidator(lambda seconds: _EPOCH + timedelta(seconds=seconds))]
# Worked out in single precision: 0.3 should not read as 0.30000001192092896.
_Single = Annotated[float, AfterValidator(lambda value: float(str(np.float32(value))))]
# Nor should a sum of shares read as 179.00000000000003.
_Sum = Annotated[float, AfterValidator(lambda value: float(f"{value:.12g}"))]
_Item = TypeVar("_Item")


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None


class _OfMeter(BaseModel):
    store: str
    meter: str


class Hour(_OfMeter):
    hour: _Time
    total: _Sum | None
    coverage: _Single
    expected: _Single | None
    score: _Single | None
    current_score: _Single | None
    model: int


class Incident(_OfMeter):
    id: str
    kind: Kind
    severity: Severity
    start: _Time
    end: _Time | None
    detected_at: _Time
    reason: str
    excess: _Sum | None
    unit: str
    cost: _Sum | None
    cost_per_day: _Sum | None
    currency: str
    imported: bool


class Question(_OfMeter):
    id: str
    hour: _Time
    asked_at: _Time
    expires_at: _Time
    arm: str
    score: _Single
    verdict: Verdict | None
    label_id: int | None
    reward: float | None


class Label(_OfMeter):
    id: int
    start: _Time
    end: _Time
    verdict: Verdict
    question_id: str | None
    analyst: str | None
    created_at: _Time
    reward: float | None
    revoked_at: _Time | None
    revoked_by: str | None


class NewNormal(_OfMeter):
    id: int
    since: _Time
    analyst: str | None
    created_at: _Time
    applied: bool


class Refused(BaseModel):
    line: int | None
    store: str | None
    meter: str | None
    timestamp: str | None
    value: str | None
    reason: str
    message: str | None


class Rejection(Refused):
    id: int
    source: str | None
    rejected_at: _Time


class Receipt(BaseModel):
    queued: int
    """The scorer may still set some of these aside, for their value or their lateness."""
    rejected: list[Refused]


class _Request(BaseModel):
    # A misspelt `strat` must not quietly label another span than was meant.
    model_config = ConfigDict(extra="forbid")

    analyst: Name | None = None


class _MeterRequest(_Request):
    store: Name
    meter: Name = DEFAULT_METER

    @property
    def key(self) -> MeterKey:
        return MeterKey(self.store, self.meter)


class AnswerRequest(_Request):
    verdict: Verdict
    start: Moment | None = None
    end: Moment | None = None


class LabelRequest(_MeterRequest):
    verdict: Verdict
    start: Moment
    end: Moment

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be later than start")
        return self


class NewNormalRequest(_MeterRequest):
    since: Moment
