"""Alembic runs this, on the connection and in the transaction that `schema.upgrade` was given."""

from alembic import context

from stream_ad.storage import console_tables  # noqa: F401  Adds its tables to the metadata.
from stream_ad.storage.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
