"""Resolve the indirect jumps of one chunk."""

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most
from cidx.core.enums import DATA, PLAIN
from cidx.indexer.analysis.cfg.jump_tables.a64 import decode_a64_effect
from cidx.indexer.analysis.cfg.jump_tables.bound import Bound, find_bound
from cidx.indexer.analysis.cfg.jump_tables.cases import read_cases, read_thumb_cases
from cidx.indexer.analysis.cfg.jump_tables.code import InstructionGraph
from cidx.indexer.analysis.cfg.jump_tables.effect import NO_LOCATION, OPAQUE, Effect, is_memory
from cidx.indexer.analysis.cfg.jump_tables.locate import JumpTable, locate_tables
from cidx.indexer.analysis.cfg.model import NONE
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import PADDING, DecodedRows

_MAX_NESTING: Final = 4  # of switches whose table address is loaded outside another switch
_MAX_EPILOGUE_LENGTH: Final = 8


class ResolvedJumps(NamedTuple):
    """The resolved jumps of a chunk, each identified by its address."""

    cases: dict[int, set[int]]  # NO_VALUE among the targets means that there may be others
    tail_calls: set[int]


def resolve_jumps(
    decoded: DecodedRows,
    isa: str,
    functions: FunctionRanges,
    read: Callable[[int, int], bytes],
    jumps: list[int],
) -> ResolvedJumps:
    if not jumps or isa not in ("x86-64", "i386", "a64", "a32", "t32"):
        return ResolvedJumps({}, set())
    pointer_size = 4 if isa == "i386" else 8
    if isa in ("x86-64", "i386"):
        from cidx.indexer.analysis.cfg.jump_tables.x86 import decode_x86_effect  # iced is slow to import

        graph = InstructionGraph(decoded, functions, read, partial(decode_x86_effect, bits=8 * pointer_size))
    else:
        graph = InstructionGraph(decoded, functions, read, decode_a64_effect)
    rows: list[int] = [graph.find_row(jump, 0) for jump in jumps]
    if isa in ("a32", "t32"):
        rows = [row for row in rows if decoded.form_isas[decoded.forms[row]] == "t32"]
        return ResolvedJumps({graph.addresses[row]: read_thumb_cases(graph, row) for row in rows}, set())
    cases = _resolve_switches(graph, rows, pointer_size)
    has_unreachable_code: dict[int, bool] = {}
    tail_calls = [
        row for row in rows if not cases.get(row) and _is_tail_call(graph, row, has_unreachable_code)
    ]
    return ResolvedJumps(
        {graph.addresses[row]: targets for row, targets in cases.items()},
        {graph.addresses[row] for row in tail_calls},
    )


def _resolve_switches(graph: InstructionGraph, rows: list[int], pointer_size: i64) -> dict[int, set[int]]:
    """Return the targets of the jumps in `rows`, by row.

    Resolved cases add predecessors, so jumps whose search reached a dead end are retried.
    """
    located: dict[int, list[tuple[JumpTable, Bound]]] = {}
    incomplete: set[int] = set()
    cases: dict[int, set[int]] = {}
    for _ in range(_MAX_NESTING):
        retry_rows: list[int] = []
        located_rows: set[int] = set()
        for row in rows:
            graph.reached_dead_end = False
            tables = locate_tables(graph, row, pointer_size)
            if any(tables):
                located[row] = [
                    (table, find_bound(graph, table.index, table.load_row)) for table in tables if table
                ]
                located_rows.add(row)
                incomplete.discard(row)
            if not all(tables):
                incomplete.add(row)
                if graph.reached_dead_end:
                    retry_rows.append(row)
        if not located_rows:
            break
        # A new table may truncate an unchecked one that was read before.
        starts = vec[i64](sorted({table.address for pairs in located.values() for table, _ in pairs}))
        for row, pairs in located.items():
            if row in located_rows or not all(bound.checked for _, bound in pairs):
                cases[row] = _read_all_cases(graph, row, pairs, starts, row not in incomplete)
        for row in located_rows:
            for target in cases[row]:
                graph.add_jump(row, target)
        rows = retry_rows
    return cases


def _read_all_cases(
    graph: InstructionGraph,
    jump: i64,
    tables: list[tuple[JumpTable, Bound]],
    starts: vec[i64],
    is_complete: bool,
) -> set[int]:
    cases: set[int] = set() if is_complete else {NO_VALUE}
    for table, bound in tables:
        cases |= read_cases(graph, jump, table, bound, starts) or {NO_VALUE}
    return set() if cases == {NO_VALUE} else cases


def _is_tail_call(graph: InstructionGraph, jump: i64, has_unreachable_code: dict[int, bool]) -> bool:
    """Return whether the unresolved jump at row `jump` is a tail call.

    A jump through a plain pointer is one if the stack frame has been released, or if its range has no
    unreachable code. `has_unreachable_code` caches the latter by range index.
    """
    if not _is_through_pointer(graph, jump):
        return False
    row = jump
    while (
        jump - row < _MAX_EPILOGUE_LENGTH
        and graph.is_fall_through_target(row)
        and graph.get_flow(row - 1) == PLAIN
    ):
        row -= 1
        if graph.get_effect(row).releases_stack:
            return True
    range_index = count_at_most(graph.functions.starts, graph.addresses[jump]) - 1
    if range_index not in has_unreachable_code:
        has_unreachable_code[range_index] = _has_unreachable_code(graph, range_index, jump)
    return not has_unreachable_code[range_index]


def _is_through_pointer(graph: InstructionGraph, jump: i64) -> bool:
    effect = graph.get_effect(jump)
    if effect.source == NO_LOCATION or is_memory(effect.source):
        return effect.source != NO_LOCATION and effect.index == NO_LOCATION
    return all(
        _is_plain_pointer(graph.get_effect(row)) for row in graph.find_definitions(effect.source, jump)
    )


def _is_plain_pointer(effect: Effect) -> bool:
    return effect.index == NO_LOCATION and effect.kind != OPAQUE


def _has_unreachable_code(graph: InstructionGraph, range_index: i64, hint: i64) -> bool:
    first = graph.find_row(graph.functions.starts[range_index], hint)
    if first == NONE or not graph.is_entry(first):
        return True
    for row in range(first + 1, count_at_most(graph.addresses, graph.functions.ends[range_index] - 1)):
        is_padding_or_data = graph.get_traits(row) & PADDING != 0 or graph.get_flow(row) == DATA
        if not is_padding_or_data and not graph.is_jump_target(row) and not graph.is_fall_through_target(row):
            return True
    return False
