"""The mapping from paths to objects. This module has no slow imports, so that a no-op build is fast."""

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from cidx.core.enums import GRAPH_KIND
from cidx.core.errors import BadInput
from cidx.core.file_stamps import format_stat_signature, has_new_file
from cidx.core.package_paths import PACKAGE_KIND, list_enclosing_paths
from cidx.indexer.formats.debug_paths import (
    list_build_id_paths,
    list_debug_link_paths,
    list_dsym_paths,
    list_pdb_paths,
)
from cidx.store.connection import escape_non_utf8
from cidx.store.object_kinds import format_is_graph, format_is_in_package, format_is_packaged

_IS_GRAPH = format_is_graph("objects")
_IMPORTED_GRAPHS = f"SELECT id FROM objects WHERE {_IS_GRAPH} AND name = ? AND path = ? AND parent_id IS ?"
_UNCHANGED_OBJECT = """
SELECT p.object_id, o.decoder, v.complete, v.debug_grade,
  EXISTS (SELECT 1 FROM problems WHERE object_id = o.id AND kind = 'missing')
FROM object_paths p CROSS JOIN objects o ON o.id = p.object_id CROSS JOIN _provenance v ON v.object_id = o.id
WHERE p.path = :path AND p.is_current AND p.stamp = :stamp AND (:label IS NULL OR p.label = :label)
"""
_DEBUG_SOURCES = """
SELECT o.build_id, o.format, v.debug_grade, v.debug_link, v.awaited
FROM objects o CROSS JOIN _provenance v ON v.object_id = o.id WHERE o.id = ?
"""
_SLICE_SIGNATURES = """
SELECT s.key, s.value FROM objects o CROSS JOIN _provenance v ON v.object_id = o.id CROSS JOIN json_each(v.awaited) s
WHERE o.parent_id = ?
"""
_RECORD_FORMER_PATH = """
INSERT INTO _former_paths (root_id, path, name, sha256, replaced_at)
SELECT DISTINCT object_id, path, name, sha256, :now FROM object_paths
WHERE path = :path AND is_current AND object_id != :id
"""
_SUBTREE_IDS = f"""
WITH RECURSIVE subtree(id) AS (
  SELECT ? UNION ALL SELECT o.id FROM subtree s JOIN objects o ON o.parent_id = s.id
  WHERE NOT {format_is_packaged("o")})
SELECT id FROM subtree
"""
_PACKAGED_FILES = f"""
SELECT f.object_id, f.path, f.is_current AND p.is_current, p.path, p.label
FROM objects o CROSS JOIN object_paths p ON p.object_id = o.id
CROSS JOIN object_paths f ON {format_is_in_package("f", "p")}
WHERE o.id = ? AND o.kind = '{PACKAGE_KIND}'
"""
_POSSIBLY_PACKAGED = f"""
SELECT id, path FROM objects o WHERE id = ?1 AND member IS NULL AND (parent_id IS NOT NULL OR instr(path, '!/'))
  AND NOT {format_is_graph("o")}
UNION ALL SELECT id, path FROM objects o WHERE parent_id = ?1 AND {format_is_packaged("o")}
"""
_UPDATE_PACKAGE_ID = f"""
UPDATE objects SET parent_id = (
  SELECT p.object_id FROM json_each(:package_paths) j CROSS JOIN object_paths p ON p.path = j.value
  CROSS JOIN objects package ON package.id = p.object_id CROSS JOIN object_paths f ON f.path = :path
  WHERE package.kind = '{PACKAGE_KIND}' AND +f.object_id = :id AND {format_is_in_package("f", "p")}
  ORDER BY f.is_current AND p.is_current DESC, p.object_id DESC LIMIT 1)
WHERE id = :id
"""
_HAS_LINES_ONLY_OBJECT = f"""
WITH RECURSIVE contents(id) AS (
  SELECT ?1 UNION SELECT f.object_id FROM object_paths p CROSS JOIN object_paths f ON {format_is_in_package("f", "p")}
  WHERE p.object_id = ?1
  UNION SELECT o.id FROM contents c JOIN objects o ON o.parent_id = c.id)
SELECT 1 FROM contents CROSS JOIN objects USING (id) WHERE lines_only
"""
_LABEL_CONFLICT = "SELECT 1 FROM object_paths WHERE path = ? AND label = ? AND object_id != ?"
_IS_NAMED = (
    "SELECT 1 FROM object_paths WHERE path = :path AND is_current AND (:label IS NULL OR label = :label)"
)
_ADD_NAME = """
INSERT INTO object_paths (object_id, path, name, label, is_current, size, sha256, stamp)
VALUES (:id, :path, :name, :label, 1, :size, :sha256, :stamp)
"""
_FULL_DEBUG_GRADE = 2


