"""Alembic revisions of the database, applied when the daemon starts."""
