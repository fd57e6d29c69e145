"""Bulk row fetching. Integer rows are fetched as one string, at half the cost of tuples."""

import sqlite3
from typing import Any

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE


def fetch_rows(connections: list[sqlite3.Connection], query: str, parameters: Any) -> list[Any]:
    """Run `query` on each of `connections`, and return the concatenated rows."""
    rows = connections[0].execute(query, parameters).fetchall()
    for connection in connections[1:]:
        rows += connection.execute(query, parameters).fetchall()
    return rows


def fetch_integers(connections: list[sqlite3.Connection], query: str, parameters: Any) -> vec[i64]:
    """Return the values of a `group_concat(json_array(...))` query in row-major order. NULL becomes NO_VALUE."""
    text = ",".join([row[0] for row in fetch_rows(connections, query, parameters) if row[0]]).encode()
    values = vec[i64](capacity=len(text) // 4)
    value: i64 = 0
    sign: i64 = 1
    previous: i64 = ord("]")
    for offset in range(i64(len(text))):
        byte: i64 = text[offset]
        if ord("0") <= byte <= ord("9"):
            value = 10 * value + sign * (byte - ord("0"))
        elif byte == ord("-"):
            sign = -1
        elif (byte == ord(",") or byte == ord("]")) and previous != ord("]"):
            values = append(values, NO_VALUE if previous == ord("l") else value)
            value = 0
            sign = 1
        previous = byte
    return values


def to_optional(value: i64) -> int | None:
    return None if value == NO_VALUE else value


def format_id_query(columns: str, table: str) -> str:
    """Return a query for `fetch_rows_by_id` that selects `columns` from `table`, which is aliased as `r`."""
    return f"SELECT {columns} FROM json_each(?) j CROSS JOIN {table} r ON r.id = j.value"


def fetch_rows_by_id(connections: list[sqlite3.Connection], query: str, ids: set[Any]) -> list[Any]:
    return fetch_rows(connections, query, [str(sorted(ids))]) if ids else []
