"""Analysing stored code again, in the objects whose functions format 2 names or divides differently.

These objects have mold's PLT stubs, or parts made by -fbasic-block-sections. Both change which calls return, and so
the edges of other functions too.
"""

import sqlite3
from collections import defaultdict

from cidx.core.errors import DecoderUnavailable
from cidx.core.packed_rows import format_has_several_rows, parse_number_rows
from cidx.indexer.analysis.function_boundaries import get_part_owner_name
from cidx.indexer.model.objects import Batch, Extent, Options
from cidx.indexer.pipeline.driver import Job, run_job
from cidx.indexer.storage.stored_object import StoredObject
from cidx.indexer.upgrade.graph_rows import RowReplacer
from cidx.isa.model import DecoderChoice, Machine
from cidx.store.object_kinds import format_is_graph

_AFFECTED_OBJECTS = f"""
SELECT id, path, isa, big_endian, cpu, decoder FROM objects o WHERE NOT {format_is_graph("o")} AND id IN (
  SELECT s.object_id FROM symbols s CROSS JOIN functions f ON f.object_id = s.object_id AND f.address = s.address
  WHERE s.name GLOB '*$plt' OR s.name GLOB '*$pltgot' OR s.name GLOB '*.__part.[0-9]*' OR s.name GLOB '*.eh')
"""
_FUNCTION_SYMBOLS = """
SELECT f.address, s.name FROM functions f CROSS JOIN symbols s ON s.object_id = f.object_id AND s.address = f.address
WHERE f.object_id = ?
"""
_JUMPS = """
SELECT a.address, b.address FROM _calls c
CROSS JOIN functions a ON a.id = c.caller_id CROSS JOIN functions b ON b.id = c.callee_id
WHERE c.object_id = ? AND c.tail
"""
_SPLIT_SCOPES = (
    "SELECT address, ranges FROM _scopes WHERE object_id = ? AND parent_id IS NULL"
    f" AND {format_has_several_rows('ranges')}"
)


class _Format1Object(StoredObject):
    def __init__(self, connection: sqlite3.Connection, object_id: int, machine: Machine | None) -> None:
        super().__init__(connection, object_id, machine, with_image=True)
        self._part_extents = _find_part_extents(connection, object_id)

    def read_extents(self) -> list[Extent]:
        return self._part_extents + super().read_extents()


def _find_part_extents(connection: sqlite3.Connection, object_id: int) -> list[Extent]:
    """Return extents that tie each part to its function's entry, where scopes or jumps link the two.

    Static functions can share a name, and an index does not store which source file each symbol is from.
    """
    base_names: defaultdict[int, set[str]] = defaultdict(
        set
    )  # by address: its symbols, without a part's suffix
    parts = set()
    for address, name in connection.execute(_FUNCTION_SYMBOLS, [object_id]):
        if owner_name := get_part_owner_name(name):
            parts.add(address)
        base_names[address].add(owner_name or name)
    links = connection.execute(_JUMPS, [object_id]).fetchall()
    for base_address, ranges in connection.execute(_SPLIT_SCOPES, [object_id]):
        starts = [base_address + offset for offset, _ in parse_number_rows(ranges)]
        links += [(starts[0], start) for start in starts[1:]]
    neighbours = defaultdict(list)
    for first, second in links:
        if base_names[first] & base_names[second]:
            neighbours[first].append(second)
            neighbours[second].append(first)
    extents = []
    for entry in sorted(neighbours.keys() - parts):
        addresses = [entry]
        for address in addresses:  # grows during the search
            reached = parts.intersection(neighbours[address])
            parts -= reached
            addresses += reached
        extents.append(Extent("", [(address, address) for address in addresses]))
    return extents


def rebuild_affected_objects(connection: sqlite3.Connection) -> None:
    for object_id, path, isa, big_endian, cpu, decoder in connection.execute(_AFFECTED_OBJECTS).fetchall():
        machine = Machine(isa, bool(big_endian), cpu or "") if decoder else None
        choice = DecoderChoice("llvm" if (decoder or "").startswith("llvm") else "capstone")
        stored = _Format1Object(connection, object_id, machine)
        run = run_job(Job([], None, False, None, Options(decoder=choice), stored))
        tables = {batch.table: batch.columns for batch in run.batches if isinstance(batch, Batch)}
        result = run.get_result()
        if decoder and not result.decoder:
            reasons = "; ".join(problem.message for problem in result.problems)
            raise DecoderUnavailable(f"{path}: the upgrade must decode its code again: {reasons}")
        replacer = RowReplacer(connection, object_id, {})
        replacer.replace_numbered_rows("symbols", tables["symbols"], ["address", "name", "version"])
        replacer.replace_numbered_rows("functions", tables["functions"], ["address"])
        for table in ("_symbol_ranges", "function_ranges"):
            replacer.replace_rows(table, tables[table])
        if decoder:
            replacer.replace_graphs(tables)
            replacer.replace_rows("_calls", tables["_calls"])
