"""The argument and result types of the library's import functions. Addresses are unsigned."""

from typing import NamedTuple

from cidx.core.enums import EDGE_NAMES

BlockId = int | str
CALL_KINDS = ("call", "tail_call")
EDGE_KINDS = (*EDGE_NAMES[1:], *CALL_KINDS, "return")


class GraphFunction(NamedTuple):
    name: str
    entry: BlockId


class GraphBlock(NamedTuple):
    """A basic block with a graph-wide unique `id`. If `address` is None, its function's blocks are numbered."""

    id: BlockId
    function: str
    address: int | None = None
    size: int | None = None  # default: up to the function's next block
    exit: str | None = None  # as in the `blocks` view
    label: str | None = None  # default: `id`, if that is a string


class GraphEdge(NamedTuple):
    """`kind` is one of the `edges` view, or call, tail_call or return.

    A call's target is a block, the name of a function inside or outside the graph, or None if it is unknown.
    """

    source: BlockId
    target: BlockId | None
    kind: str = "direct"
    address: int | None = None  # of a call's instruction


class Graph(NamedTuple):
    functions: list[GraphFunction]
    blocks: list[GraphBlock]
    edges: list[GraphEdge]


class ImportedGraph(NamedTuple):
    """`left_out` names the functions that the binary lacks."""

    object: str
    object_id: int
    functions: int
    blocks: int
    edges: int
    calls: int
    loops: int
    replaced: bool
    left_out: tuple[str, ...]


class LineRow(NamedTuple):
    start: int | str  # text is hex
    end: int | str  # one past the last byte
    file: str
    line: int


class ImportedLines(NamedTuple):
    object: str
    object_id: int
    ranges: int
    files: int


class ImportedTable(NamedTuple):
    """`types` has address, integer, real or text for each column. `titles` are the rows above the header."""

    table: str
    rows: int
    columns: tuple[str, ...]
    types: tuple[str, ...]
    titles: tuple[str, ...]
