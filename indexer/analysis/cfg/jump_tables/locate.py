"""Trace the target of an indirect jump back to the table that it is read from."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.indexer.analysis.cfg.jump_tables.code import InstructionGraph
from cidx.indexer.analysis.cfg.jump_tables.effect import (
    COPY,
    NO_LOCATION,
    SUM,
    Effect,
    is_memory,
    is_stack_slot,
)

_MAX_STEPS: Final = 6  # instructions in the longest chain that is followed
_MAX_COPIES: Final = 2000  # of one constant


@final
class JumpTable:
    """A jump table, whose targets are origin + (entry << shift). `load_row` reads the entry's number from `index`."""

    def __init__(self, width: i64, signed: bool) -> None:
        self.address: i64 = 0
        self.width = width
        self.signed = signed
        self.origin: i64 = 0
        self.shift: i64 = 0
        self.index: i64 = NO_LOCATION
        self.load_row: i64 = 0


def locate_tables(graph: InstructionGraph, jump: i64, pointer_size: i64) -> list[JumpTable | None]:
    """Return the table of each path to the row `jump`, with None for a path that has no table."""
    effect = graph.get_effect(jump)
    if effect.source == NO_LOCATION or is_memory(effect.source):
        return [None if effect.source == NO_LOCATION else _trace_load(graph, effect, jump)]
    tables: list[JumpTable | None] = []
    pending: list[tuple[int, int]] = [(effect.source, jump)]
    seen: set[int] = set()
    while pending:
        location, use_row = pending.pop()
        graph.reached_entry = False
        rows = graph.find_definitions(location, use_row)
        if graph.reached_entry or len(rows) == 0:
            tables.append(None)
        for row in rows:
            if row in seen:
                continue
            seen.add(row)
            effect = graph.get_effect(row)
            if effect.destination != location:
                tables.append(None)
            elif effect.kind == COPY and effect.width == pointer_size and _is_local(effect.source):
                pending.append((effect.source, row))
            else:
                table = _trace_definition(graph, row, _MAX_STEPS)
                tables.append(table if table and (table.origin or table.width == pointer_size) else None)
    return tables


def _is_local(location: i64) -> bool:
    return not is_memory(location) or is_stack_slot(location)


def _trace_location(
    graph: InstructionGraph, location: i64, use_row: i64, remaining_steps: i64
) -> JumpTable | None:
    """Return the table whose entry is in `location` at `use_row`, or None."""
    if location == NO_LOCATION or remaining_steps == 0:
        return None
    rows = graph.find_definitions(location, use_row)
    if len(rows) != 1 or graph.get_effect(rows[0]).destination != location:
        return None
    return _trace_definition(graph, rows[0], remaining_steps - 1)


def _trace_definition(graph: InstructionGraph, row: i64, remaining_steps: i64) -> JumpTable | None:
    effect = graph.get_effect(row)
    if effect.kind == COPY:
        if not _is_local(effect.source):
            return _trace_load(graph, effect, row)
        return _apply_extension(_trace_location(graph, effect.source, row, remaining_steps), effect)
    if effect.kind != SUM or effect.base == NO_LOCATION or effect.index == NO_LOCATION:
        return None
    origin_location = effect.base
    table = _trace_location(graph, effect.base, row, remaining_steps) if effect.shift == 0 else None
    if table:
        origin_location = effect.index
    else:
        table = _apply_extension(_trace_location(graph, effect.index, row, remaining_steps), effect)
    if table is None or table.origin != 0:
        return None
    origin = _find_constant(graph, origin_location, row)
    if origin == NO_VALUE:
        return None
    table.origin, table.shift = origin + effect.offset, effect.shift
    return table


def _apply_extension(table: JumpTable | None, effect: Effect) -> JumpTable | None:
    if table is None or effect.width < table.width:
        return None
    if effect.width == table.width:
        table.signed = effect.signed
    return table


def _trace_load(graph: InstructionGraph, load: Effect, row: i64) -> JumpTable | None:
    table = JumpTable(load.width, load.signed)
    return table if _add_sum(graph, table, load, row, _MAX_STEPS) and table.index != NO_LOCATION else None


def _add_sum(
    graph: InstructionGraph, table: JumpTable, effect: Effect, row: i64, remaining_steps: i64
) -> bool:
    """Split the sum `effect` into the address of `table` and its index, scaled by the width of an entry."""
    table.address += effect.offset
    if effect.index != NO_LOCATION and i64(1) << effect.shift == table.width and table.index == NO_LOCATION:
        table.index, table.load_row = effect.index, row
    elif effect.index != NO_LOCATION and (
        effect.shift or not _add_term(graph, table, effect.index, row, remaining_steps)
    ):
        return False
    return effect.base == NO_LOCATION or _add_term(graph, table, effect.base, row, remaining_steps)


def _add_term(
    graph: InstructionGraph, table: JumpTable, location: i64, use_row: i64, remaining_steps: i64
) -> bool:
    if table.index != NO_LOCATION:
        value = _find_constant(graph, location, use_row)
        table.address += value if value != NO_VALUE else 0
        return value != NO_VALUE
    rows = graph.find_definitions(location, use_row)
    if len(rows) != 1 or remaining_steps == 0:
        return False
    effect = graph.get_effect(rows[0])
    if effect.kind == COPY and not is_memory(effect.source):
        return _add_term(graph, table, effect.source, rows[0], remaining_steps - 1)
    return effect.kind == SUM and _add_sum(graph, table, effect, rows[0], remaining_steps - 1)


def _find_constant(graph: InstructionGraph, location: i64, use_row: i64) -> i64:
    """Return the value of `location` at `use_row` if all known paths agree on it, else NO_VALUE.

    Spills and reloads may form cycles.
    """
    constant: i64 = NO_VALUE
    pending: list[tuple[int, int, int]] = [(location, use_row, 0)]
    seen = set(pending)
    while pending:
        location, use_row, offset = pending.pop()
        if len(seen) > _MAX_COPIES or not _is_local(location):
            return NO_VALUE
        for row in graph.find_definitions(location, use_row):
            effect = graph.get_effect(row)
            is_offset = effect.kind == SUM and effect.index == NO_LOCATION
            if effect.destination != location or not (is_offset or effect.kind == COPY):
                return NO_VALUE
            if is_offset and effect.base == NO_LOCATION:
                if constant != NO_VALUE and constant != offset + effect.offset:
                    return NO_VALUE
                constant = offset + effect.offset
                continue
            source_state: tuple[int, int, int] = (
                (effect.base, row, offset + effect.offset) if is_offset else (effect.source, row, offset)
            )
            if source_state not in seen:
                seen.add(source_state)
                pending.append(source_state)
    return constant
