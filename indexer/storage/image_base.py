"""Moving the rows of a PDB to the image base of its PE file. A PDB alone is indexed at an inferred base."""

import sqlite3

from cidx.core.enums import CELL_BYTES
from cidx.indexer.storage.layers import LAYERS
from cidx.indexer.storage.removal import list_layer_tables

_IMAGE_BASE = """
SELECT min(r.address) FROM objects o CROSS JOIN _regions r ON r.object_id = o.id WHERE o.id = ? AND o.format = 'pe'
"""


def read_image_base(connection: sqlite3.Connection, object_id: int) -> int:
    """Return the image base of a PE file or a PDB, and 0 for any other object."""
    return connection.execute(_IMAGE_BASE, [object_id]).fetchone()[0] or 0


def move_to_image_base(connection: sqlite3.Connection, object_id: int, image_base: int) -> None:
    """Move all rows of the debug-only object `object_id` to `image_base`."""
    distance = image_base - read_image_base(connection, object_id)
    shift_addresses(connection, object_id, distance, *(layer.name for layer in LAYERS), "imported")


def shift_addresses(connection: sqlite3.Connection, object_id: int, distance: int, *layers: str) -> None:
    """Add `distance`, a multiple of CELL_BYTES, to the addresses in `layers`, which must hold no instructions."""
    for table in list_layer_tables(*layers) if distance else ():
        distances = {
            column.name: distance // CELL_BYTES if column.name == "cell" else distance
            for column in table.columns
            if (column.info.get("address") and column.name != "file_offset") or column.name == "cell"
        }
        # By way of the complement, so that no row gets a key that another still has.
        for expression in ("~{name}", "~{name} + {distance}") if distances else ():
            assignments = ", ".join(
                f"{name} = {expression.format(name=name, distance=value)}"
                for name, value in distances.items()
            )
            connection.execute(f"UPDATE {table.name} SET {assignments} WHERE object_id = ?", [object_id])
