"""Searching an index for evidence of damage, which distinguishes a damaged file from a programming error."""

import sqlite3
import time
from collections.abc import Iterator

from cidx.store.schema import tables, views
from cidx.store.value_checks import list_reference_checks, list_value_checks

_STEPS_BETWEEN_DEADLINE_CHECKS = 100_000


def iter_damage(connection: sqlite3.Connection) -> Iterator[str]:
    """Yield a description of each fault in cidx's own relations. This reads all of their rows."""
    for relation in (*tables.tables.values(), *views.tables.values()):
        rows = connection.execute("SELECT name FROM pragma_table_info(?)", [relation.name])
        if missing := set(relation.columns.keys()).difference(name for (name,) in rows):
            yield f"{relation.name} has no column {min(missing)}"
            return
    for fault, query in (list_value_checks() | list_reference_checks()).items():
        if query.fetch_values(connection):
            yield fault


def search_for_damage(connection: sqlite3.Connection, timeout: float | None) -> str | None:
    """Describe one fault of the index, or return None. SQLite interrupts the search after `timeout` seconds."""
    deadline = time.monotonic() + (timeout or float("inf"))
    connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_DEADLINE_CHECKS)
    if fault := next(iter_damage(connection), None):
        return fault
    [(result,)] = connection.execute("PRAGMA integrity_check(1)")
    return None if result == "ok" else str(result).splitlines()[-1]
