"""Saving profiles in an index."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from sqlalchemy import bindparam, select

from cidx.core.errors import BadRequest
from cidx.indexer.storage.history.policy import open_object_transaction
from cidx.store.core_sql import Statement, insert_rows, make_table
from cidx.store.schema.catalog import objects
from cidx.store.schema.samples import PROFILE_TABLES

_OBJECT_IDS = Statement(select(objects.c.id))
_DELETE_PROFILE = {
    table.name: Statement(table.delete().where(table.c.profile == bindparam("name")))
    for table in PROFILE_TABLES
}


def replace_profile(db: str, name: str, rows: Iterable[tuple[str, dict[str, Any]]]) -> None:
    """Replace the profile saved as `name` with `rows`, which are (table name, row) pairs."""
    rows_by_table: dict[str, list[dict[str, Any]]] = {table.name: [] for table in PROFILE_TABLES}
    for table, row in rows:
        rows_by_table[table].append(row)
    referenced_ids = {
        row["object_id"]
        for table_rows in rows_by_table.values()
        for row in table_rows
        if row.get("object_id")
    }
    with open_object_transaction(db, sorted(referenced_ids)) as connection:
        if referenced_ids.difference(_OBJECT_IDS.fetch_values(connection)):
            raise BadRequest(
                f"{db}: an object of this profile is no longer in the index; read the profile again"
            )
        for table, table_rows in rows_by_table.items():
            _DELETE_PROFILE[table].execute(connection, name=name)
            if table_rows:
                columns = list(table_rows[0])
                insert_rows(connection, make_table(table, columns), map(itemgetter(*columns), table_rows))
