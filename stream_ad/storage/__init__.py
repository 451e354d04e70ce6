"""SQL tables, migrations and transactions."""
