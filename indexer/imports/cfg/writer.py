"""Writing an imported graph as objects of kind `graph`."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from cidx.core.addresses import NO_VALUE, to_signed
from cidx.core.columns import make_filled_column, make_int_column
from cidx.core.demangle import demangle
from cidx.core.enums import EDGE_NAMES, EXIT_NAMES, GRAPH_KIND
from cidx.core.errors import BadInput
from cidx.indexer.analysis.cfg.analyze import analyze_explicit_graph
from cidx.indexer.analysis.cfg.blocks import EXIT_SHIFT
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.imports.cfg.layout import (
    LayoutBlock,
    LayoutFunction,
    fetch_code_ranges,
    group_functions,
    match_function,
)
from cidx.indexer.imports.model import CALL_KINDS, EDGE_KINDS, BlockId, Graph, GraphEdge, ImportedGraph
from cidx.indexer.model.objects import Batch, Region, Symbol
from cidx.indexer.storage.bulk_insert import write_rows
from cidx.indexer.storage.catalog import find_imported_graphs, insert_object
from cidx.indexer.storage.loop_positions import update_loop_call_sites
from cidx.indexer.storage.removal import delete_object
from cidx.store.connection import escape_non_utf8
from cidx.store.core_sql import Statement
from cidx.store.schema.catalog import objects

_INHERITED = ("arch", "isa", "bits", "target", "state")
_INHERITED_VALUES = Statement(select(*objects.c[_INHERITED]).where(objects.c.id == bindparam("id")))


class Call(NamedTuple):
    source: BlockId
    address: int | None
    callee: str | None
    is_tail: bool


class Flow(NamedTuple):
    """A graph's classified edges. `edges` and `calls` are keyed by the name of the source function."""

    edges: dict[str, list[GraphEdge]]
    calls: dict[str, list[Call]]
    exits: dict[BlockId, str | None]


def classify_edges(graph: Graph) -> Flow:
    """Classify the edges of `graph` as local edges, calls and exits.

    An ordinary edge into another function is a call if it targets the entry, and otherwise a tail call.
    """
    owners = {block.id: block.function for block in graph.blocks}
    entries = dict(graph.functions)
    flow = Flow(defaultdict(list), defaultdict(list), {block.id: block.exit for block in graph.blocks})
    for block in graph.blocks:
        if block.exit not in EXIT_NAMES:
            raise BadInput(f"block {block.id}: an exit is one of {', '.join(filter(None, EXIT_NAMES))}")
    for edge in dict.fromkeys(graph.edges):
        source, target, kind, address = edge
        if kind not in EDGE_KINDS:
            raise BadInput(f"edge {source} -> {target}: a kind is one of {', '.join(EDGE_KINDS)}, not {kind}")
        caller, callee = owners.get(source), None if target is None else owners.get(target)
        may_be_external = kind == "return" or (kind in CALL_KINDS and not isinstance(target, int))
        if caller is None or (callee is None and not may_be_external):
            raise BadInput(f"edge {source} -> {target}: no block has the id {target if caller else source}")
        if kind == "return":
            flow.exits[source] = "return"
        elif kind not in CALL_KINDS and callee == caller:
            flow.edges[caller].append(edge)
        else:
            is_tail = kind == "tail_call" or (kind != "call" and target != entries[str(callee)])
            flow.calls[caller].append(
                Call(source, address, callee or (str(target) if target else None), is_tail)
            )
            if is_tail:
                flow.exits[source] = "tail_call"
    return flow


def store_graph(
    connection: sqlite3.Connection, path: str, functions: list[LayoutFunction], flow: Flow, binary: int | None
) -> ImportedGraph:
    """Store `functions` and `flow`, replacing any earlier import from `path` for the same `binary`."""
    path, name = escape_non_utf8(path), escape_non_utf8(os.path.basename(path))
    values: dict[str, object] = {"path": path, "name": name, "kind": GRAPH_KIND, "parent_id": binary}
    left_out: list[str] = []
    if binary is not None:
        binary_path, code = fetch_code_ranges(connection, binary)
        left_out = [
            function.name for function in functions if not match_function(connection, binary, code, function)
        ]
        functions = [function for function in functions if function.original_entry is not None]
        if not functions:
            raise BadInput(f"{binary_path} has none of its functions, such as {left_out[0]}")
        row = _INHERITED_VALUES.execute(connection, id=binary).fetchone()
        values |= zip(_INHERITED, row, strict=True)
    previous_ids = find_imported_graphs(connection, name, path, binary)
    for object_id in previous_ids:
        delete_object(connection, object_id)
    groups = group_functions(functions)
    ids = [insert_object(connection, values)] if len(groups) > 1 and binary is None else []
    totals: Counter[str] = Counter()
    for member_index, group in enumerate(groups):
        member: dict[str, object] = {}
        if ids and binary is None:
            suffix = escape_non_utf8(f"({group[0].name})")
            member = {
                "path": path + suffix,
                "name": name + suffix,
                "parent_id": ids[0],
                "member": member_index,
            }
        ids.append(insert_object(connection, values | member))
        batches = [batch for batch in _GraphObject(group, flow).iter_batches() if batch.columns]
        write_rows(connection, ids[-1], batches)
        update_loop_call_sites(connection, ids[-1])
        for table, columns in batches:
            totals[table] += len(next(iter(columns.values())))
    counts = (totals[table] for table in ("functions", "_blocks", "_more_edges", "_calls", "_loops"))
    return ImportedGraph._make([path, ids[0], *counts, bool(previous_ids), tuple(left_out)])


