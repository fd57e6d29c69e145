"""Run by Alembic, inside the transaction that `runner` has begun."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="_revision", render_as_batch=True
)
context.run_migrations()
