"""Questions and their rewards. A question's verdict is that of its label in the log."""

from collections.abc import Sequence

from sqlalchemy import Connection, and_, func, select

from stream_ad.labeling.questions import Question
from stream_ad.storage.database import claim
from stream_ad.storage.labels import STANDS
from stream_ad.storage.meters import key_of
from stream_ad.storage.tables import labels, meters, questions, rewards

WITH_ANSWERS = select(
    meters.c.store,
    meters.c.meter,
    questions,
    labels.c.id.label("label_id"),
    labels.c.verdict,
    rewards.c.reward,
).select_from(
    questions.join(meters)
    .outerjoin(labels, and_(labels.c.question_id == questions.c.id, STANDS))
    .outerjoin(rewards)
)


def history(connection: Connection) -> list[Question]:
    """Every question so far, oldest first."""
    return [
        Question(key_of(x), x.hour, x.asked_at, x.expires_at, x.arm, x.score, x.verdict, x.reward)
        for x in connection.execute(WITH_ANSWERS.order_by(questions.c.number))
    ]


def count_since(connection: Connection, time: float) -> int:
    return connection.execute(select(func.count()).where(questions.c.asked_at >= time)).scalar_one()


def next_number(connection: Connection) -> int:
    return (connection.scalar(select(func.max(questions.c.number))) or 0) + 1


def issue(connection: Connection, asked: Sequence[Question], first_number: int) -> None:
    """`first_number` is `next_number` as it was when the budget was worked out."""
    for number, question in enumerate(asked, first_number):
        claim(
            connection,
            questions,
            id=question.id,
            number=number,
            meter_id=question.key.id,
            hour=question.hour,
            asked_at=question.asked_at,
            expires_at=question.expires_at,
            arm=question.arm,
            score=question.score,
            revision=1,
            unsent=True,
        )


def unrewarded(connection: Connection) -> list[int]:
    """The ids of the standing answers that have yet to earn their reward, oldest first."""
    waiting = labels.c.question_id.is_not(None), rewards.c.label_id.is_(None), STANDS
    query = select(labels.c.id).outerjoin(rewards).where(*waiting)
    return list(connection.scalars(query.order_by(labels.c.id)))


def reward(connection: Connection, label_id: int, earned: float | None) -> None:
    claim(connection, rewards, label_id=label_id, reward=earned)
