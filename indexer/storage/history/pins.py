"""Pins: data that refers to an object and that no build restores. It keeps an unnamed object in the index."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import bindparam, select, union_all

from cidx.indexer.storage.history.user_references import find_user_references
from cidx.indexer.storage.removal import list_layer_tables
from cidx.store.core_sql import Statement
from cidx.store.schema.catalog import is_imported_graph, objects

_IMPORTED_DATA = Statement(
    union_all(
        *(select(1).where(table.c.object_id == bindparam("id")) for table in list_layer_tables("imported")),
        select(1).where(objects.c.id == bindparam("id"), is_imported_graph),
    )
)


class Pins:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @cached_property
    def _user_references(self) -> dict[int, str]:
        return find_user_references(self._connection)

    def find_reason(self, object_ids: Sequence[int]) -> str | None:
        """Describe the data that pins any of `object_ids`, or return None."""
        for object_id in object_ids:
            if _IMPORTED_DATA.has_rows(self._connection, id=object_id):
                return "holds imported data, which no build can restore"
            if object_id in self._user_references:
                return f"is referred to by the table {self._user_references[object_id]}"
        return None
