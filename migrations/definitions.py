"""A revision's SQL file: the schema statements that differ from those of the earlier formats.

`python -m cidx.migrations.definitions` writes the file of the unreleased format from the declared schema.
"""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from cidx.store.connection import FORMAT

_VERSIONS = Path(__file__).parent / "versions"
_SEPARATOR = ";\n\n"
_CREATE = re.compile(r"CREATE (?:UNIQUE )?(TABLE|VIEW|INDEX) (\w+)")
_DROP = re.compile(r"DROP \w+ IF EXISTS (\w+)")
# Punctuation, and the comments and quoted text in which it does not count.
_TOKEN = re.compile(r"""[(),]|/\*.*?\*/|--[^\n]*|'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]""", re.DOTALL)


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_statements(format_number: int) -> list[str]:
    """Return the statements of a format's SQL file; none if its revision has no such file."""
    path = _VERSIONS / f"format_{format_number}.sql"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return [statement.strip().removesuffix(";") for statement in text.split(_SEPARATOR) if statement.strip()]


def load_definitions(format_number: int) -> dict[str, str]:
    """Return the CREATE statement of each table, view and index of a format, by name."""
    definitions: dict[str, str] = {}
    for number in range(1, format_number + 1):
        for statement in read_statements(number):
            if created := _CREATE.match(statement):
                definitions[created[2]] = statement
            elif dropped := _DROP.match(statement):
                del definitions[dropped[1]]
    return definitions


def list_superseded_views() -> set[str]:
    """Return the CREATE VIEW statements of earlier formats that the current one replaces or drops."""
    earlier = {statement for number in range(1, FORMAT) for statement in read_statements(number)}
    superseded = earlier.difference(load_definitions(FORMAT).values())
    return {statement for statement in superseded if statement.startswith("CREATE VIEW")}


def apply_definitions(connection: sqlite3.Connection, format_number: int) -> None:
    """Execute a format's statements. A CREATE replaces any earlier definition, and a table keeps its rows."""
    earlier = load_definitions(format_number - 1)
    for statement in read_statements(format_number):
        created = _CREATE.match(statement)
        if created and created[2] in earlier:
            if created[1] == "TABLE":
                _redefine_table(connection, created[2], earlier[created[2]], statement)
                continue
            connection.execute(f"DROP {created[1]} IF EXISTS {created[2]}")
        connection.execute(statement)


def restore_sequences(connection: sqlite3.Connection, sequences: list[tuple[str, int]]) -> None:
    """Raise each table's AUTOINCREMENT counter to at least its value in `sequences`, so that no id is reused."""
    connection.executemany("DELETE FROM sqlite_sequence WHERE name = ? AND seq < ?", sequences)
    connection.executemany(
        "INSERT INTO sqlite_sequence SELECT name, ?2 FROM sqlite_schema"
        " WHERE type = 'table' AND name = ?1 AND name NOT IN (SELECT name FROM sqlite_sequence)",
        sequences,
    )


def _list_columns(connection: sqlite3.Connection, table: str, pragma: str = "table_info") -> list[str]:
    """Return the column names in order. Only `table_xinfo` includes generated columns."""
    return [name for (name,) in connection.execute(f"SELECT name FROM pragma_{pragma}(?)", [table])]


def _split_table_body(statement: str) -> list[str]:
    """Return the column definitions of a CREATE TABLE statement, followed by its table constraints."""
    boundaries, depth = [], 0
    for token in _TOKEN.finditer(statement):
        depth += token[0] == "("
        if depth == 1 and token[0] in ("(", ",", ")"):
            boundaries.append(token.start())
        depth -= token[0] == ")"
    return [statement[start + 1 : end] for start, end in pairwise(boundaries)]


def _read_user_columns(connection: sqlite3.Connection, table: str, old_statement: str) -> list[str]:
    """Return the definitions of the columns of `table` that `old_statement` does not declare."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        declared = _list_columns(scratch.execute(old_statement).connection, table)
    query = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?"
    [(stored_statement,)] = connection.execute(query, [table])
    names = _list_columns(connection, table, "table_xinfo")
    definitions = zip(names, _split_table_body(stored_statement), strict=False)
    return [definition for name, definition in definitions if name not in declared]


def _redefine_table(connection: sqlite3.Connection, table: str, old_statement: str, statement: str) -> None:
    """Recreate `table` by copying its rows: renaming it would also rewrite the foreign keys that refer to it."""
    old_columns = _list_columns(connection, table)
    user_columns = _read_user_columns(connection, table, old_statement)
    sequences = connection.execute("SELECT name, seq FROM sqlite_sequence WHERE name = ?", [table]).fetchall()
    connection.execute(f"CREATE TABLE _old_rows AS SELECT * FROM {table}")
    connection.execute(f"DROP TABLE {table}")
    connection.execute(statement)
    for definition in user_columns:
        connection.execute(f"ALTER TABLE {table} ADD COLUMN {definition}")
    kept_columns = [name for name in _list_columns(connection, table) if name in old_columns]
    column_list = ", ".join(map(quote_identifier, kept_columns))
    connection.execute(f"INSERT INTO {table} ({column_list}) SELECT {column_list} FROM _old_rows")
    connection.execute("DROP TABLE _old_rows")
    restore_sequences(connection, sequences)


def _list_created_names(statements: Iterable[str]) -> list[str]:
    return [created[2] for statement in statements if (created := _CREATE.match(statement))]


def write_unreleased_definitions() -> None:
    from cidx.store.schema.ddl import iter_schema_statements

    earlier = load_definitions(FORMAT - 1)
    released = {statement for number in range(1, FORMAT) for statement in read_statements(number)}
    declared = [statement.strip() for statement in iter_schema_statements()]
    declared_names = _list_created_names(declared)
    removals = [
        f"DROP {created[1]} IF EXISTS {name}"
        for name, statement in earlier.items()
        if name not in declared_names and (created := _CREATE.match(statement))
    ]
    changed_names = "|".join(
        _list_created_names(statement for statement in declared if statement not in released)
    )
    # Dropping a table drops its indexes, and dropping either drops its planner statistics.
    dependent = re.compile(
        rf"CREATE INDEX \w+ ON ({changed_names}) |INSERT INTO sqlite_stat1 .*'({changed_names})',"
    )
    changed = [statement for statement in declared if statement not in released or dependent.match(statement)]
    text = "".join(statement + _SEPARATOR for statement in removals + changed)
    (_VERSIONS / f"format_{FORMAT}.sql").write_text(text.removesuffix("\n"), encoding="utf-8")


if __name__ == "__main__":
    write_unreleased_definitions()
