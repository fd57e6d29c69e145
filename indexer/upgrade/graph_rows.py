"""Replacing stored rows with the results of a new analysis, so that the rows that remain keep their ids."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from cidx.core.addresses import NO_VALUE

Columns = Mapping[str, Any]  # the analysis's values, by column name

_KEYS = {
    "_symbol_ranges": ["address"],
    "function_ranges": ["start_address"],
    "_blocks": ["address"],
    "_more_edges": ["source", "target", "kind"],
    "loop_entries": ["loop_id", "address"],
    "_calls": ["address"],
}
_REFERENCED_TABLES = {
    "symbol_id": "symbols",
    **dict.fromkeys(["function_id", "caller_id", "callee_id"], "functions"),
    **dict.fromkeys(["loop_id", "parent_id"], "_loops"),
}


class RowReplacer:
    """Replaces rows of one object. `conditions` has, by table, an SQL filter for the rows that are replaced."""

    def __init__(self, connection: sqlite3.Connection, object_id: int, conditions: Mapping[str, str]) -> None:
        self._connection = connection
        self._object_id = object_id
        self._conditions = conditions
        self.ids: dict[str, list[int]] = {}  # by table, the id for each of the analysis's row numbers

    def replace_numbered_rows(self, table: str, columns: Columns, key_columns: list[str]) -> None:
        """Replace the rows of `table`. A new row reuses the id of the stored row with equal `key_columns`."""
        old_ids = {row[1:]: row[0] for row in self._read_rows(table, ["id", *key_columns])}
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
        [last_id] = self._connection.execute(query, [table]).fetchone()
        keys = list(zip(*(self._convert_column(name, columns[name]) for name in key_columns), strict=True))
        ids = self.ids[table] = []
        for key, parent in zip(keys, columns.get("parent_id", [NO_VALUE] * len(keys)), strict=True):
            row_id = old_ids.pop(key, None)
            if row_id is None or (parent != NO_VALUE and row_id < ids[parent]):  # a loop follows its parent
                row_id = last_id = last_id + 1
            ids.append(row_id)
        self.replace_rows(table, {"id": ids, **columns})

    def replace_rows(self, table: str, columns: Columns) -> None:
        """Write only the differences. The tables that `columns` refer to must have been replaced."""
        key = _KEYS.get(table, ["id"])
        names = [*key, *(name for name in columns if name not in key)]
        rows = list(zip(*(self._convert_column(name, columns[name]) for name in names), strict=True))
        old_rows = {row[: len(key)]: row for row in self._read_rows(table, names)}
        placeholders = {name: f"?{number}" for number, name in enumerate(names, 1)}
        row_condition = " AND ".join(
            [f"object_id = {self._object_id}", *(f"{name} = {placeholders[name]}" for name in key)]
        )
        assignments = ", ".join(f"{name} = {placeholders[name]}" for name in names)
        for row in rows:
            old_row = old_rows.pop(row[: len(key)], None)
            if old_row is None:
                values = f"{self._object_id}, {', '.join(placeholders.values())}"
                self._connection.execute(
                    f"INSERT INTO {table} (object_id, {', '.join(names)}) VALUES ({values})", row
                )
            elif old_row != row:
                self._connection.execute(f"UPDATE {table} SET {assignments} WHERE {row_condition}", row)
        self._connection.executemany(f"DELETE FROM {table} WHERE {row_condition}", old_rows)

    def replace_graphs(self, tables: Mapping[str, Columns]) -> None:
        self.replace_numbered_rows("_loops", tables["_loops"], ["header"])
        for table in ("_blocks", "_more_edges", "loop_entries"):
            self.replace_rows(table, tables[table])

    def _read_rows(self, table: str, names: list[str]) -> list[Any]:
        condition = self._conditions.get(table, f"object_id = {self._object_id}")
        return self._connection.execute(
            f"SELECT {', '.join(names)} FROM {table} WHERE {condition}"
        ).fetchall()

    def _convert_column(self, name: str, column: Any) -> list[Any]:
        """Return the values as they are stored: None for null, and ids for row numbers."""
        values: list[Any] = [None if value in (NO_VALUE, "") else value for value in column]
        if name not in _REFERENCED_TABLES:
            return values
        return [None if value is None else self.ids[_REFERENCED_TABLES[name]][value] for value in values]
