"""The scorer and the learner, joined in memory."""

from dataclasses import replace
from typing import get_args

from stream_ad.arrays import Table, stack
from stream_ad.config import Register, Settings
from stream_ad.detectors.hour import HOUR
from stream_ad.errors import ConflictError, NotFoundError
from stream_ad.incidents.incident import DATA_FAULTS, Incident
from stream_ad.labeling.questions import Label, Question, Verdict, hours_to_label
from stream_ad.monitor.learner import POOL_SPAN, Learner
from stream_ad.monitor.scorer import Results, Scorer
from stream_ad.readings.batch import HOUR as HOUR_SECONDS
from stream_ad.readings.batch import MeterKey, Readings


class Monitor:
    """The whole loop without a database or a clock: feed readings, ask, and answer.

    Times are UTC seconds since 1970. Labels take effect on the next call to `feed` or `ask`.

    >>> import numpy as np
    >>> from stream_ad import MeterKey, Monitor, Readings
    >>> time = 1_735_689_600.0 + 300 * np.arange(24)
    >>> readings = Readings([MeterKey("ghent")], np.zeros(24, int), time, np.full(24, 2.5))
    >>> Monitor().feed(readings).hours["total"].tolist()
    [30.0, 30.0]
    """

    def __init__(self, settings: Settings | None = None, register: Register | None = None) -> None:
        settings = settings or Settings()
        self._scorer, self._learner = Scorer(settings, register), Learner(settings)
        self.questions: dict[str, Question] = {}
        self.labels: dict[int, Label] = {}
        """Those not revoked."""
        self.incidents: dict[str, Incident] = {}
        self._recent: list[Table] = []
        self._pool: Table | None = None
        self._label_count = 0
        self._stale = False

    def feed(self, readings: Readings) -> Results:
        self._refresh()
        return self._keep(self._scorer.feed(readings))

    def tick(self, now: float) -> Results:
        """Close the hours of meters whose live readings have stopped."""
        self._refresh()
        return self._keep(self._scorer.tick(now))

    def finish(self, now: float) -> Results:
        """No more readings will come: close every hour."""
        self._refresh()
        return self._keep(self._scorer.finish(now))

    def ask(self, now: float) -> list[Question]:
        """Issue what is left of today's questions."""
        self._refresh()
        asked = self._learner.ask(
            now,
            pool=self._current_pool(),
            model=self._scorer.model,
            keys={key.id: key for key in self._scorer.meters},
            questions=list(self.questions.values()),
            labels=list(self.labels.values()),
            incidents=[
                incident
                for incident in self.incidents.values()
                if incident.kind not in DATA_FAULTS and (incident.end or now) > now - POOL_SPAN
            ],
        )
        self.questions.update((question.id, question) for question in asked)
        return asked

    def answer(
        self, question_id: str, verdict: Verdict, *, span: tuple[int, int] | None = None
    ) -> Label:
        """The first answer wins. `span` widens it to more hours around the one asked about."""
        question = self.questions.get(question_id)
        if question is None:
            raise NotFoundError(f"There is no question {question_id!r}.")
        if question.verdict == verdict:
            return next(x for x in self.labels.values() if x.question_id == question_id)
        if question.verdict is not None:
            raise ConflictError(f"The answer is already {question.verdict}. Revoke that first.")
        start, end = span or (question.hour, question.hour + HOUR_SECONDS)
        if not start <= question.hour < end:
            raise ConflictError("The span must include the hour that was asked about.")
        earlier = list(self.labels.values())
        label = self._add_label(question.key, start, end, verdict, question_id)
        reward = self._learner.reward(question, label, earlier, self._current_pool())
        self.questions[question_id] = replace(question, verdict=verdict, reward=reward)
        return label

    def label(self, key: MeterKey, start: int, end: int, verdict: Verdict) -> Label:
        """Label a span of the last eight weeks that nobody asked about."""
        if len(hours_to_label(self._hours(key), start, end)) == 0:
            raise NotFoundError(f"{key.store}/{key.meter} has no recent scored hour in that span.")
        return self._add_label(key, start, end, verdict, None)

    def revoke(self, label_id: int) -> None:
        """Leave the model as if the label had never been given, and reopen its question."""
        label = self.labels.pop(label_id, None)
        if label is None:
            raise NotFoundError(f"There is no label {label_id}.")
        if label.question_id is not None:
            question = self.questions[label.question_id]
            self.questions[label.question_id] = replace(question, verdict=None, reward=None)
        self._stale = True

    def new_normal(self, key: MeterKey, since: float) -> Results:
        """Forget what was usual at this meter before `since`, and end its open incident."""
        if key not in self._scorer.meters:
            raise NotFoundError(f"There is no meter {key.store}/{key.meter}.")
        hours = self._hours(key)
        return self._keep(self._scorer.new_normal(key, hours[hours["start"] >= since]))

    def _add_label(
        self, key: MeterKey, start: int, end: int, verdict: Verdict, question_id: str | None
    ) -> Label:
        if verdict not in get_args(Verdict):
            raise ValueError(f"A verdict is anomalous, normal or unsure, not {verdict!r}.")
        self._label_count += 1
        hours = hours_to_label(self._hours(key), start, end)
        label = Label(self._label_count, key, start, end, verdict, hours, question_id)
        self.labels[label.id] = label
        self._stale |= verdict != "unsure"
        return label

    def _refresh(self) -> None:
        if self._stale:
            labels = list(self.labels.values())
            self._scorer.model = self._learner.train(labels, self._current_pool())
            self._scorer.model_version += 1
            self._stale = False

    def _keep(self, results: Results) -> Results:
        self.incidents.update((incident.id, incident) for incident in results.incidents)
        if len(results.hours):
            # Twice the pool's span, so that a question can still be answered late.
            oldest = results.hours["start"].max() - 2 * POOL_SPAN
            self._recent = [table for table in self._recent if table["start"].max() > oldest]
            self._recent.append(results.hours)
            self._pool = None
        return results

    def _hours(self, key: MeterKey) -> Table:
        meter = key.id
        return stack((table.compress(table["meter"] == meter) for table in self._recent), HOUR)

    def _current_pool(self) -> Table:
        if self._pool is None:
            self._pool = self._learner.select_pool(stack(self._recent, HOUR))
        return self._pool