class FileState(NamedTuple):
    """The size, hash and stat signature of a file when it was read."""

    size: int | None
    sha256: str | None
    stamp: str | None


class PackagedFile(NamedTuple):
    """One path of a file in a package, and the package's path that it is under."""

    object_id: int
    path: str
    is_current: bool
    package_path: str
    package_label: str | None


def insert_object(connection: sqlite3.Connection, values: dict[str, object]) -> int:
    """Insert a row of `objects`, by default a current one with no code or lines, and return its id."""
    values = {"state": "current", "has_code": 0, "has_lines": 0, "indexed_at": format_time(), **values}
    statement = f"INSERT INTO objects ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return connection.execute(statement, [*values.values()]).lastrowid or 0


def is_graph_kind(kind: str) -> bool:
    """Whether an object of `kind` is an imported graph, which has no file, provenance or build identity."""
    return kind == GRAPH_KIND


def find_imported_graphs(
    connection: sqlite3.Connection, name: str, path: str, parent_id: int | None
) -> list[int]:
    """Return the ids of the graphs that were imported from `path`, as `name`, for the object `parent_id`."""
    return [graph_id for (graph_id,) in connection.execute(_IMPORTED_GRAPHS, [name, path, parent_id])]


def list_subtree_ids(connection: sqlite3.Connection, object_id: int) -> list[int]:
    """Return `object_id` and the ids of all its descendants, parents first."""
    return [member_id for (member_id,) in connection.execute(_SUBTREE_IDS, [object_id])]


def list_packaged_files(connection: sqlite3.Connection, object_id: int) -> list[PackagedFile]:
    """Return the files in the object `object_id`; none unless it is a package."""
    return list(map(PackagedFile._make, connection.execute(_PACKAGED_FILES, [object_id])))


def find_unchanged_object(
    connection: sqlite3.Connection,
    paths: Sequence[str],
    status: os.stat_result,
    label: str | None,
    has_debug_search: bool,
    decoder: str | None,
    lines_only: bool,
) -> int | None:
    """Return the id of the object at `paths` if `status` matches its stat signature and nothing could enrich it.

    `has_debug_search` means that the build has debug directories or servers, which only a probe can search.
    """
    rows = {
        connection.execute(
            _UNCHANGED_OBJECT,
            {"path": escape_non_utf8(path), "stamp": format_stat_signature(status), "label": label},
        ).fetchone()
        for path in paths
    }
    if len(rows) != 1 or (row := rows.pop()) is None:
        return None
    object_id, stored_decoder, complete, debug_grade, has_missing_files = row
    if (
        not complete
        or (has_debug_search and (has_missing_files or debug_grade < _FULL_DEBUG_GRADE))
        or (decoder and not (stored_decoder or "").startswith(decoder))
        or (not lines_only and connection.execute(_HAS_LINES_ONLY_OBJECT, [object_id]).fetchone())
    ):
        return None
    files = {object_id: paths[0]} | {
        file.object_id: file.path for file in list_packaged_files(connection, object_id)
    }
    return (
        None if any(has_new_debug_file(connection, *file, ()) for file in files.items()) else int(object_id)
    )


def has_new_debug_file(
    connection: sqlite3.Connection, object_id: int, path: str, debug_dirs: Sequence[str]
) -> bool:
    """Whether a debug file, .dwo or dwz file for the object's file at `path` may have appeared or changed."""
    build_id, file_format, debug_grade, debug_link, signatures_json = connection.execute(
        _DEBUG_SOURCES, [object_id]
    ).fetchone()
    stat_signatures = json.loads(signatures_json)
    if debug_grade < _FULL_DEBUG_GRADE:
        search_paths = list_build_id_paths(build_id, debug_dirs) + list_debug_link_paths(
            path, debug_link, debug_dirs
        )
        if file_format == "macho":
            search_paths = list_dsym_paths(path)
            stat_signatures |= dict(connection.execute(_SLICE_SIGNATURES, [object_id]))
        elif file_format == "pe":
            search_paths += list_pdb_paths(path, debug_link, build_id, debug_dirs)
        stat_signatures = dict.fromkeys(search_paths) | stat_signatures
    return has_new_file(stat_signatures)


