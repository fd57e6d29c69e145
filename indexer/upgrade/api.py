"""Upgrading an existing index. Alembic is imported only if a migration is needed."""

from cidx.core.errors import WrongFormat
from cidx.store.connection import FORMAT, StrPath, has_index, open_for_reading, resolve_database_path


def upgrade(db: StrPath | None = None) -> tuple[int, int]:
    """Migrate the index `db` to the current format atomically. Return its format before and after."""
    path = resolve_database_path(db)
    has_index(path)  # waits for a writer, as every command that writes does
    try:
        open_for_reading(path).close()
    except WrongFormat:
        from cidx.indexer.upgrade.format_2 import migrate_format_1_rows
        from cidx.migrations.runner import migrate

        return migrate(path, {2: migrate_format_1_rows})
    return FORMAT, FORMAT
