"""The loops of functions, as trees."""

from collections import defaultdict
from typing import Any

from cidx.core.addresses import to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.lines_only import find_lines_only_failure, notify_lines_only
from cidx.queries.base.records import Miss
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.graphs.overlays import find_graph_functions, find_origin, select_version
from cidx.queries.graphs.records import BackEdge, Loop
from cidx.queries.lookup.functions import Function, get_function_ranges

NO_BLOCKS = Failure(
    Reason.NO_INSTRUCTIONS, "it has no blocks: its object is a debug-only file, or had no decoder"
)

_LOOPS = """
SELECT id, parent_id, header_address, depth, blocks, irreducible, file, line FROM loops
WHERE function_id = ? ORDER BY header_address DESC
"""
_ENTRIES = """
SELECT e.loop_id, e.address, n.label FROM _loops l
CROSS JOIN loop_entries e ON e.object_id = l.object_id AND e.loop_id = l.id
LEFT JOIN _block_labels n ON n.object_id = e.object_id AND n.address = e.address
WHERE l.function_id = ? ORDER BY e.address
"""
_BACK_EDGES = """
SELECT DISTINCT source_address, target_address,
  (SELECT loop_id FROM _blocks WHERE object_id = :id AND address = target_address)
FROM edges WHERE object_id = :id AND source_address >= :start AND source_address < :end AND is_back_edge ORDER BY 1, 2
"""
_WITH_LOOPS = """
SELECT id, object_id, name, address FROM functions WHERE id IN (
  SELECT l.function_id FROM json_each(?) j CROSS JOIN _loops l ON l.object_id = j.value) ORDER BY object_id, address
"""
_ANY_BLOCK = "SELECT 1 FROM _blocks WHERE object_id = ? LIMIT 1"


def _sort_in_preorder(rows: list[Any]) -> list[Any]:
    children = defaultdict(list)
    for row in rows:
        children[row[1]].append(row)
    ordered, stack = [], children[None]
    while stack:
        ordered.append(stack.pop())
        stack += children[ordered[-1][0]]
    return ordered


def _load_back_edges(session: Session, function: Function) -> dict[int, list[BackEdge]]:
    """Return the back edges of `function` by loop id.

    A block is an entry of its innermost loop only, so a back edge to it belongs to that loop.
    """
    edges = defaultdict(list)
    for start, end in get_function_ranges(session, function):
        bounds = {"id": function.object_id, "start": start, "end": end}
        for source, target, loop_id in session.fetch_rows(_BACK_EDGES, bounds):
            edges[loop_id].append(BackEdge(to_unsigned(source), to_unsigned(target)))
    return edges


def load_loops(session: Session, function: Function) -> list[Loop]:
    """Return the loops of `function` in preorder, with siblings in address order."""
    rows = _sort_in_preorder(session.fetch_rows(_LOOPS, [function.id]))
    if not rows:
        return []
    entries = session.fetch_rows(_ENTRIES, [function.id])
    back_edges = _load_back_edges(session, function)
    labels: dict[int, dict[int, str | None]] = defaultdict(dict)
    for loop_id, address, label in entries:
        labels[loop_id][to_unsigned(address)] = label
    path, is_numbered = session.get_object_path(function.object_id), find_origin(session, function).numbered
    return [
        Loop(
            path,
            function.object_id,
            function.name,
            to_unsigned(function.address),
            loop_id,
            parent_id,
            to_unsigned(header),
            tuple(labels[loop_id]),
            depth,
            blocks,
            bool(irreducible),
            tuple(back_edges[loop_id]),
            file,
            line,
            tuple(labels[loop_id].values()) if any(labels[loop_id].values()) else (),
            is_numbered,
        )
        for loop_id, parent_id, header, depth, blocks, irreducible, file, line in rows
    ]


def find_analyzed_functions(session: Session, ids: list[int], text: str) -> list[Function] | Failure:
    """Return the functions that match `text` and have a control-flow graph, or a Failure if there are none."""
    functions = find_graph_functions(session, ids, text)
    if isinstance(functions, Failure):
        return functions
    return (
        [function for function in functions if session.fetch_rows(_ANY_BLOCK, [function.object_id])]
        or find_lines_only_failure(session, [function.object_id for function in functions])
        or NO_BLOCKS
    )


def find_loops(session: Session, ids: list[int], text: str | None) -> list[Loop | Miss]:
    if text is None:
        notify_lines_only(session, ids, "loops")
        selected = set(ids)
        functions: list[Function] | Failure = [
            function
            for function in map(Function._make, session.fetch_rows(_WITH_LOOPS, [format_json_array(ids)]))
            if select_version(session, selected, find_origin(session, function).original) == function
        ]
    else:
        functions = find_analyzed_functions(session, ids, text)
    if isinstance(functions, Failure):
        return [Miss.from_failure(text or "", functions)]
    return [loop for function in functions for loop in load_loops(session, function)]
