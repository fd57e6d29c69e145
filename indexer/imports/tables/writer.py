"""Load a user's table into the index, so that queries can join it."""

import sqlite3
from collections.abc import Mapping

from sqlalchemy import bindparam, select

from cidx.core.delimited import normalize_name
from cidx.core.errors import BadInput, BadRequest
from cidx.indexer.imports.model import ImportedTable
from cidx.indexer.imports.tables.reader import ParsedTable
from cidx.indexer.imports.tables.type_inference import ColumnType, TypedColumn, convert_column
from cidx.migrations.creation import list_builtin_relations
from cidx.store.core_sql import Statement, insert_rows, make_table

_SQL_TYPES = {"address": "INTEGER", "integer": "INTEGER", "real": "REAL", "text": "TEXT"}
_RESERVED_PREFIXES = ("_", "sqlite_", "pragma_")
_RESERVED_NAMES = ("alembic_version", "json_each", "json_tree")
# Aliased, since older SQLite does not accept "sqlite_schema" as the qualifier of a column.
_SCHEMA = make_table("sqlite_schema", ["type", "name"]).alias("entry").c
_RELATION_TYPE = Statement(
    select(_SCHEMA.type).where(_SCHEMA.name.collate("nocase") == bindparam("name"), _SCHEMA.type != "trigger")
)


def _quote_identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def check_table_name(name: str) -> None:
    if not name.strip() or not name.isprintable():
        raise BadRequest(f"{name!r} cannot be the name of a table")
    lower = name.lower()
    if lower in (*list_builtin_relations(), *_RESERVED_NAMES) or lower.startswith(_RESERVED_PREFIXES):
        raise BadRequest(
            f"{name}: this name is reserved by cidx; choose another, such as my_{lower.strip('_')}"
        )


def convert_columns(table: ParsedTable, declared_types: Mapping[str, ColumnType]) -> dict[str, TypedColumn]:
    names = [name or f"column{index}" for index, name in enumerate(table.columns, 1)]
    folded = [name.lower() for name in names]
    for name in names:
        if folded.count(name.lower()) > 1 or "\0" in name:
            raise BadInput(f"the column {name} needs a unique name")
    kinds = {}
    for requested_name, kind in declared_types.items():
        matches = (
            [requested_name]
            if requested_name in names
            else [name for name in names if normalize_name(name) == normalize_name(requested_name)]
        )
        if not matches:
            raise BadRequest(f"--{kind} {requested_name}: no such column; the columns are {', '.join(names)}")
        kinds[matches[0]] = kind
    lines = [line for line, _ in table.rows]
    return {
        name: convert_column(name, table.get_cells(index), lines, kinds.get(name))
        for index, name in enumerate(names)
    }


def load_table(
    connection: sqlite3.Connection,
    name: str,
    table: ParsedTable,
    columns: dict[str, TypedColumn],
    replace: bool,
    append: bool,
) -> ImportedTable:
    existing = _RELATION_TYPE.execute(connection, name=name).fetchone()
    if existing and existing[0] != "table":
        raise BadRequest(f"{name}: the index has a {existing[0]} of this name; choose another")
    if existing and not (replace or append):
        raise BadRequest(f"{name}: the index has this table already; give --replace or --append")
    if existing and append:
        _check_compatible_columns(connection, name, columns)
    else:
        _create_table(connection, name, columns)
    try:
        rows = zip(*(column.values for column in columns.values()), strict=True)
        insert_rows(connection, make_table(name, columns), rows)
    except sqlite3.IntegrityError as error:
        raise BadInput(f"its rows do not fit the table {name}: {error}") from error
    types = tuple(column.type for column in columns.values())
    return ImportedTable(name, len(table.rows), tuple(columns), types, tuple(table.titles))


def _create_table(connection: sqlite3.Connection, name: str, columns: dict[str, TypedColumn]) -> None:
    """Create or replace the table `name` with SQL text, which SQLite stores verbatim and shows to the user."""
    declared = ", ".join(
        f"{_quote_identifier(column)} {_SQL_TYPES[typed.type]}" for column, typed in columns.items()
    )
    connection.execute(f"DROP TABLE IF EXISTS {_quote_identifier(name)}")
    connection.execute(f"CREATE TABLE {_quote_identifier(name)} ({declared})")


def _check_compatible_columns(
    connection: sqlite3.Connection, name: str, columns: dict[str, TypedColumn]
) -> None:
    declared = dict(connection.execute("SELECT name, upper(type) FROM pragma_table_info(?)", [name]))
    types = {column.lower(): kind for column, kind in declared.items()}
    for column, typed in columns.items():
        kind = types.get(column.lower())
        if kind is None:
            raise BadInput(f"the table {name} has no column {column}; it has {', '.join(declared)}")
        has_values = any(value is not None for value in typed.values)
        if has_values and kind in _SQL_TYPES.values() and (kind == "TEXT") != (typed.type == "text"):
            raise BadInput(
                f"column {column} is {typed.type} here, and {kind} in the table {name};"
                " specify its type with --hex, --decimal or --text"
            )
