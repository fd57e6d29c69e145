"""Graphs as dot, which `cidx import cfg` reads back, and as SVG."""

import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from cidx.cli.render.graph_text import (
    describe_block,
    format_block_name,
    format_function_title,
    format_loop_title,
)
from cidx.cli.terminal import escape_unprintable, format_source_location
from cidx.core.errors import BadRequest
from cidx.queries.graphs.records import Block, ControlFlowGraph, Edge

# Graphviz's layout takes far more than linear time, and recurses into clusters.
_MAX_SVG_ELEMENTS = 3000  # blocks and edges
_MAX_CLUSTER_DEPTH = 40
_MAX_LINE_LENGTH = 120
_LOOP_FILLS = ("#e8f1fb", "#d0e2f6")
_EDGE_COLORS = {"taken": "#1a7f37", "not_taken": "#b42318", "indirect": "#7a3fc4"}


def _escape_string(text: str) -> str:
    """Escape `text` for a dot string, including `&`: Graphviz decodes HTML entities even in plain strings."""
    return escape_unprintable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _format_label(lines: list[str]) -> str:
    truncated_lines = (
        line if len(line) <= _MAX_LINE_LENGTH else f"{line[: _MAX_LINE_LENGTH - 3]}..."
        for line in lines
        if line
    )
    return '"{}"'.format(
        "".join(f'{_escape_string(line)}\\l" + "' for line in truncated_lines).removesuffix('" + "')
    )


def _format_short_location(file: str | None, line: int | None) -> str:
    return format_source_location(file and os.path.basename(file), line)


def _format_node_attributes(graph: ControlFlowGraph, block: Block) -> str:
    heading = (
        f"{format_block_name(block.start, block.label, graph.numbered)}"
        f"  {_format_short_location(block.file, block.line)}"
    )
    lines = [
        heading.rstrip(),
        *(f"  {instruction.text}" for instruction in block.instructions),
        *describe_block(block),
    ]
    attributes = [f"label={_format_label(lines)}"]
    attributes += [] if graph.numbered else [f'address="{block.start:#x}"', f"size={block.end - block.start}"]
    attributes += ["entry=true", "penwidth=2"] if block.start == graph.address else []
    attributes += ['color="#b42318"'] if block.exit == "unresolved" else []
    return ", ".join(attributes)


def _format_edge_attributes(edge: Edge) -> str:
    color = _EDGE_COLORS.get(edge.kind, "black")
    return f'kind={edge.kind}, color="{color}"{", style=dashed, constraint=false" if edge.back else ""}'


def _format_subgraph(graph: ControlFlowGraph, graph_index: int) -> Iterator[str]:
    cluster_ids: dict[int | None, int | None] = {None: None}
    for loop in graph.loops:
        cluster_ids[loop.id] = loop.id if loop.depth <= _MAX_CLUSTER_DEPTH else cluster_ids[loop.parent_id]
    nodes = defaultdict(list)
    for block in graph.blocks:
        nodes[cluster_ids[block.loop_id]].append(
            f"b{graph_index}_{block.start:x} [{_format_node_attributes(graph, block)}];"
        )
    yield f"subgraph cluster_{graph_index} {{"
    yield f'label="{_escape_string(format_function_title(graph.function, graph.address))}"; color="#bbbbbb";'
    yield from nodes[None]
    depth = 0
    for loop in graph.loops:
        if loop.depth <= _MAX_CLUSTER_DEPTH:
            yield from "}" * (depth + 1 - loop.depth)
            depth = loop.depth
            yield f"subgraph cluster_{graph_index}_loop_{loop.header:x} {{"
            yield (
                f"label={_format_label([format_loop_title(loop), _format_short_location(loop.file, loop.line)])};"
                f' labeljust=l; style="rounded,filled{",dashed" if loop.irreducible else ""}"; color="#2f6fb5";'
                f' fillcolor="{_LOOP_FILLS[(depth - 1) % 2]}";'
            )
            yield from nodes[loop.id]
    yield from "}" * depth
    for edge in graph.edges:
        yield f"b{graph_index}_{edge.source:x} -> b{graph_index}_{edge.target:x} [{_format_edge_attributes(edge)}];"
    yield "}"


def render_dot(graphs: list[ControlFlowGraph]) -> str:
    lines = [
        "digraph cfg {",
        'graph [fontname="Helvetica", fontsize=11];',
        'node [shape=box, style=filled, fillcolor=white, fontname="Courier", fontsize=10];',
    ]
    for graph_index, graph in enumerate(graphs):
        lines += _format_subgraph(graph, graph_index)
    return "\n".join([*lines, "}"])


def render_svg(graphs: list[ControlFlowGraph]) -> str:
    size = sum(len(graph.blocks) + len(graph.edges) for graph in graphs)
    if size > _MAX_SVG_ELEMENTS:
        raise BadRequest(
            f"{size:,} blocks and edges are too many to draw (the limit is {_MAX_SVG_ELEMENTS:,}); use --format dot"
        )
    if find_spec("pygraphviz"):
        drawing: bytes = (
            import_module("pygraphviz").AGraph(string=render_dot(graphs)).draw(format="svg", prog="dot")
        )
        return drawing.decode().rstrip()
    program = shutil.which("dot")
    if program is None:
        raise BadRequest("SVG needs Graphviz: pip install pygraphviz, or put its dot program on PATH")
    process = subprocess.run(
        [program, "-Tsvg"], input=render_dot(graphs), capture_output=True, encoding="utf-8"
    )
    if process.returncode:
        raise BadRequest(f"Graphviz could not draw this graph: {process.stderr.strip()}")
    return process.stdout.rstrip()
