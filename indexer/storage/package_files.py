"""Maintaining the paths of the files in a package.

Such a file is an outermost object in all but `parent_id`: it is matched, replaced and archived by itself, so that
it can pair with a file outside its package. It belongs to every package under whose path it has a path.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable

from cidx.core.package_paths import PACKAGE_MARK
from cidx.indexer.storage import catalog
from cidx.store.connection import escape_non_utf8

_CURRENT_PATHS_UNDER = """
SELECT DISTINCT object_id, path FROM object_paths WHERE path > ?1 || '/' AND path < ?1 || '0' AND is_current
"""
_STRIP_PREFIX = (
    "UPDATE objects SET path = replace(path, :prefix, ''), debug_path = replace(debug_path, :prefix, '')"
    " WHERE id = :id",
    "UPDATE _provenance SET awaited = replace(awaited, :json_prefix, '') WHERE object_id = :id",
    "UPDATE problems SET message = replace(message, :prefix, '') WHERE object_id = :id",
    "DELETE FROM problems WHERE object_id = :id"
    " AND id NOT IN (SELECT min(id) FROM problems WHERE object_id = :id GROUP BY kind, message)",
)


def list_current_paths(connection: sqlite3.Connection, package_path: str) -> dict[str, int]:
    """Return the object at each current path under `package_path`."""
    rows = connection.execute(_CURRENT_PATHS_UNDER, [escape_non_utf8(package_path + PACKAGE_MARK)])
    return {path: object_id for object_id, path in rows}


def retire_packaged_paths(
    connection: sqlite3.Connection, package_paths: Iterable[str], kept_paths: Collection[str]
) -> None:
    """Retire the paths under `package_paths` that are not in `kept_paths`: those files have left the package."""
    stored_paths = set(map(escape_non_utf8, kept_paths))
    for package_path in package_paths:
        for path, object_id in list_current_paths(connection, package_path).items():
            if path not in stored_paths:
                catalog.retire_path(connection, path)
                catalog.update_object_state(connection, object_id)


def strip_scratch_directory(connection: sqlite3.Connection, object_id: int, directory: str) -> None:
    """Turn the paths under `directory` that an object and its members mention into paths in packages."""
    values = {"prefix": escape_non_utf8(directory), "json_prefix": json.dumps(directory)[1:-1]}
    rows = [values | {"id": member_id} for member_id in catalog.list_subtree_ids(connection, object_id)]
    for statement in _STRIP_PREFIX:
        connection.executemany(statement, rows)
