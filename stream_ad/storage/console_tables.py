"""The tables of access and triage. Only the web role and `stream-ad token` write them.

None has a foreign key to an incident or a question, which a rebuild or retention may delete.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from stream_ad.storage.tables import metadata

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("rights", Text, nullable=False),  # With commas between.
    Column("created_at", Double, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),  # Of the cookie.
    Column("token", Text, ForeignKey("tokens.name", ondelete="CASCADE"), nullable=False),
    Column("expires_at", Double, nullable=False),
)

claims = Table(
    "claims",
    metadata,
    Column("question_id", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

mutes = Table(
    "mutes",
    metadata,
    Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
    Column("store", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    Column("end", Double, nullable=False),
    Column("note", Text),
    Column("analyst", Text),
    Column("created_at", Double, nullable=False),
    Column("lifted_at", Double),
    Column("lifted_by", Text),
    sqlite_autoincrement=True,
)

acknowledgements = Table(
    "acknowledgements",
    metadata,
    Column("incident_id", Text, primary_key=True),
    Column("analyst", Text),
    Column("created_at", Double, nullable=False),
)

# What a label tells people rather than the model.
label_notes = Table(
    "label_notes",
    metadata,
    Column("label_id", BigInteger, ForeignKey("labels.id"), primary_key=True),
    Column("cause", Text),
    Column("note", Text),
    Column("incident_id", Text),  # The incident that it confirms or dismisses.
    Column("attempt", Integer),  # How many verdicts on that incident were revoked before it.
    UniqueConstraint("incident_id", "attempt"),  # Of two first verdicts, only one gets in.
)