def _merge_ranges(blocks: Iterable[LayoutBlock]) -> list[list[int]]:
    """Return the [start, end] of each contiguous range of `blocks`."""
    runs: list[list[int]] = []
    for address, size, _ in blocks:
        if not runs or runs[-1][1] != address:
            runs.append([address, address])
        runs[-1][1] += size
    return runs


class _GraphObject:
    def __init__(self, functions: list[LayoutFunction], flow: Flow) -> None:
        self.functions, self.flow = functions, flow
        self.function_indexes = {function.name: number for number, function in enumerate(functions)}
        self.blocks = sorted(
            (block for function in functions for block in function.blocks), key=lambda block: block.address
        )
        self.by_id = {block.graph_block.id: block for block in self.blocks}
        self.entries = [self.by_id[function.entry].address for function in functions]
        self.is_numbered = functions[0].is_numbered

    def iter_batches(self) -> Iterator[Batch]:
        yield from self.iter_function_batches()
        if self.functions[0].original_entry is None:  # otherwise lookups use the binary's symbols
            yield from self.iter_symbol_batches()
        yield from self.iter_graph_batches()
        yield Batch.from_rows(
            "_calls", "address ordinal caller_id callee_id target tail external", self.iter_call_rows()
        )
        labels = [(block.address, block.graph_block.label or block.graph_block.id) for block in self.blocks]
        named = [(address, escape_non_utf8(label)) for address, label in labels if isinstance(label, str)]
        yield Batch.from_rows("_block_labels", "address label", named)

    def iter_function_batches(self) -> Iterator[Batch]:
        numbered = list(enumerate(self.functions))
        sizes = [sum(block.size for block in function.blocks) for function in self.functions]
        names = [demangle(escape_non_utf8(function.name)) for function in self.functions]
        yield Batch("functions", {"name": names, "address": self.entries, "size": sizes})
        ranges = [(*run, number) for number, function in numbered for run in _merge_ranges(function.blocks)]
        yield Batch.from_rows("function_ranges", "start_address end_address function_id", sorted(ranges))
        origins = [
            (number, function.original_entry, int(function.is_numbered)) for number, function in numbered
        ]
        yield Batch.from_rows("_imported_functions", "function_id original numbered", origins)

    def iter_symbol_batches(self) -> Iterator[Batch]:
        regions = [Region(start, end - start, None, None, True) for start, end in _merge_ranges(self.blocks)]
        symbols = [
            Symbol(escape_non_utf8(function.name), entry, end - entry)
            for function, entry in zip(self.functions, self.entries, strict=True)
            for start, end in _merge_ranges(function.blocks)
            if start <= entry < end
        ]
        yield from SymbolTable(symbols, regions, []).iter_batches()
        if not self.is_numbered:
            yield Batch.from_rows(
                "_regions", "address size executable", [(*region[:2], 1) for region in regions]
            )

    def iter_graph_batches(self) -> Iterator[Batch]:
        edges = [edge for function in self.functions for edge in self.flow.edges[function.name]]
        tables: dict[str, dict[str, Any]] = analyze_explicit_graph(
            make_int_column([block.address for block in self.blocks]),
            make_int_column([block.size for block in self.blocks]),
            make_int_column([self.function_indexes[block.graph_block.function] for block in self.blocks]),
            make_int_column(self.entries),
            make_int_column([self.by_id[edge.source].address for edge in edges]),
            make_int_column([self.by_id[edge.target].address for edge in edges if edge.target is not None]),
            make_int_column([EDGE_NAMES.index(edge.kind) for edge in edges]),
        ).tables
        exits = [EXIT_NAMES.index(self.flow.exits[block.graph_block.id]) for block in self.blocks]
        tables["_blocks"]["ending"] = make_int_column([code << EXIT_SHIFT for code in exits])
        if self.is_numbered:
            tables["_loops"]["latch"] = make_filled_column(len(tables["_loops"]["header"]), NO_VALUE)
        return (Batch(table, columns) for table, columns in tables.items())

    def iter_call_rows(self) -> Iterator[tuple[object, ...]]:
        ordinals: Counter[int] = Counter()
        for caller, function in enumerate(self.functions):
            for source, call_address, name, is_tail in self.flow.calls[function.name]:
                block = self.by_id[source]
                address = block.address
                if call_address is not None and not function.is_numbered:
                    address = to_signed(call_address) + function.shift
                    if not 0 <= address - block.address < block.size:
                        raise BadInput(
                            f"{function.name}: the call at {call_address:#x} lies outside block {source}"
                        )
                callee = self.function_indexes.get(name or "")
                target = None if callee is None else self.entries[callee]
                external_name = demangle(escape_non_utf8(name)) if name and callee is None else None
                yield address, ordinals[address], caller, callee, target, int(is_tail), external_name
                ordinals[address] += 1
