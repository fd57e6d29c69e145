"""Merging the saved profiles of the attached index `source`. Each is copied whole, as its call chains span objects."""

import sqlite3
from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Any

from sqlalchemy import Table, bindparam, select, union

from cidx.store.core_sql import Statement, insert_rows, make_table, qualify_table
from cidx.store.schema.samples import PROFILE_TABLES

_SOURCE_NAMES = Statement(
    union(*(select(qualify_table(table, "source").c.profile).distinct() for table in PROFILE_TABLES))
)


def merge_profiles(
    connection: sqlite3.Connection, id_map: Mapping[int | None, int | None]
) -> list[tuple[str, str]]:
    """Copy the saved profiles, and return an (old name, new name) pair for each whose name was in use.

    `id_map` maps source object ids to destination object ids.
    """
    renamed = []
    for name in sorted(_SOURCE_NAMES.fetch_values(connection)):
        source_rows = [_read_rows(connection, "source", table, name) for table in PROFILE_TABLES]
        for row in (row for rows in source_rows for row in rows if "object_id" in row):
            row["object_id"] = id_map.get(row["object_id"])
        for number in count(1):
            new_name = name if number == 1 else f"{name}-{number}"
            destination_rows = [_read_rows(connection, "main", table, new_name) for table in PROFILE_TABLES]
            if not any(destination_rows):
                _insert_profile(connection, new_name, source_rows)
            elif destination_rows != source_rows:
                continue
            renamed += [(name, new_name)] * (number > 1)
            break
    return renamed


def _list_value_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.name not in ("id", "profile")]


@cache
def _make_rows_query(schema: str, table: Table) -> Statement:
    columns = qualify_table(table, schema).c
    selected_columns = (columns[name] for name in _list_value_columns(table))
    return Statement(
        select(*selected_columns).where(columns.profile == bindparam("profile")).order_by(columns.id)
    )


def _read_rows(
    connection: sqlite3.Connection, schema: str, table: Table, profile: str
) -> list[dict[str, Any]]:
    columns = _list_value_columns(table)
    rows = _make_rows_query(schema, table).execute(connection, profile=profile)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _insert_profile(
    connection: sqlite3.Connection, profile: str, rows_by_table: list[list[dict[str, Any]]]
) -> None:
    for table, rows in zip(PROFILE_TABLES, rows_by_table, strict=True):
        destination = make_table(table.name, ["profile", *_list_value_columns(table)], "main")
        insert_rows(connection, destination, ([profile, *row.values()] for row in rows))
