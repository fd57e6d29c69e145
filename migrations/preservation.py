"""Keeping views, triggers, users' indexes, id sequences and statistics while revisions recreate tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from cidx.core.errors import UnusableIndex
from cidx.migrations.definitions import load_definitions, quote_identifier, restore_sequences

# A trigger may belong to a view, so views come first.
_SCHEMA = """
SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*'
ORDER BY type DESC, rowid
"""
_RESTORE_STATISTICS = """
INSERT INTO sqlite_stat1 SELECT ?1, ?2, ?3 FROM sqlite_schema WHERE type != 'trigger' AND name = coalesce(?2, ?1)
AND NOT EXISTS (SELECT 1 FROM sqlite_stat1 WHERE tbl = ?1 AND idx IS ?2)
"""


@contextmanager
def preserve_dependents(
    connection: sqlite3.Connection, path: str, old_format: int, new_format: int
) -> Iterator[None]:
    """Drop what depends on cidx's tables for the duration of the block, then create it again.

    Dropping a table drops its triggers, indexes, sequence and statistics, and renaming one checks every view.
    A user's trigger must also not fire while rows are corrected.
    """
    old_names, new_names = load_definitions(old_format).keys(), load_definitions(new_format).keys()
    # This also makes SQLite skip definitions that it cannot parse, such as format 1's before SQLite 3.38.
    connection.execute("PRAGMA writable_schema = ON")
    dependents = []
    for kind, name, table, statement in connection.execute(_SCHEMA).fetchall():
        if kind != "trigger" and name.lower() in new_names - old_names:
            raise UnusableIndex(
                f"{path}: not upgraded, since format {new_format} needs the name of your {kind} {name};"
                " rename it and upgrade again"
            )
        is_user_index = kind == "index" and table in old_names and name not in old_names
        if kind in ("view", "trigger") or is_user_index:
            dependents.append((kind, name, statement))
    sequences = connection.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
    statistics = connection.execute("SELECT tbl, idx, stat FROM sqlite_stat1").fetchall()
    for kind, name, _ in reversed(dependents):
        connection.execute(f"DROP {kind} IF EXISTS {quote_identifier(name)}")
        if kind != "index":  # DROP does not find a definition that was skipped
            connection.execute("DELETE FROM sqlite_schema WHERE type = ? AND name = ?", [kind, name])
    connection.execute("PRAGMA writable_schema = OFF")
    yield
    existing = set(connection.execute("SELECT type, name FROM sqlite_schema"))
    for kind, name, statement in dependents:
        is_removed = kind == "view" and name in old_names - new_names
        try:
            if (kind, name) not in existing and not is_removed:  # else a revision has replaced it
                connection.execute(statement)
        except (sqlite3.OperationalError, sqlite3.IntegrityError) as error:
            raise UnusableIndex(
                f"{path}: not upgraded, since SQLite {sqlite3.sqlite_version} cannot create the {kind} {name}"
                f" again ({error})"
            ) from error
    restore_sequences(connection, sequences)
    connection.executemany(_RESTORE_STATISTICS, statistics)
