"""Creating an index by replaying the schema that Alembic creates in an empty file.

SQLAlchemy and Alembic take longer to import than most libraries take to index, so the revisions are run once,
when the package is built, and the resulting schema is recorded.
"""

import atexit
import json
import os
import sqlite3
from contextlib import closing
from functools import cache

from cidx.core.errors import UnusableIndex
from cidx.store.connection import (
    APPLICATION_ID,
    FORMAT,
    PAGE_SIZE,
    connect_for_writing,
    has_index,
    list_relation_names,
    open_for_reading,
    read_format_version,
    translate_sqlite_errors,
)
from cidx.store.locking import begin_exclusive

_RECORDING_PATH = os.path.join(os.path.dirname(__file__), f"new_format_{FORMAT}.json")
_DEFINITIONS = "SELECT sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY type != 'table', rowid"
_TABLES_WITH_ROWS = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence'"


def record_schema() -> None:
    from tempfile import TemporaryDirectory

    from cidx.migrations.runner import migrate

    with TemporaryDirectory() as directory:
        path = os.path.join(directory, "new.db")
        migrate(path)
        with closing(open_for_reading(path)) as connection:
            recording = {
                "statements": _dump_statements(connection),
                "relations": list_relation_names(connection),
            }
    with open(_RECORDING_PATH, "w", encoding="utf-8") as stream:
        json.dump(recording, stream, indent=0)


def _dump_statements(connection: sqlite3.Connection) -> list[str]:
    """Return the statements that recreate the database, without the steps by which the revisions reached it."""
    statements = [statement for (statement,) in connection.execute(_DEFINITIONS)]
    statements.append("ANALYZE sqlite_schema")  # creates sqlite_stat1
    for (table,) in connection.execute(_TABLES_WITH_ROWS).fetchall():
        columns = connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        row_literal = " || ', ' || ".join(f'quote("{name}")' for (name,) in columns)
        if rows := [f"({row})" for (row,) in connection.execute(f"SELECT {row_literal} FROM {table}")]:
            statements.append(f"INSERT INTO {table} VALUES {', '.join(rows)}")
    return [*statements, f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"]


def _read_recording(key: str) -> list[str]:
    with open(_RECORDING_PATH, encoding="utf-8") as stream:
        return list(json.load(stream)[key])


def list_builtin_relations() -> list[str]:
    """Return the names of the tables and views of a new index."""
    return _read_recording("relations")


def ensure_index(path: str, mode: int | None = None, page_size: int | None = None) -> None:
    """Create an index at `path` unless there is one.

    A new index has at most the permission bits `mode`, which SQLite copies to its journal and WAL files.
    `page_size` overrides the default page size.
    """
    if has_index(path):
        return
    if mode is not None:
        _create_empty_file(path, mode)
    with (
        translate_sqlite_errors(path),
        closing(connect_for_writing(path, page_size or PAGE_SIZE)) as connection,
    ):
        begin_exclusive(connection)
        if read_format_version(connection, path) == 0:  # else another process created it first
            # A backup cannot run inside a transaction, so the lock must outlast this one.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.rollback()
            _create_template(page_size or PAGE_SIZE).backup(connection)


@cache
def _create_template(page_size: int) -> sqlite3.Connection:
    """Return a new index in memory. Copying its pages costs far less than executing its statements again."""
    template = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    atexit.register(template.close)
    template.execute(f"PRAGMA page_size = {page_size}")
    for statement in _read_recording("statements"):
        template.execute(statement)
    return template


def _create_empty_file(path: str, mode: int) -> None:
    """Create `path` with the permission bits `mode`, or remove all other bits from an existing empty file."""
    try:
        try:
            os.close(os.open(os.path.realpath(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        except FileExistsError:
            status = os.stat(path)
            if status.st_size == 0 and status.st_mode & 0o777 & ~mode:
                os.chmod(path, status.st_mode & mode)
    except FileNotFoundError:
        pass  # connect_for_writing reports the missing directory
    except OSError as error:
        raise UnusableIndex(f"{path}: cannot create the index ({error.strerror})") from error
