"""Tokens, sessions, claims, mutes, acknowledgements and notes on labels."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("rights", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sessions")),
        sa.ForeignKeyConstraint(
            ["token"], ["tokens.name"], name=op.f("fk_sessions_token"), ondelete="CASCADE"
        ),
    )
    op.create_table(
        "claims",
        sa.Column("question_id", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("question_id", name=op.f("pk_claims")),
    )
    op.create_table(
        "mutes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("store", sa.Text(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("analyst", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("lifted_at", sa.Double()),
        sa.Column("lifted_by", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mutes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_mutes_store"), "mutes", ["store"])
    op.create_table(
        "acknowledgements",
        sa.Column("incident_id", sa.Text(), nullable=False),
        sa.Column("analyst", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("incident_id", name=op.f("pk_acknowledgements")),
    )
    op.create_table(
        "label_notes",
        sa.Column("label_id", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("incident_id", sa.Text()),
        sa.Column("attempt", sa.Integer()),
        sa.PrimaryKeyConstraint("label_id", name=op.f("pk_label_notes")),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_label_notes_label_id")),
        sa.UniqueConstraint(
            "incident_id", "attempt", name=op.f("uq_label_notes_incident_id_attempt")
        ),
    )
