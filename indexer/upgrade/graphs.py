"""Format 2 corrections to functions, calls and loops."""

import sqlite3
from typing import Any

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_int_column
from cidx.core.enums import BACK_EDGE
from cidx.indexer.analysis.cfg.blocks import TARGET_SHIFT, Blocks
from cidx.indexer.analysis.cfg.tables import build_block_tables
from cidx.indexer.storage.loop_positions import update_loop_call_sites
from cidx.indexer.upgrade.graph_rows import RowReplacer
from cidx.indexer.upgrade.reanalysis import rebuild_affected_objects
from cidx.store.object_kinds import format_is_graph

_STUBS = f"""
SELECT f.id FROM functions f CROSS JOIN objects o ON o.id = f.object_id
WHERE f.name GLOB '*@plt' AND NOT {format_is_graph("o")}
"""
_NAME_STUB_CALLEES = f"""
UPDATE _calls SET external = (SELECT nullif(substr(name, 1, length(name) - 4), '') FROM functions WHERE id = callee_id)
WHERE callee_id IN ({_STUBS})
"""
_MARK_STUB_JUMPS = f"UPDATE _calls SET in_stub = 1 WHERE caller_id IN ({_STUBS})"
_IRREDUCIBLE_FUNCTIONS = """
SELECT DISTINCT f.object_id, f.id, f.address, l.latch IS NULL
FROM _loops l CROSS JOIN functions f ON f.id = l.function_id WHERE l.irreducible
"""
_BINARIES_WITH_LOOPS = f"""
SELECT DISTINCT iif({format_is_graph("o")}, coalesce(parent_id, id), id) FROM objects o
WHERE EXISTS (SELECT 1 FROM _loops WHERE object_id = o.id)
"""


def migrate_graphs(connection: sqlite3.Connection) -> None:
    for function in connection.execute(_IRREDUCIBLE_FUNCTIONS).fetchall():
        _rebuild_loops(connection, *function)
    rebuild_affected_objects(connection)
    connection.execute(_NAME_STUB_CALLEES)
    connection.execute(_MARK_STUB_JUMPS)
    for (object_id,) in connection.execute(_BINARIES_WITH_LOOPS).fetchall():
        update_loop_call_sites(connection, object_id)


def _rebuild_loops(
    connection: sqlite3.Connection, object_id: int, function_id: int, entry: int, is_numbered: bool
) -> None:
    """Find a function's loops again from its stored blocks and edges. Format 1 used Havlak's definition."""
    block_addresses = (
        "SELECT b.address FROM function_ranges r CROSS JOIN _blocks b ON b.object_id = r.object_id"
        f" AND b.address >= r.start_address AND b.address < r.end_address WHERE r.function_id = {function_id}"
    )
    loop_ids = [
        str(row[0])
        for row in connection.execute("SELECT id FROM _loops WHERE function_id = ?", [function_id])
    ]
    conditions = {
        "_loops": f"function_id = {function_id}",
        "_blocks": f"object_id = {object_id} AND address IN ({block_addresses})",
        "_more_edges": f"object_id = {object_id} AND source IN ({block_addresses})",
        "loop_entries": f"object_id = {object_id} AND loop_id IN ({', '.join(loop_ids)})",
    }
    blocks = Blocks(0)
    for address, size, ending, target in connection.execute(
        f"SELECT address, size, ending, target FROM _blocks WHERE {conditions['_blocks']} ORDER BY address"
    ):
        ending &= ~(BACK_EDGE | BACK_EDGE << TARGET_SHIFT)
        blocks.add(address, size, 0, ending, NO_VALUE if target is None else target)
    for edge in connection.execute(
        f"SELECT source, target, kind & ~{BACK_EDGE} FROM _more_edges"
        f" WHERE {conditions['_more_edges']} ORDER BY 1, 2, 3"
    ):
        blocks.add_edge(*edge)
    tables: dict[str, dict[str, Any]] = build_block_tables(blocks, make_int_column([entry]))
    if is_numbered:
        del tables["_loops"]["latch"]
    replacer = RowReplacer(connection, object_id, conditions)
    replacer.ids["functions"] = [function_id]
    replacer.replace_graphs(tables)
