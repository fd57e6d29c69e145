"""Graphs, loops and calls as text and as CSV rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_count,
    format_source_location,
    format_table,
)
from cidx.queries.base.records import Address, Miss
from cidx.queries.graphs.records import Block, Call, ControlFlowGraph, Edge, Loop

_MAX_INDENT_DEPTH = 20
_EXIT_DESCRIPTIONS = {
    "return": "returns",
    "tail_call": "leaves by a tail call",
    "no_return": "does not return",
    "trap": "traps",
    "unresolved": "unresolved jump",
}
_VIA_DESCRIPTIONS = {"plt": "through the PLT", "symbol": "by symbol"}
_PLAIN_EDGES = ("fall_through", "direct", "call_fall_through")


class BlockRow(NamedTuple):
    object: str
    object_id: int
    function: str | None
    start: Address
    end: Address
    label: str | None
    loop_id: int | None
    depth: int
    exit: str | None
    file: str | None
    line: int | None
    successors: tuple[Address, ...]
    kinds: tuple[str, ...]


def format_function_title(name: str | None, address: int | None) -> str:
    return name or f"the function at {address or 0:#x}"


def format_block_name(address: int, label: str | None, is_numbered: bool) -> str:
    if is_numbered:
        return label or f"#{address}"
    return f"{address:#x} {label}" if label and f"{address:x}" not in label.lower() else hex(address)


def describe_block(block: Block) -> list[str]:
    calls = [f"calls {callee}" if callee else "calls an unnamed target" for callee in block.calls]
    return [*calls, _EXIT_DESCRIPTIONS[block.exit]] if block.exit else calls


def format_loop_title(loop: Loop) -> str:
    labels = loop.labels or [None] * len(loop.entries)
    entries = ", ".join(
        format_block_name(*entry, loop.numbered) for entry in zip(loop.entries, labels, strict=True)
    )
    return f"irreducible loop entered at {entries}" if loop.irreducible else f"loop at {entries}"


def _group_edges_by_source(graph: ControlFlowGraph) -> dict[int, list[Edge]]:
    outgoing_edges = defaultdict(list)
    for edge in graph.edges:
        outgoing_edges[edge.source].append(edge)
    return outgoing_edges


def make_block_rows(results: list[ControlFlowGraph | Miss]) -> list[BlockRow | Miss]:
    rows: list[BlockRow | Miss] = []
    for graph in results:
        if isinstance(graph, Miss):
            rows.append(graph)
            continue
        outgoing_edges = _group_edges_by_source(graph)
        for block in graph.blocks:
            edges = outgoing_edges[block.start]
            successors, kinds = tuple(edge.target for edge in edges), tuple(edge.kind for edge in edges)
            rows.append(BlockRow._make([*graph[:3], *block[:8], successors, kinds]))
    return rows


def _format_loop_tree(loops: Iterable[Loop], style_text: TextStyler) -> Iterator[str]:
    for loop in loops:
        details = f"depth {loop.depth}, {format_count(loop.blocks, 'block')}"
        location = style_text(format_source_location(loop.file, loop.line), "location")
        indent = "  " * min(loop.depth, _MAX_INDENT_DEPTH)
        yield f"{indent}{style_text(format_loop_title(loop), 'address')}  {details}  {location}".rstrip()


def format_loops(loops: list[Loop]) -> Iterator[str]:
    style_text = TextStyler()
    for (path, _, name, address), group in groupby(loops, lambda loop: loop[:4]):
        yield f"{style_text(format_function_title(name, address), 'name')} in {escape_unprintable(path)}"
        yield from _format_loop_tree(group, style_text)


def _format_successor(edge: Edge, names: dict[int, str]) -> str:
    notes = [edge.kind.replace("_", " ")] * (edge.kind not in _PLAIN_EDGES) + ["back"] * edge.back
    return f"{names[edge.target]} ({', '.join(notes)})" if notes else names[edge.target]


def format_graphs(graphs: list[ControlFlowGraph]) -> Iterator[str]:
    style_text = TextStyler()
    for graph in graphs:
        counts = map(
            format_count, map(len, (graph.blocks, graph.edges, graph.loops)), ("block", "edge", "loop")
        )
        title = style_text(format_function_title(graph.function, graph.address), "name")
        yield f"{title} in {escape_unprintable(graph.object)}: {', '.join(counts)}"
        yield from _format_loop_tree(graph.loops, style_text)
        names = {
            block.start: format_block_name(block.start, block.label, graph.numbered) for block in graph.blocks
        }
        headers = {loop.id: names[loop.header] for loop in graph.loops}
        outgoing_edges = _group_edges_by_source(graph)
        yield ""
        for block in graph.blocks:
            name = names[block.start].replace(
                hex(block.start), f"{block.start:#x}..{block.end:#x}", not graph.numbered
            )
            notes = ["entry"] * (block.start == graph.address)
            notes += [f"in loop {headers[block.loop_id]}"] if block.loop_id else []
            location = style_text(format_source_location(block.file, block.line), "location")
            yield "  ".join(
                filter(None, [style_text(name, "address"), escape_unprintable(", ".join(notes)), location])
            )
            yield from (
                f"    {style_text(hex(instruction.address), 'faint')}  {escape_unprintable(instruction.text)}"
                for instruction in block.instructions
            )
            steps = describe_block(block)
            if edges := outgoing_edges[block.start]:
                steps.append(f"-> {', '.join(_format_successor(edge, names) for edge in edges)}")
            yield from [f"    {escape_unprintable('; '.join(steps))}"] if steps else []


def _make_call_row(call: Call) -> list[object]:
    name: str | None
    if call.direction == "caller":
        name, path = format_function_title(call.caller, call.caller_address), call.object
    elif call.callee or call.callee_address is not None:
        name, path = format_function_title(call.callee, call.callee_address), call.callee_object or ""
    else:
        name, path = "(indirect)", ""
    notes = [_VIA_DESCRIPTIONS[call.via]] if call.via else []
    notes += ["tail call"] * call.tail + [f"loop depth {call.loop_depth}"] * bool(call.loop_depth)
    return [
        format_block_name(call.address, call.label, call.numbered),
        f"{name} in {path}" if path and path != call.function_object else name,
        ", ".join(notes),
        format_source_location(call.file, call.line),
    ]


def format_calls(calls: list[Call]) -> Iterator[str]:
    style_text = TextStyler()
    for (name, path, address), group in groupby(calls, lambda call: call[:3]):
        origin = f"in {escape_unprintable(path)}" if path else "(defined elsewhere)"
        yield f"{style_text(format_function_title(name, address), 'name')} {origin}"
        for direction, direction_calls in groupby(group, lambda call: call.direction):
            header = ["at", "called by" if direction == "caller" else "calls", "how", "source"]
            yield from (f"  {line}" for line in format_table(header, map(_make_call_row, direction_calls)))
