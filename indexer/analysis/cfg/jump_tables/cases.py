"""Read the targets out of a located table."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most
from cidx.core.enums import DATA
from cidx.indexer.analysis.cfg.jump_tables.bound import MAX_ENTRIES, Bound
from cidx.indexer.analysis.cfg.jump_tables.code import InstructionGraph
from cidx.indexer.analysis.cfg.jump_tables.locate import JumpTable
from cidx.indexer.analysis.cfg.model import NONE, find_function

# The kinds of target that a table entry can have.
_CASE: Final = 0
_NO_TARGET: Final = 1  # a null label, or the empty block of an unreachable case at the function's end
_OTHER_FUNCTION: Final = 2  # a cold part that no symbol links to this function, or a sign of the table's end
_NO_CODE: Final = 3

_ENTRIES_PER_READ: Final = 256


def read_cases(
    graph: InstructionGraph, jump: i64, table: JumpTable, bound: Bound, table_starts: vec[i64]
) -> set[int]:
    """Return the targets in `table` within the function of `jump`, including NO_VALUE if there may be others."""
    entry_count: i64 = bound.entries
    next_table = count_at_most(table_starts, table.address)
    capacity = (
        (table_starts[next_table] - table.address) // table.width
        if next_table < len(table_starts)
        else entry_count + 1
    )
    # Almost any byte or half word gives an address in the function, so narrow entries do not reveal a table's end.
    is_narrow = table.width < 4
    if is_narrow and not bound.checked and capacity > entry_count:
        return set()
    entry_count = min(entry_count, capacity)
    owner = find_function(graph.functions, graph.addresses[jump])
    cases: set[int] = set()
    entries = b""
    for number in range(entry_count):
        if not graph.consume_visit():
            return set()
        if number % _ENTRIES_PER_READ == 0:
            entries = graph.read(table.address + number * table.width, _ENTRIES_PER_READ * table.width)
        offset = number % _ENTRIES_PER_READ * table.width
        if offset + table.width > len(entries):
            return set() if bound.checked or is_narrow else cases
        target = table.origin + (_read_entry(entries, offset, table) << table.shift)
        kind = _classify_target(graph, target, owner, jump)
        if bound.checked:
            if kind == _NO_CODE:
                return set()
        elif is_narrow:
            if kind != _CASE or not _starts_block(graph, target, jump):
                return set()
        elif kind == _NO_CODE or (
            table.origin and _can_start_table(graph, target, number * table.width, jump)
        ):
            return cases
        elif kind == _OTHER_FUNCTION:
            return cases | {NO_VALUE}
        if kind != _NO_TARGET:
            cases.add(target if kind == _CASE else NO_VALUE)
    return cases | {NO_VALUE} if entry_count == MAX_ENTRIES else cases


def _read_entry(entries: bytes, offset: i64, table: JumpTable) -> i64:
    value: i64 = 0
    for byte_index in range(table.width):
        value |= i64(entries[offset + byte_index]) << (8 * byte_index)
    unused_bits = 64 - 8 * table.width
    return value << unused_bits >> unused_bits if table.signed else value


def _classify_target(graph: InstructionGraph, target: i64, owner: i64, hint: i64) -> i64:
    target_owner = find_function(graph.functions, target)
    if target_owner != owner:
        if target == 0 or find_function(graph.functions, target - 1) == owner:
            return _NO_TARGET
        return _NO_CODE if target_owner == NONE else _OTHER_FUNCTION
    range_index = count_at_most(graph.functions.starts, target) - 1
    if graph.find_row(graph.functions.starts[range_index], hint) == NONE:
        return _CASE  # in another chunk: checked once the chunks are joined
    row = graph.find_row(target, hint)
    return _NO_CODE if row == NONE or graph.get_flow(row) == DATA else _CASE


def _starts_block(graph: InstructionGraph, target: i64, hint: i64) -> bool:
    row = graph.find_row(target, hint)
    return row != NONE and graph.starts_block(row)


def _can_start_table(graph: InstructionGraph, target: i64, offset: i64, hint: i64) -> bool:
    """Return whether the entry at `offset`, with `target`, may be the start of another chunk's table.

    The next chunk's tables are unknown, and their entries, added to too low an origin, may point into this
    chunk.
    """
    return target + offset >= graph.get_end_address(len(graph.addresses) - 1) and not _starts_block(
        graph, target, hint
    )


def read_thumb_cases(graph: InstructionGraph, jump: i64) -> set[int]:
    """Return the targets of the TBB or TBH [pc, r] at row `jump`.

    The table is the data that follows the instruction, and counts half words from its own start.
    """
    instruction = graph.read(graph.addresses[jump], 4)
    if len(instruction) < 4 or int.from_bytes(instruction, "little") & 0xFFE0_FFFF != 0xF000_E8DF:
        return set()
    width = 2 if instruction[2] & 0x10 else 1
    last = jump
    while last + 1 < len(graph.addresses) and graph.get_flow(last + 1) == DATA:
        last += 1
    start = graph.get_end_address(jump)
    data = graph.read(start, graph.get_end_address(last) - start)
    entries = {
        int.from_bytes(data[offset : offset + width], "little") for offset in range(0, len(data), width)
    }
    return {start + 2 * entry for entry in entries if entry}  # a zero pads the table
