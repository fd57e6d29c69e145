"""Assign addresses to the blocks of an imported graph, and group its functions into objects."""

import sqlite3
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Integer, Text, bindparam, func, select

from cidx.core.addresses import NO_VALUE, to_signed, to_unsigned
from cidx.core.demangle import extract_base_name
from cidx.core.errors import BadInput, UnknownObject
from cidx.indexer.imports.model import BlockId, Graph, GraphBlock
from cidx.store.core_sql import CrossJoin, Statement, make_exists, suppress_index
from cidx.store.schema import get_table
from cidx.store.schema.catalog import is_imported_graph, objects
from cidx.store.schema.code import function_ranges, functions, symbols
from cidx.store.schema.image import regions

_ID = bindparam("id", type_=Integer)
_NAME = bindparam("name", type_=Text)
_LISTED = func.json_each(bindparam("values")).table_valued("value")
_INSTRUCTIONS = get_table("_instructions")

# Select the ids in the JSON array `values` of the objects that an import can describe.
IMPORT_TARGETS = Statement(
    select(objects.c.id)
    .select_from(CrossJoin(_LISTED, objects, objects.c.id == _LISTED.c.value))
    .where(
        bindparam("may_be_graph") | ~is_imported_graph,
        make_exists(regions, regions.c.object_id == objects.c.id, regions.c.executable),
    )
)
_PATH = Statement(select(objects.c.path).where(objects.c.id == _ID))
_CODE = Statement(
    select(regions.c.address, regions.c.address + regions.c.size)
    .where(regions.c.object_id == _ID, regions.c.executable)
    .order_by(regions.c.address)
)
_STARTS_AT_SYMBOL = (functions.c.object_id == symbols.c.object_id) & (
    functions.c.address == symbols.c.address
)
_SAME_NAME_FUNCTIONS = Statement(
    select(functions.c.address, functions.c.id)
    .distinct()
    .select_from(CrossJoin(symbols, functions, _STARTS_AT_SYMBOL))
    .where(
        (symbols.c.name == _NAME)
        | ((symbols.c.base_name == bindparam("base")) & (symbols.c.demangled == _NAME)),
        suppress_index(symbols.c.object_id) == _ID,
    )
)
_RANGES = Statement(
    select(function_ranges.c.start_address, function_ranges.c.end_address)
    .where(function_ranges.c.function_id == _ID)
    .order_by(function_ranges.c.start_address)
)
_MID_INSTRUCTION = Statement(
    select(_LISTED.c.value).where(
        make_exists(_INSTRUCTIONS, _INSTRUCTIONS.c.object_id == _ID),
        ~make_exists(
            _INSTRUCTIONS, _INSTRUCTIONS.c.object_id == _ID, _INSTRUCTIONS.c.address == _LISTED.c.value
        ),
    )
)

Ranges = list[tuple[int, int]]


class LayoutBlock(NamedTuple):
    address: int  # signed
    size: int
    graph_block: GraphBlock


@dataclass
class LayoutFunction:
    name: str
    entry: BlockId
    blocks: list[LayoutBlock]  # ascending
    is_numbered: bool
    shift: int = 0  # from the graph's addresses to the binary's
    original_entry: int | None = None  # the entry of the binary's function


def to_stored_address(start: int, size: int) -> int:
    """Return `start` as a signed address. Raise BadInput if the index cannot store `size` bytes there."""
    if not 0 <= start < 1 << 64 or not 0 < size < NO_VALUE or to_signed(start) + size >= NO_VALUE:
        raise BadInput(f"{size:#x} bytes at {start:#x} are not a range of 64-bit addresses")
    if start + size > 1 << 64:
        raise BadInput(f"{size:#x} bytes at {start:#x} run past the last address")
    return to_signed(start)


def fetch_code_ranges(connection: sqlite3.Connection, object_id: int) -> tuple[str, Ranges]:
    """Return the path of the object `object_id` and its executable address ranges."""
    row = _PATH.execute(connection, id=object_id).fetchone()
    if row is None:
        raise UnknownObject(f"id:{object_id} has just been removed from the index")
    return row[0], _CODE.execute(connection, id=object_id).fetchall()


