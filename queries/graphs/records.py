"""Result records of the graph, loop and call lookups.

An imported graph without addresses is `numbered`: block numbers replace addresses, and labels name the
blocks.
"""

from typing import NamedTuple

from cidx.queries.base.records import Address, Instruction


class Block(NamedTuple):
    """A basic block. `loop_id` and `depth` describe its innermost loop; `file` and `line` its first instruction."""

    start: Address
    end: Address
    label: str | None
    loop_id: int | None
    depth: int
    exit: str | None
    file: str | None
    line: int | None
    calls: tuple[str | None, ...] = ()
    instructions: tuple[Instruction, ...] = ()


class Edge(NamedTuple):
    source: Address
    target: Address
    kind: str
    back: bool


class BackEdge(NamedTuple):
    source: Address
    target: Address


class Loop(NamedTuple):
    """A loop. `entries` are sorted, and `labels` name them in an imported graph. `blocks` includes nested loops."""

    object: str
    object_id: int
    function: str | None
    function_address: Address
    id: int
    parent_id: int | None
    header: Address
    entries: tuple[Address, ...]
    depth: int
    blocks: int
    irreducible: bool
    back_edges: tuple[BackEdge, ...]
    file: str | None
    line: int | None
    labels: tuple[str | None, ...] = ()
    numbered: bool = False


class ControlFlowGraph(NamedTuple):
    """The graph of one function. `blocks` are in address order, and `loops` in preorder."""

    object: str
    object_id: int
    function: str | None
    address: Address
    imported: bool
    numbered: bool
    blocks: tuple[Block, ...]
    edges: tuple[Edge, ...]
    loops: tuple[Loop, ...]


class Call(NamedTuple):
    """A call into `function` (`direction` is "caller") or out of it ("callee"), at `address` in `object`.

    `via` is "plt" for a call through a stub, and "symbol" for another that a linker binds by name.
    `callee_object` is None unless exactly one indexed function can be the callee.
    """

    function: str | None
    function_object: str | None
    function_address: Address | None
    direction: str
    object: str
    object_id: int
    address: Address
    caller: str | None
    caller_address: Address
    callee: str | None
    callee_object: str | None
    callee_address: Address | None
    via: str | None
    tail: bool
    loop_depth: int
    file: str | None
    line: int | None
    label: str | None = None
    numbered: bool = False
