"""The blocks and edges of a function."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure
from cidx.queries.base.records import Instruction, Miss
from cidx.queries.base.session import Session
from cidx.queries.graphs.loops import find_analyzed_functions, load_loops
from cidx.queries.graphs.overlays import find_origin, find_source_lines
from cidx.queries.graphs.records import Block, ControlFlowGraph, Edge
from cidx.queries.lookup.disassembly import iter_instructions
from cidx.queries.lookup.functions import Function, get_function_ranges

_BLOCKS = """
SELECT start_address, end_address, label, loop_id, exit FROM blocks
WHERE object_id = :id AND start_address >= :start AND start_address < :end ORDER BY start_address
"""
_EDGES = """
SELECT source_address, target_address, kind, is_back_edge FROM edges
WHERE object_id = :id AND source_address >= :start AND source_address < :end ORDER BY 1, 2, 3
"""
_CALLS = "SELECT address, callee FROM calls WHERE object_id = :id AND address >= :start AND address < :end"


def _group_by_block(starts: list[int], blocks: list[Any], items: list[Any]) -> dict[int, list[Any]]:
    """Group the values of the (address, value) `items` by the start address of the containing block."""
    values_by_block = defaultdict(list)
    for address, value in items:
        index = bisect_left(starts, address + 1) - 1
        if index >= 0 and address < blocks[index][1]:
            values_by_block[starts[index]].append(value)
    return values_by_block


def load_graph(session: Session, function: Function, with_instructions: bool) -> ControlFlowGraph:
    origin = find_origin(session, function)
    ranges = sorted(get_function_ranges(session, function))
    blocks, edges, calls = (
        [
            row
            for start, end in ranges
            for row in session.fetch_rows(query, {"id": function.object_id, "start": start, "end": end})
        ]
        for query in (_BLOCKS, _EDGES, _CALLS)
    )
    starts = [row[0] for row in blocks]
    listing = [
        (to_signed(instruction.address), Instruction(instruction.address, instruction.size, instruction.text))
        for start, end in (ranges if with_instructions and not origin.numbered else [])
        for instruction in iter_instructions(session, origin.original.object_id, start, end)
    ]
    callees, instructions = _group_by_block(starts, blocks, calls), _group_by_block(starts, blocks, listing)
    loops = load_loops(session, function)
    depths = {loop.id: loop.depth for loop in loops}
    return ControlFlowGraph(
        session.get_object_path(function.object_id),
        function.object_id,
        function.name,
        to_unsigned(function.address),
        origin.imported,
        origin.numbered,
        tuple(
            Block(
                to_unsigned(start),
                to_unsigned(start) + end - start,
                label,
                loop_id,
                depths.get(loop_id, 0),
                exit_kind,
                file,
                line,
                tuple(callees.get(start, ())),
                tuple(instructions.get(start, ())),
            )
            for (start, end, label, loop_id, exit_kind), (file, line) in zip(
                blocks, find_source_lines(session, origin, starts), strict=True
            )
        ),
        tuple(
            Edge(to_unsigned(source), to_unsigned(target), kind, bool(is_back))
            for source, target, kind, is_back in edges
        ),
        tuple(loops),
    )


def find_graphs(
    session: Session, ids: list[int], text: str, with_instructions: bool
) -> list[ControlFlowGraph | Miss]:
    functions = find_analyzed_functions(session, ids, text)
    if isinstance(functions, Failure):
        return [Miss.from_failure(text, functions)]
    return [load_graph(session, function, with_instructions) for function in functions]