def layout_functions(graph: Graph) -> list[LayoutFunction]:
    """Lay out the functions of `graph` at their addresses, or at sequence numbers if a block has none.

    A block of unknown size gets one byte.
    """
    members: dict[str, list[GraphBlock]] = {}
    for function in graph.functions:
        if not function.name or function.name in members:
            raise BadInput(f"the function name {function.name!r} is empty or duplicated; each must be unique")
        members[function.name] = []
    owners: dict[BlockId, str] = {}
    for block in graph.blocks:
        if block.function not in members:
            raise BadInput(f"block {block.id} belongs to {block.function}, which is not among the functions")
        if block.id in owners:
            raise BadInput(f"two blocks have the id {block.id}")
        owners[block.id] = block.function
        members[block.function].append(block)
    layouts = []
    number = 0
    for name, entry in graph.functions:
        if owners.get(entry) != name:
            raise BadInput(f"{name}: its entry {entry} is not one of its blocks")
        graph_blocks = members[name]
        blocks = [
            LayoutBlock(to_stored_address(block.address, block.size or 1), block.size or 1, block)
            for block in graph_blocks
            if block.address is not None
        ]
        is_numbered = len(blocks) < len(graph_blocks)
        if is_numbered:
            graph_blocks.sort(key=lambda block: block.id != entry)
            blocks = [
                LayoutBlock(block_number, 1, block) for block_number, block in enumerate(graph_blocks, number)
            ]
            number += len(blocks)
        blocks.sort(key=lambda block: block.address)
        if (overlap_address := _find_first_overlap(blocks)) is not None:
            raise BadInput(f"{name}: two of its blocks overlap at {to_unsigned(overlap_address):#x}")
        layouts.append(LayoutFunction(name, entry, blocks, is_numbered))
    if not layouts:
        raise BadInput("the graph has no blocks")
    return layouts


def _find_first_overlap(sorted_blocks: list[LayoutBlock]) -> int | None:
    return next(
        (
            current.address
            for previous, current in pairwise(sorted_blocks)
            if current.address < previous.address + previous.size
        ),
        None,
    )


def _find_range_end(ranges: Ranges, address: int) -> int | None:
    index = bisect_right(ranges, (address, NO_VALUE)) - 1
    return ranges[index][1] if index >= 0 and address < ranges[index][1] else None


def match_function(
    connection: sqlite3.Connection, binary: int, code: Ranges, function: LayoutFunction
) -> bool:
    """Move `function` to the function of the same name in `binary`. Return whether there is one."""
    same_name_functions = dict(
        _SAME_NAME_FUNCTIONS.execute(
            connection, id=binary, name=function.name, base=extract_base_name(function.name)
        )
    )
    entry = next(block.address for block in function.blocks if block.graph_block.id == function.entry)
    if not same_name_functions:
        return False
    if len(same_name_functions) > 1 and (function.is_numbered or entry not in same_name_functions):
        raise BadInput(f"{function.name}: the binary has {len(same_name_functions)} functions of this name")
    function.original_entry = entry if len(same_name_functions) > 1 else next(iter(same_name_functions))
    if function.is_numbered:
        return True
    function.shift = function.original_entry - entry
    blocks = [block._replace(address=block.address + function.shift) for block in function.blocks]
    invalid_addresses = [
        block.address
        for block in blocks
        if (_find_range_end(code, block.address) or block.address) < block.address + block.size
    ]
    starts = str([block.address for block in blocks])
    invalid_addresses += _MID_INSTRUCTION.fetch_values(connection, id=binary, values=starts)
    if invalid_addresses:
        raise BadInput(
            f"{function.name}: its block at {to_unsigned(invalid_addresses[0] - function.shift):#x} does not fit"
            " the binary's instructions, so the graph is of another build"
        )
    ranges = _RANGES.execute(connection, id=same_name_functions[function.original_entry]).fetchall()
    function.blocks = [
        _extend_block(block, _find_range_end(ranges, block.address), following)
        for block, following in zip(blocks, [*blocks[1:], None], strict=True)
    ]
    return True


def _extend_block(block: LayoutBlock, limit: int | None, following: LayoutBlock | None) -> LayoutBlock:
    if block.graph_block.size or limit is None:
        return block
    return block._replace(size=min(limit, following.address if following else limit) - block.address)


def _sort_blocks(functions: list[LayoutFunction]) -> list[LayoutBlock]:
    return sorted(
        (block for function in functions for block in function.blocks), key=lambda block: block.address
    )


def group_functions(functions: list[LayoutFunction]) -> list[list[LayoutFunction]]:
    """Partition `functions` into one group per object.

    Overlapping functions cannot share an object, nor can numbered functions and those with addresses.
    """
    addressed = [function for function in functions if not function.is_numbered]
    groups = [addressed]
    if _find_first_overlap(_sort_blocks(addressed)) is not None:
        groups, end = [], NO_VALUE
        for function in addressed:
            if function.blocks[0].address < end:
                groups.append([])
            groups[-1].append(function)
            end = function.blocks[-1].address + function.blocks[-1].size
    for group in groups:
        _fill_gaps(group)
    return [
        group for group in (*groups, [function for function in functions if function.is_numbered]) if group
    ]


def _fill_gaps(group: list[LayoutFunction]) -> None:
    """Extend each block of unknown size to the next block, if that is in the same function.

    Functions of `group` that a binary bounds are not changed.
    """
    following = {
        previous.address: current
        for previous, current in pairwise(_sort_blocks(group))
        if previous.graph_block.function == current.graph_block.function
    }
    for function in group:
        if function.original_entry is None:
            function.blocks = [
                _extend_block(block, next_block.address, next_block)
                if (next_block := following.get(block.address))
                and (block.address < 0) == (next_block.address < 0)
                else block
                for block in function.blocks
            ]
