"""Keeps PostgreSQL from compressing packed arrays again, or cutting them up if they fit a page."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for table, column in (("baselines", "state"), ("days", "readings")):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE baselines SET (toast_tuple_target = 8160)")
