"""Find how many entries of a table its index can select."""

from typing import Final, NamedTuple

from mypy_extensions import i64

from cidx.core.enums import CALL
from cidx.indexer.analysis.cfg.jump_tables.code import InstructionGraph
from cidx.indexer.analysis.cfg.jump_tables.effect import AT_MOST, COPY, LIMITED, NO_LOCATION, SUM, Effect
from cidx.isa.model import CONDITIONAL

MAX_ENTRIES: Final = 1 << 16
_MAX_VISITS: Final = 400


class Bound(NamedTuple):
    entries: int
    checked: bool  # by a comparison or a mask, not just by the size of a type


class _PathState(NamedTuple):
    """The state of one backward path from the jump, just before `row`."""

    row: int
    location: int  # of the index
    entries: int  # the limit that the index's type implies
    condition: int  # on the flags, established by a later branch
    tested: int  # a location known to be below `tested_entries`; possibly a copy of the index
    tested_entries: int
    # The index and the tested value are their locations plus these. MSVC computes `key - first_case` twice.
    addend: int = 0
    tested_addend: int = 0


def find_bound(graph: InstructionGraph, index: i64, load_row: i64) -> Bound:
    """Return the largest bound of the location `index` on any path to the row `load_row`, which reads it."""
    entries = 0
    checked = True
    pending = [_PathState(load_row, index, MAX_ENTRIES, 0, NO_LOCATION, 0)]
    seen = set(pending)
    while pending:
        state = pending.pop()
        if graph.is_entry(state.row) or len(seen) > _MAX_VISITS or not graph.consume_visit():
            entries, checked = max(entries, state.entries), False
            continue
        for predecessor, taken in _list_predecessors(graph, state.row):
            effect = graph.get_effect(predecessor)
            previous_state = _step_back(state, predecessor, effect, taken)
            if isinstance(previous_state, Bound):
                entries, checked = max(entries, previous_state.entries), checked and previous_state.checked
            elif previous_state not in seen:
                seen.add(previous_state)
                pending.append(previous_state)
    return Bound(entries, checked) if entries else Bound(MAX_ENTRIES, False)


def _list_predecessors(graph: InstructionGraph, row: i64) -> list[tuple[int, int]]:
    """Return the predecessors of `row`, each with 1 for a taken branch, -1 for one not taken, or else 0."""
    predecessors: list[tuple[int, int]] = [(jump, 1) for jump in graph.list_jumps_to(row)]
    # A call that is followed by a jump target may not return.
    if graph.is_fall_through_target(row) and not (predecessors and graph.get_flow(row - 1) == CALL):
        predecessors.append((row - 1, -1 if graph.get_traits(row - 1) & CONDITIONAL else 0))
    return predecessors


def _adds_constant(effect: Effect, destination: int) -> bool:
    """Return whether `effect` sets `destination` to another location plus a constant."""
    is_offset = effect.kind == SUM and effect.base != NO_LOCATION and effect.index == NO_LOCATION
    return is_offset and effect.destination == destination and effect.base != destination


def _step_back(state: _PathState, row: int, effect: Effect, taken: int) -> _PathState | Bound:
    _, location, entries, condition, tested, tested_entries, addend, tested_addend = state
    if tested != NO_LOCATION and effect.is_modified(tested):
        if _adds_constant(effect, tested):
            tested, tested_addend = effect.base, tested_addend + effect.offset
        else:
            tested = effect.source if effect.kind == COPY and effect.destination == tested else NO_LOCATION
    if addend == 0 and _adds_constant(effect, location):
        location, addend = effect.base, effect.offset
    elif effect.is_modified(location):
        if effect.destination != location or addend:
            return Bound(entries, False)
        if effect.kind == LIMITED and 0 <= effect.limit < entries:
            return Bound(effect.limit + 1, True)
        if effect.kind == SUM and effect.base == effect.index == NO_LOCATION and 0 <= effect.offset < entries:
            return Bound(effect.offset + 1, True)
        if effect.kind != COPY:
            return Bound(entries, False)
        location = effect.source
        if effect.width == 1 and not effect.signed:
            entries = 256
    if effect.sets_flags:
        is_test = condition > 0 and effect.compared != NO_LOCATION and 0 <= effect.limit < MAX_ENTRIES
        if is_test and (tested == NO_LOCATION or tested_addend or effect.compared == location):
            tested_addend = 0
            tested, tested_entries = effect.compared, effect.limit + (1 if condition == AT_MOST else 0)
        condition = 0
    if tested == location and tested_addend == addend:
        return Bound(min(entries, tested_entries), True)
    if effect.condition * taken > 0:
        condition = effect.condition * taken
    return _PathState(row, location, entries, condition, tested, tested_entries, addend, tested_addend)
