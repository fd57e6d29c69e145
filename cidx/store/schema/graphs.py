"""Blocks, edges, calls and loops."""

from sqlalchemy import Column, Integer

from cidx.core.enums import BACK_EDGE, EDGE_NAMES, EXIT_NAMES, UNRESOLVED
from cidx.store.schema.code import select_function_name
from cidx.store.schema.define import (
    define_address,
    define_integer,
    define_reference,
    define_table,
    define_text,
    define_union_view,
    define_view,
    format_enum_name,
    select_containing_range,
    select_file_path,
)

define_table(
    "_blocks",
    "code",
    "basic blocks, each with its usual two edges",
    define_address("address", "where it starts"),
    define_integer("size", "in bytes"),
    define_reference("function_id", "functions", "its function"),
    define_reference("loop_id", "_loops", "its innermost loop", null=True),
    define_integer(
        "ending", "from bit 0: the edge to the next block; from 4: the edge to target; from 8: the exit"
    ),
    define_address("target", "the block that it jumps to", null=True),
    key=["address"],
)

define_table(
    "_more_edges",
    "code",
    "the edges that do not fit in _blocks: those of jump tables and of imported graphs",
    define_address("source", "the block it leaves"),
    define_address("target", "the block it enters"),
    define_integer("kind", "the kind of edge, plus 8 for a back edge"),
    key=["source", "target", "kind"],
)

define_table(
    "_block_labels",
    "code",
    "the names that an imported graph gave its blocks",
    define_address("address", "the block"),
    define_text("label", "its name"),
    key=["address"],
)

define_table(
    "_imported_functions",
    "imported",
    "the functions of an imported graph",
    define_reference("function_id", "functions", "the function"),
    define_address(
        "original", "the entry of the function of the parent object that it stands in for", null=True
    ),
    define_integer(
        "numbered", "1 if the graph gave no addresses, so that its blocks have numbers in their place"
    ),
    key=["function_id"],
    indexes=["original"],
)

define_table(
    "_loops",
    "code",
    "loops",
    define_reference("function_id", "functions", "its function"),
    define_reference("parent_id", "_loops", "the loop around it", null=True),
    define_address("header", "its first entry"),
    define_address(
        "latch", "an address in the branch that closes it; null if blocks are numbered", null=True
    ),
    define_integer("depth", "from 1"),
    define_integer("blocks", "how many, nested loops included"),
    define_integer("irreducible", "1 if it has several entries"),
    indexes=["function_id"],
)

define_table(
    "_loop_call_sites",
    "code",
    "the source positions of the loops whose latch is in an inlined copy that holds only part of the loop",
    define_reference("loop_id", "_loops", "the loop"),
    define_text(
        "file",
        "of the call that leads to the latch from the innermost scope around the whole loop",
        null=True,
    ),
    define_integer("line", "that call's line", null=True),
    key=["loop_id"],
)

define_table(
    "loop_entries",
    "code",
    "the blocks through which control enters each loop",
    define_reference("loop_id", "_loops", "the loop"),
    define_address("address", "the block's start_address"),
    key=["loop_id", "address"],
)

define_table(
    "_calls",
    "code",
    "calls and tail calls",
    define_address("address", "the instruction"),
    Column("ordinal", Integer, server_default="0", comment="tells apart an imported block's calls"),
    define_reference("caller_id", "functions", "the function it is in"),
    define_reference("callee_id", "functions", "the function it reaches", null=True),
    define_address("target", "where it goes", null=True),
    define_integer("tail", "1 for a jump"),
    define_text(
        "external", "the name of a callee that lies outside the object, or behind a PLT stub", null=True
    ),
    Column("in_stub", Integer, server_default="0", comment="1 if the caller is a PLT stub"),
    key=["address", "ordinal"],
    indexes=["callee_id", "external"],
)

define_view(
    "blocks",
    "disjoint basic blocks; a call ends a block, and padding that nothing reaches is in none",
    [
        (define_integer("object_id", "the object it belongs to"), "b.object_id"),
        (define_address("start_address", "first byte; names the block within its object"), "b.address"),
        (define_address("end_address", "one past the last byte"), "b.address + b.size"),
        (define_integer("function_id", "its function"), "b.function_id"),
        (define_integer("loop_id", "its innermost loop", null=True), "b.loop_id"),
        (
            define_text(
                "exit",
                "how it leaves the function: return, tail_call, no_return, trap or unresolved",
                null=True,
            ),
            format_enum_name("b.ending >> 8", EXIT_NAMES),
        ),
        (
            define_integer("unresolved", "1 if it ends in a jump to unknown targets"),
            f"b.ending >> 8 = {UNRESOLVED}",
        ),
        (
            define_text("label", "its name in an imported graph", null=True),
            "(SELECT label FROM _block_labels n WHERE n.object_id = b.object_id AND n.address = b.address)",
        ),
    ],
    "_blocks b",
)


