"""Alembic's environment and revisions. Every index is created through them."""
