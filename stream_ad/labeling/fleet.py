"""The default strategy."""

import numpy as np

from stream_ad.arrays import Arrays
from stream_ad.labeling.interface import Lesson, Pick, Round


class FleetStrategy:
    def __init__(self, *, state: Arrays) -> None:
        self._state = state

    def choose(self, round: Round, count: int) -> list[Pick]:
        rows = np.flatnonzero(round.askable)
        return [Pick(int(row), "top") for row in rows[np.argsort(-round.scores[rows])[:count]]]

    def reward(self, lesson: Lesson) -> float:
        return abs(lesson.anomalous - lesson.question.score)

    def dump(self) -> Arrays:
        return self._state
