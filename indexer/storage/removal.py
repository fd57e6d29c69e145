"""Deleting objects, or layers of their rows, from an index."""

import sqlite3
from typing import TYPE_CHECKING

from cidx.indexer.storage.catalog import list_subtree_ids
from cidx.indexer.storage.layers import CODE, LAYERS
from cidx.store.object_kinds import format_is_packaged

if TYPE_CHECKING:
    from sqlalchemy import Table

# The layers that a build writes, and the two groups of tables that no update replaces.
ALL_LAYER_NAMES = (*(layer.name for layer in LAYERS), "imported", "catalog")

_DETACH_PACKAGED_FILES = (
    f"UPDATE objects SET parent_id = NULL WHERE parent_id = ? AND {format_is_packaged('objects')}"
)
_RELEASE_FORMS = """
INSERT INTO _released_forms (first_form_id, last_form_id)
SELECT first_form_id, last_form_id FROM form_ranges WHERE object_id = ?
"""


def list_layer_tables(*layers: str) -> "list[Table]":
    from cidx.store.schema import tables  # imports SQLAlchemy, which a build that only adds must avoid

    return [
        table
        for table in tables.tables.values()
        if table.info["layer"] in layers and "object_id" in table.columns
    ]


def delete_rows(connection: sqlite3.Connection, object_id: int, *layers: str) -> None:
    """Delete the object's rows in `layers`. `FormPool.drop_unused` must follow before the commit."""
    if CODE.name in layers:
        connection.execute(_RELEASE_FORMS, [object_id])
    for table in list_layer_tables(*layers):
        connection.execute(f"DELETE FROM {table.name} WHERE object_id = ?", [object_id])


def delete_object(connection: sqlite3.Connection, object_id: int) -> None:
    """Delete an object and its members. The files of a package only lose their parent."""
    connection.execute(_DETACH_PACKAGED_FILES, [object_id])
    for member_id in list_subtree_ids(connection, object_id):
        delete_rows(connection, member_id, *ALL_LAYER_NAMES)
        connection.execute("DELETE FROM objects WHERE id = ?", [member_id])
