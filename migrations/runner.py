"""Creating an index, or bringing it to the current format, in one transaction.

A revision that recreates a table passes `batch_alter_table` its former definition as `copy_from`, and that
table's `kwargs` as `table_kwargs`: reflection loses descriptions, AUTOINCREMENT and WITHOUT ROWID.
"""

import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, StaticPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from cidx.migrations.definitions import list_superseded_views
from cidx.migrations.preservation import preserve_dependents
from cidx.store.connection import (
    APPLICATION_ID,
    connect_for_writing,
    read_format_version,
    translate_sqlite_errors,
)
from cidx.store.locking import begin_exclusive
from cidx.store.schema.ddl import enable_descriptions

SCRIPTS = os.path.dirname(__file__)


def migrate(
    path: str, corrections: Mapping[int, Callable[[sqlite3.Connection], None]] | None = None
) -> tuple[int, int]:
    """Create or upgrade the index at `path`. Return the old format version (0 if new) and the new one.

    `corrections` maps a format version to a function that updates existing rows after that format's revision.
    """
    config = Config()
    config.set_main_option("script_location", SCRIPTS.replace("%", "%%"))
    with translate_sqlite_errors(path), closing(connect_for_writing(path)) as sqlite_connection:
        sqlite_connection.execute("PRAGMA foreign_keys = OFF")  # else DROP TABLE cascades into users' tables
        engine = create_engine("sqlite://", creator=lambda: sqlite_connection, poolclass=StaticPool)
        enable_descriptions(engine.dialect)
        _skip_superseded_views(engine)
        try:
            with engine.begin() as connection:
                # By default, Alembic and sqlite3 commit each DDL statement separately.
                begin_exclusive(sqlite_connection)
                old_format = read_format_version(sqlite_connection, path)
                new_format = int(ScriptDirectory.from_config(config).get_current_head() or 0)
                if old_format < new_format:
                    config.attributes["connection"] = connection
                    with (
                        preserve_dependents(sqlite_connection, path, old_format, new_format)
                        if old_format
                        else nullcontext()
                    ):
                        for number in range(old_format + 1, new_format + 1):
                            command.upgrade(config, str(number))
                            if corrections and number in corrections:
                                corrections[number](sqlite_connection)
                    sqlite_connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    sqlite_connection.execute(f"PRAGMA user_version = {new_format}")
        except DBAPIError as error:
            raise error.orig if isinstance(error.orig, sqlite3.Error) else error from None
    return old_format, new_format


def _skip_superseded_views(engine: Engine) -> None:
    """Omit the views that a later revision replaces: some of format 1 need SQLite 3.38."""
    superseded = list_superseded_views()

    @event.listens_for(engine, "before_cursor_execute", named=True, retval=True)
    def replace_statement(statement: str, parameters: Any, **_: Any) -> tuple[str, Any]:
        return "" if statement.strip().removesuffix(";") in superseded else statement, parameters