def _select_edges(source: str, target: str, kind: str, rows: str) -> str:
    name = format_enum_name(f"{kind} & {BACK_EDGE - 1}", EDGE_NAMES)
    return f"SELECT object_id, {source}, {target}, {name}, {kind} & {BACK_EDGE} != 0\nFROM {rows}"


define_union_view(
    "edges",
    "control flow between the blocks of a function; calls holds the flow between functions",
    [
        define_integer("object_id", "the object it belongs to"),
        define_address("source_address", "the start_address of the block it leaves"),
        define_address("target_address", "the start_address of the block it enters"),
        define_text("kind", "fall_through, direct, taken, not_taken, call_fall_through or indirect"),
        define_integer("is_back_edge", "1 if it runs from inside a loop to one of that loop's entries"),
    ],
    "\nUNION ALL\n".join(
        [
            _select_edges("address", "address + size", "ending", "_blocks WHERE ending & 15"),
            _select_edges("address", "target", "ending >> 4", "_blocks WHERE target IS NOT NULL"),
            _select_edges("source", "target", "kind", "_more_edges"),
        ]
    ),
)

define_view(
    "calls",
    "every call and tail call; a PLT stub is no caller",
    [
        (define_integer("object_id", "the object it belongs to"), "c.object_id"),
        (
            define_address("address", "the instruction; its block, if an imported graph says no more"),
            "c.address",
        ),
        (define_integer("caller_id", "the function it is in"), "c.caller_id"),
        (define_text("caller", "that function's name", null=True), select_function_name("c.caller_id")),
        (
            define_integer("callee_id", "the function it reaches, if that is in this object", null=True),
            "c.callee_id",
        ),
        (
            define_text("callee", "the name of what it reaches, such as memcpy@plt", null=True),
            f"coalesce({select_function_name('c.callee_id')}, c.external)",
        ),
        (
            define_text(
                "external",
                "the callee's own name, such as memcpy, if it is outside the object or behind a PLT stub; indexed",
                null=True,
            ),
            "c.external",
        ),
        (define_address("target_address", "where it goes", null=True), "c.target"),
        (define_integer("is_tail_call", "1 for a jump to another function"), "c.tail"),
        (
            define_integer("loop_id", "the innermost loop around it", null=True),
            select_containing_range("_blocks", "r.loop_id", "c"),
        ),
    ],
    "_calls c WHERE NOT c.in_stub",
)


def _select_loop_position(column: str, value: str) -> str:
    """Return SQL for `column` of a loop's call site, or else for `value` of the line range at its latch.

    An imported graph has the lines of its binary.
    """
    call_site = "FROM _loop_call_sites WHERE object_id = l.object_id AND loop_id = l.id"
    binary = "SELECT parent_id AS object_id, l.latch FROM objects WHERE id = l.object_id AND kind = 'graph'"
    own, inherited = (select_containing_range("_lines", value, row, "latch") for row in "lg")
    at_latch = f"coalesce({own}, (SELECT {inherited} FROM ({binary}) g))"
    return f"iif(EXISTS (SELECT 1 {call_site}), (SELECT {column} {call_site}), {at_latch})"


define_view(
    "loops",
    "loops by Steensgaard's definition, irreducible ones included",
    [
        (define_integer("id", "unique in the file and never reused"), "l.id"),
        (define_integer("object_id", "the object it belongs to"), "l.object_id"),
        (define_integer("function_id", "its function"), "l.function_id"),
        (define_text("function", "that function's name", null=True), select_function_name("l.function_id")),
        (define_integer("parent_id", "the loop around it", null=True), "l.parent_id"),
        (define_address("header_address", "its first entry; loop_entries has them all"), "l.header"),
        (define_integer("depth", "1 for an outermost loop"), "l.depth"),
        (define_integer("blocks", "how many it has, nested loops included"), "l.blocks"),
        (define_integer("irreducible", "1 if it has several entries"), "l.irreducible"),
        (
            define_text(
                "file",
                "where its closing branch is, in the innermost scope that contains the whole loop",
                null=True,
            ),
            _select_loop_position("file", select_file_path("r.file_id")),
        ),
        (define_integer("line", "the line in that file", null=True), _select_loop_position("line", "r.line")),
    ],
    "_loops l",
)
