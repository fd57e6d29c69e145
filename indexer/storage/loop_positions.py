"""Position each loop in the innermost scope that contains all of it.

The branch that closes a loop is often inlined from an iterator. `_loop_call_sites` then has the call that leads
to it. This works on written rows, since an object's blocks and scopes can come from different builds.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cidx.store.object_kinds import format_is_graph

_NO_SCOPE = 0  # the parent of every function's scope
# The unary + makes SQLite use the index on parent_id for the second query.
_WITH_IMPORTED_GRAPHS = f"""
SELECT id, iif({format_is_graph("o")}, parent_id, id) FROM objects o WHERE id = :id
UNION ALL SELECT id, parent_id FROM objects o WHERE parent_id = :id AND +{format_is_graph("o")}
"""
_LOOPS = """
SELECT id, parent_id, (
  SELECT (SELECT id FROM _scopes WHERE id = r.scope_id AND parent_id IS NOT NULL AND l.latch < r.address + r.size)
  FROM _lines r WHERE r.object_id = :binary AND r.address <= l.latch ORDER BY r.address DESC LIMIT 1)
FROM _loops l WHERE object_id = :id ORDER BY id
"""
_BLOCKS_OF_LOOPS = """
SELECT b.loop_id, b.address, b.address + b.size FROM function_ranges r
CROSS JOIN _blocks b ON b.object_id = r.object_id AND b.address >= r.start_address AND b.address < r.end_address
WHERE r.function_id IN (SELECT l.function_id FROM json_each(?1) j CROSS JOIN _loops l ON l.id = j.value)
  AND b.loop_id IS NOT NULL AND +b.loop_id IN (SELECT value FROM json_each(?1))
"""
_SCOPES_IN_RANGE = """
SELECT DISTINCT scope_id FROM _lines
WHERE object_id = ?1 AND address < ?3 AND address + size > ?2 AND scope_id IS NOT NULL
  AND address >= coalesce((SELECT max(address) FROM _lines WHERE object_id = ?1 AND address <= ?2), ?2)
"""
_INSERT_CALL_SITE = """
INSERT INTO _loop_call_sites (object_id, loop_id, file, line)
SELECT ?, ?, (SELECT path FROM files WHERE id = call_file_id), call_line FROM _scopes WHERE id = ?
"""


class _Loop(NamedTuple):
    id: int
    parent_id: int | None
    latch_scope_id: int | None  # None unless the latch is in an inlined copy


class _ScopeParents(dict[int, int]):
    """Each scope's parent id, read on first use. A parent's id is lower than its child's."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__({_NO_SCOPE: _NO_SCOPE})
        self._connection = connection

    def __missing__(self, scope_id: int) -> int:
        query = "SELECT parent_id FROM _scopes WHERE id = ? AND parent_id < id"
        row = self._connection.execute(query, [scope_id]).fetchone()
        self[scope_id] = row[0] if row else _NO_SCOPE
        return self[scope_id]

    def is_inlined(self, scope_id: int) -> bool:
        return self[scope_id] != _NO_SCOPE

    def find_common_scope(self, first: int, second: int) -> int:
        while first != second:
            first, second = self[max(first, second)], min(first, second)
        return first


def update_loop_call_sites(connection: sqlite3.Connection, object_id: int) -> None:
    """Rewrite `_loop_call_sites` for an object and for the graphs imported onto it."""
    for graph_id, binary_id in connection.execute(_WITH_IMPORTED_GRAPHS, {"id": object_id}).fetchall():
        connection.execute("DELETE FROM _loop_call_sites WHERE object_id = ?", [graph_id])
        call_sites = _find_call_sites(connection, graph_id, binary_id)
        connection.executemany(_INSERT_CALL_SITE, [(graph_id, *row) for row in sorted(call_sites.items())])


def _read_loop_ranges(connection: sqlite3.Connection, loop_ids: Iterable[int]) -> dict[int, list[list[int]]]:
    """Return, by loop id, the start and end of each run of blocks that are in the loop and in no inner one."""
    ranges: dict[int, list[list[int]]] = defaultdict(list)
    for loop_id, start, end in connection.execute(_BLOCKS_OF_LOOPS, [json.dumps(list(loop_ids))]):
        runs = ranges[loop_id]
        if runs and runs[-1][1] == start:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    return ranges


def _iter_scopes(
    connection: sqlite3.Connection, binary_id: int | None, ranges: list[list[int]]
) -> Iterator[int]:
    """Yield the innermost scopes of `ranges`, each once for a range."""
    for start, end in ranges:
        for (scope_id,) in connection.execute(_SCOPES_IN_RANGE, [binary_id, start, end]):
            yield scope_id


def _find_call_sites(connection: sqlite3.Connection, object_id: int, binary_id: int | None) -> dict[int, int]:
    """Return, by loop id, the outermost inlined copy that contains the loop's latch but not the whole loop."""
    loops: dict[int, _Loop] = {}  # the loops with an inlined latch, and the loops nested in them
    for loop in map(_Loop._make, connection.execute(_LOOPS, {"id": object_id, "binary": binary_id})):
        if loop.latch_scope_id or loop.parent_id in loops:
            loops[loop.id] = loop
    if not loops:
        return {}
    ranges = _read_loop_ranges(connection, loops)
    parents = _ScopeParents(connection)
    common_scopes: dict[int, int] = {}  # by loop id, the scope that contains the ranges read so far
    call_sites = {}

    def merge_scope(loop_id: int, scope_id: int) -> None:
        common_scopes[loop_id] = parents.find_common_scope(common_scopes.get(loop_id, scope_id), scope_id)

    for loop in reversed(loops.values()):  # inner loops first
        if loop.latch_scope_id:
            merge_scope(loop.id, loop.latch_scope_id)
        for inner_scope_id in _iter_scopes(connection, binary_id, ranges[loop.id]):
            merge_scope(loop.id, inner_scope_id)
            if not parents.is_inlined(common_scopes[loop.id]):
                break  # no scope is wider than the function's
        if loop.parent_id and loop.id in common_scopes:
            merge_scope(loop.parent_id, common_scopes[loop.id])
        scope_id = loop.latch_scope_id
        while scope_id and scope_id != common_scopes[loop.id] and parents.is_inlined(scope_id):
            call_sites[loop.id] = scope_id
            scope_id = parents[scope_id]
    return call_sites