def format_time(seconds: float | None = None) -> str:
    """Format a Unix time, by default the current one, as ISO 8601 in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def assign_paths(
    connection: sqlite3.Connection,
    object_id: int,
    paths: Sequence[str],
    file_state: FileState,
    label: str | None,
) -> set[int]:
    """Assign `paths` to the object `object_id`, and return the ids of the objects that they named before."""
    previous_ids = {
        previous_id
        for path in paths
        for (previous_id,) in connection.execute(
            "SELECT object_id FROM object_paths WHERE path = ? AND is_current AND object_id != ?",
            [escape_non_utf8(path), object_id],
        )
    }
    # A symlink that was indexed earlier resolves to the new content too.
    real_paths = {os.path.realpath(path) for path in paths if previous_ids}
    links = [
        path
        for previous_id in previous_ids
        for (path,) in connection.execute(
            "SELECT path FROM object_paths WHERE object_id = ? AND is_current", [previous_id]
        )
        if os.path.realpath(path) in real_paths
    ]
    stored_paths = dict.fromkeys(map(escape_non_utf8, [*paths, *links]))
    if label and any(
        connection.execute(_LABEL_CONFLICT, [path, label, object_id]).fetchone() for path in stored_paths
    ):
        raise BadInput(
            f'the label "{label}" already pins another build of it; choose a new label, or remove that build'
        )
    for path in stored_paths:
        if previous_ids:
            values = {"id": object_id, "path": path, "now": format_time()}
            connection.execute("DELETE FROM _former_paths WHERE path = :path AND root_id = :id", values)
            connection.execute(_RECORD_FORMER_PATH, values)
        _assign_path(connection, object_id, path, file_state, label)
    set_state(connection, object_id, "current")
    _update_package_ids(connection, object_id)
    return previous_ids


def retire_path(connection: sqlite3.Connection, path: str) -> None:
    """Make the stored `path` a former path of its object. `update_object_state` must follow."""
    connection.execute(_RECORD_FORMER_PATH, {"id": 0, "path": path, "now": format_time()})
    connection.execute("DELETE FROM object_paths WHERE path = ? AND label IS NULL", [path])
    connection.execute("UPDATE object_paths SET is_current = 0 WHERE path = ?", [path])


def _update_package_ids(connection: sqlite3.Connection, object_id: int) -> None:
    """Make the parent of `object_id`, and of each file in it, the package that contains the object's own path."""
    for file_id, path in connection.execute(_POSSIBLY_PACKAGED, [object_id]).fetchall():
        package_paths = json.dumps(list_enclosing_paths(path))
        connection.execute(_UPDATE_PACKAGE_ID, {"id": file_id, "path": path, "package_paths": package_paths})


def _assign_path(
    connection: sqlite3.Connection, object_id: int, path: str, file_state: FileState, label: str | None
) -> None:
    values = {
        "id": object_id,
        "path": path,
        "name": os.path.basename(path),
        "label": label,
        **file_state._asdict(),
    }
    for statement in (
        "DELETE FROM object_paths WHERE path = :path AND label IS NULL AND (object_id != :id OR :label IS NOT NULL)",
        "UPDATE object_paths SET is_current = object_id = :id WHERE path = :path",
        "UPDATE object_paths SET size = :size, sha256 = :sha256, stamp = :stamp WHERE path = :path AND is_current",
    ):
        connection.execute(statement, values)
    # As one INSERT ... SELECT from the same table, SQLite would make a temporary table for each path.
    if not connection.execute(_IS_NAMED, values).fetchone():
        connection.execute(_ADD_NAME, values)


def set_state(connection: sqlite3.Connection, object_id: int, state: str) -> None:
    connection.execute(
        f"UPDATE objects SET state = ? WHERE id IN ({_SUBTREE_IDS}) AND state != ?", [state, object_id, state]
    )


def update_object_state(connection: sqlite3.Connection, object_id: int) -> None:
    """Update an object that has lost a path: use one of its remaining paths, or else mark it superseded."""
    query = "SELECT path FROM object_paths WHERE object_id = ? AND is_current ORDER BY id"
    paths = [path for (path,) in connection.execute(query, [object_id])]
    if not paths:
        set_state(connection, object_id, "superseded")
    elif connection.execute("SELECT path FROM objects WHERE id = ?", [object_id]).fetchone()[0] not in paths:
        _set_primary_path(connection, object_id, paths[0])
    _update_package_ids(connection, object_id)


def _set_primary_path(connection: sqlite3.Connection, object_id: int, path: str) -> None:
    """Make `path` the primary path of the object `object_id` and the path prefix of its members."""
    (old_path,) = connection.execute("SELECT path FROM objects WHERE id = ?", [object_id]).fetchone()
    connection.execute(
        f"UPDATE objects SET path = ? || substr(path, ?) WHERE id IN ({_SUBTREE_IDS}) AND substr(path, 1, ?) = ?"
        f" AND NOT {_IS_GRAPH}",
        [path, len(old_path) + 1, object_id, len(old_path), old_path],
    )
    connection.execute("UPDATE objects SET name = ? WHERE id = ?", [os.path.basename(path), object_id])
