"""Copying an object's rows from an attached index, or within one, using each table's schema."""

import sqlite3
from collections.abc import Iterable
from functools import cache
from typing import Any

from sqlalchemy import Column, ColumnElement, Integer, Table, TableClause, bindparam, func, select

from cidx.store.core_sql import Statement, make_table, qualify_table, suppress_index
from cidx.store.schema import get_table
from cidx.store.schema.catalog import objects, problems
from cidx.store.schema.code import form_ranges
from cidx.store.schema.samples import PROFILE_TABLES

_SOURCE_ID = bindparam("source_id", type_=Integer)
_DESTINATION_ID = bindparam("destination_id", type_=Integer)
_FORMS = get_table("_forms")
_LAST_IDS = Statement(make_table("sqlite_sequence", ["name", "seq"], "main").select())
_ADD_FORM_RANGE = Statement(
    form_ranges.insert().from_select(
        ["object_id", "first_form_id", "last_form_id"],
        select(_DESTINATION_ID, bindparam("first_form_id"), func.max(_FORMS.c.id)),
    )
)


def copy_rows(
    connection: sqlite3.Connection,
    schema: str,
    source_id: int,
    destination_id: int,
    tables: Iterable[Table],
    problem_kinds: tuple[str, ...] | None = None,
) -> None:
    """Copy the rows of the object `source_id` in `schema` to the object `destination_id` in `main`.

    `tables` may refer only to each other. With `problem_kinds`, only the problems of those kinds are copied.
    All of a table's ids move by one amount, so the distances between ids that JSON columns hold stay true.
    """
    tables = [table for table in tables if table not in PROFILE_TABLES]
    last_ids = dict(_LAST_IDS.execute(connection))
    ids = {"source_id": source_id, "destination_id": destination_id}
    shifts = {}
    for table in tables:
        if "id" in table.columns:
            (first_id,) = _make_minimum_query(schema, table, "id").execute(connection, **ids).fetchone()
            shifts[table.name] = last_ids.get(table.name, 0) + 1 - (first_id or 0)
    if form_ranges in tables:
        tables.remove(form_ranges)
        shifts[_FORMS.name] = _copy_forms(connection, schema, ids, last_ids.get(_FORMS.name, 0) + 1)
    parameters = [ids | shifts]
    for table in tables:
        _make_copy_statement(schema, table, problem_kinds).execute_many(connection, parameters)


def _copy_forms(connection: sqlite3.Connection, schema: str, ids: dict[str, int], next_id: int) -> int:
    """Copy the forms that the object uses, of those in its pool. Return the amount by which their ids move."""
    (first_id,) = (
        _make_minimum_query(schema, form_ranges, "first_form_id").execute(connection, **ids).fetchone()
    )
    if first_id is None:
        return 0
    shift: int = next_id - first_id
    _make_copy_statement(schema, _FORMS, None).execute(connection, **ids, **{_FORMS.name: shift})
    _ADD_FORM_RANGE.execute(connection, **ids, first_form_id=next_id)
    return shift


@cache
def _make_minimum_query(schema: str, table: Table, column_name: str) -> Statement:
    columns = qualify_table(table, schema).c
    return Statement(
        select(func.min(suppress_index(columns[column_name]))).where(columns.object_id == _SOURCE_ID)
    )


@cache
def _make_copy_statement(schema: str, table: Table, problem_kinds: tuple[str, ...] | None) -> Statement:
    """Return the statement that copies an object's rows of `table` from `schema` to `main`.

    Its parameters are the two object ids, and each table's id shift under the name of that table.
    """
    source = qualify_table(table, schema)
    rows = select(*(_translate_id(source, column) for column in table.columns))
    if table is _FORMS:
        instructions = qualify_table(get_table("_instructions"), schema).c
        rows = rows.where(
            source.c.id.in_(select(instructions.form_id).where(instructions.object_id == _SOURCE_ID))
        )
    else:
        rows = rows.where(source.c.object_id == _SOURCE_ID)
    if table is problems and problem_kinds is not None:
        rows = rows.where(source.c.kind.in_(problem_kinds))
    insert = qualify_table(table, "main").insert().prefix_with("OR FAIL")
    return Statement(insert.from_select(table.columns.keys(), rows))


def _translate_id(source: TableClause, column: Column[Any]) -> ColumnElement[Any]:
    """Return the value that `column` of `source` has in the copy, which differs if it is an id."""
    own_table = column.table if column.name == "id" else None
    id_table = next((key.column.table for key in column.foreign_keys), own_table)
    if id_table is objects:
        return _DESTINATION_ID
    value = source.c[column.name]
    return value if id_table is None else value + bindparam(id_table.name)


def has_same_rows(
    connection: sqlite3.Connection, source_id: int, destination_id: int, tables: Iterable[Table]
) -> bool:
    """Return whether an object of the attached index `source` has the same rows as one of `main`, ids aside."""
    return all(
        _make_values_query("main", table).execute(connection, id=destination_id).fetchall()
        == _make_values_query("source", table).execute(connection, id=source_id).fetchall()
        for table in tables
    )


@cache
def _make_values_query(schema: str, table: Table) -> Statement:
    columns = qualify_table(table, schema).c
    values = [
        columns[column.name] for column in table.columns if column.name != "id" and not column.foreign_keys
    ]
    return Statement(select(*values).where(columns.object_id == bindparam("id")).order_by(*values))
