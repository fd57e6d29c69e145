"""How tables and views are declared, with the descriptions that `.schema` and the docs show."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Column, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy import text as sql_text

# A build replaces an object's rows a layer at a time, and never touches the last two.
Layer = Literal["image", "debug", "code", "imported", "catalog"]

tables = MetaData()
views = MetaData()


def define_integer(name: str, description: str, *, null: bool = False) -> Column[Any]:
    return Column(name, Integer, nullable=null, comment=description)


def define_address(name: str, description: str, *, null: bool = False) -> Column[Any]:
    return Column(name, Integer, nullable=null, comment=description, info={"address": True})


def define_text(name: str, description: str, *, null: bool = False) -> Column[Any]:
    return Column(name, Text, nullable=null, comment=description)


def define_blob(name: str, description: str, *, null: bool = False) -> Column[Any]:
    return Column(name, LargeBinary, nullable=null, comment=description)


def define_reference(name: str, target: str, description: str, *, null: bool = False) -> Column[Any]:
    """Define a foreign key to `target`.id. Stages number rows from 0 per object; the writer adds the base id."""
    return Column(name, Integer, ForeignKey(f"{target}.id"), nullable=null, comment=description)


def define_row_id() -> Column[Any]:
    return Column("id", Integer, primary_key=True, comment="unique in the file and never reused")


def define_object_id() -> Column[Any]:
    return define_reference("object_id", "objects", "the object it belongs to")


def add_index(table: Table, columns: str, *, omits_nulls: bool = False) -> None:
    """Index `table` on the space-separated `columns`. `omits_nulls` excludes rows whose first column is null."""
    names = columns.split()
    condition = sql_text(f"{names[0]} IS NOT NULL") if omits_nulls and table.c[names[0]].nullable else None
    Index(f"_{table.name.lstrip('_')}_by_{'_'.join(names)}", *table.c[*names], sqlite_where=condition)


def define_shared_table(name: str, layer: Layer, description: str, *columns: Column[Any]) -> Table:
    """Define a table whose rows do not belong to a single object."""
    return Table(
        name,
        tables,
        define_row_id(),
        *columns,
        comment=description,
        info={"layer": layer},
        sqlite_autoincrement=True,
    )


def define_table(
    name: str,
    layer: Layer,
    description: str,
    *columns: Column[Any],
    key: Sequence[str] = (),
    indexes: Sequence[str] = (),
) -> Table:
    """Define a table of per-object rows: clustered on `object_id` and `key`, or else numbered by `id`.

    A name that starts with an underscore is private. Each of `indexes` is space-separated column names.
    """
    all_columns = [define_object_id(), *columns] if key else [define_row_id(), define_object_id(), *columns]
    for column in all_columns:
        column.primary_key |= bool(key) and column.name in ("object_id", *key)
    if not key and not any(index.startswith("object_id") for index in indexes):
        indexes = ["object_id", *indexes]
    table = Table(
        name,
        tables,
        *all_columns,
        comment=description,
        info={"layer": layer},
        sqlite_with_rowid=not key,
        sqlite_autoincrement=not key,
    )
    for index in indexes:
        add_index(table, index, omits_nulls=True)
    return table


def define_view(
    name: str,
    description: str,
    columns: Sequence[tuple[Column[Any], str]],
    source: str,
    key: Sequence[str] = (),
) -> Table:
    """Define a view of (column, expression) pairs selected from `source`. `key` is as in `define_table`.

    The source is one table wherever it can be, with scalar subqueries for the rest: SQLite materialises
    a view of joins under LEFT JOIN, and scans all of it for count(*).
    """
    for column, _ in columns:
        column.primary_key = column.name in (("object_id", *key) if key else ("id",))
    selected = ",\n  ".join(expression for _, expression in columns)
    return define_union_view(
        name, description, [column for column, _ in columns], f"SELECT\n  {selected}\nFROM {source}"
    )


def define_union_view(name: str, description: str, columns: Sequence[Column[Any]], select: str) -> Table:
    """Define a view from the complete SELECT statement `select`."""
    return Table(name, views, *columns, comment=description, info={"select": select})


def select_containing_range(table: str, value: str, row: str, address_column: str = "address") -> str:
    """Return SQL for `value` of the range `r` in `table` that contains `row`.`address_column`.

    Ranges are disjoint, so this is one index lookup.
    """
    return (
        f"(SELECT CASE WHEN {row}.{address_column} < r.address + r.size THEN {value} END FROM {table} r"
        f" WHERE r.object_id = {row}.object_id AND r.address <= {row}.{address_column} ORDER BY r.address DESC LIMIT 1)"
    )


def format_enum_name(number: str, names: Sequence[str | None]) -> str:
    """Return SQL that maps the integer expression `number` to its element of `names`."""
    cases = " ".join(f"WHEN {index} THEN '{name}'" for index, name in enumerate(names) if name)
    return f"CASE {number} {cases} END"


def select_file_path(file_id: str) -> str:
    return f"(SELECT path FROM files WHERE id = {file_id})"


def get_table(name: str) -> Table:
    return tables.tables[name]


def list_public_relations() -> list[Table]:
    """Return the public tables and views, sorted by name."""
    relations = {**tables.tables, **views.tables}
    return [relations[name] for name in sorted(relations) if not name.startswith("_")]
