"""Alembic migrations. docs/service.md says how to add one."""
