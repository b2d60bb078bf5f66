"""Alembic's steps from an empty database to today's tables. A released step is never edited."""
