"""Finding the copies of a Mach-O image. A slice belongs to its universal binary, so each copy is an object."""

import sqlite3

_COPIES = """
SELECT o.id, other.id FROM objects o CROSS JOIN objects other ON other.build_id = o.build_id AND other.id != o.id
CROSS JOIN _provenance v ON v.object_id = o.id CROSS JOIN _provenance w ON w.object_id = other.id
WHERE (o.id = :id OR o.parent_id = :id) AND o.format = 'macho' AND o.kind != 'universal' AND other.arch = o.arch
  AND coalesce(v.code_digest = w.code_digest, 1)
"""


def list_slice_copies(connection: sqlite3.Connection, object_id: int) -> list[tuple[int, int]]:
    """Pair the id of the object `object_id`, or of each of its slices, with that of each other copy of its image."""
    return connection.execute(_COPIES, {"id": object_id}).fetchall()
