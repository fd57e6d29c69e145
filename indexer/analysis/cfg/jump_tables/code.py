"""The rows of one chunk as a graph that can be walked backwards."""

from collections.abc import Callable
from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, make_filled_column
from cidx.core.enums import BRANCH, CALL, DATA, PLAIN, TRAP
from cidx.indexer.analysis.cfg.jump_tables.effect import Effect
from cidx.indexer.analysis.cfg.model import NONE, find_row_near
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import CONDITIONAL, FLOW_MASK, PADDING, SIZE_MASK, SIZE_SHIFT, DecodedRows

# All searches together visit each row at most this many times, which keeps the time linear in any code.
_VISITS_PER_ROW: Final = 100
_BASE_VISIT_BUDGET: Final = 2_000_000

_STARTS_RANGE: Final = 1
_IS_ENTRY: Final = 2
_SEARCH_SHIFT: Final = 2


@final
class InstructionGraph:
    def __init__(
        self,
        decoded: DecodedRows,
        functions: FunctionRanges,
        read: Callable[[int, int], bytes],
        lift: Callable[[bytes, int], Effect],
    ) -> None:
        self.addresses = decoded.addresses
        self.functions = functions
        self.read = read
        self.reached_dead_end = False  # a search reached a row with no known predecessor
        self.reached_entry = False
        self._forms = decoded.forms
        self._form_traits = decoded.form_traits
        self._lift = lift
        self._effects: dict[int, Effect] = {}  # by form, or by ~row where the address matters
        self._call_effect = Effect()
        self._call_effect.sets_flags = True
        self._visit_budget: i64 = _BASE_VISIT_BUDGET + _VISITS_PER_ROW * len(self.addresses)
        self._search_count: i64 = 0
        self._marks = make_filled_column(
            len(self.addresses), 0
        )  # two flags, then the last search to visit the row
        # For each row, a linked list of the rows that jump to it.
        self._first_jumps = make_filled_column(len(self.addresses), NONE)
        self._next_jumps = vec[i64]()
        self._jumps = vec[i64]()
        self._mark_ranges()
        targets = decoded.targets
        for row in range(len(targets)):
            if targets[row] != NO_VALUE and self.get_flow(row) == BRANCH:
                self.add_jump(row, targets[row])

    def _mark_ranges(self) -> None:
        functions = self.functions
        row: i64 = 0
        first = count_at_most(functions.ends, self.addresses[0])
        for range_index in range(
            first, count_at_most(functions.starts, self.addresses[len(self.addresses) - 1])
        ):
            start = functions.starts[range_index]
            start_row = self.find_row(start, row)
            if start_row != NONE:
                row = start_row
                is_entry = start == functions.entries[functions.owners[range_index]]
                self._marks[row] = _STARTS_RANGE | (_IS_ENTRY if is_entry else 0)

    def add_jump(self, row: i64, target: i64) -> None:
        target_row = self.find_row(target, row)
        if target_row != NONE:
            self._next_jumps = append(self._next_jumps, self._first_jumps[target_row])
            self._first_jumps[target_row] = len(self._jumps)
            self._jumps = append(self._jumps, row)

    def find_row(self, address: i64, hint: i64) -> i64:
        row = find_row_near(self.addresses, address, hint)
        return row if row != NONE and self.addresses[row] == address else i64(NONE)

    def get_traits(self, row: i64) -> i64:
        return self._form_traits[self._forms[row]]

    def get_flow(self, row: i64) -> i64:
        return self.get_traits(row) & FLOW_MASK

    def get_end_address(self, row: i64) -> i64:
        return self.addresses[row] + ((self.get_traits(row) >> SIZE_SHIFT) & SIZE_MASK)

    def get_effect(self, row: i64) -> Effect:
        """Return the effect of the instruction at `row`.

        A call affects only the flags: code reads only the registers that it knows to be preserved.
        """
        if self.get_flow(row) == CALL:
            return self._call_effect
        effect = self._effects.get(self._forms[row])
        if effect is None:
            effect = self._effects.get(~row)
        if effect is None:
            address = self.addresses[row]
            effect = self._lift(self.read(address, self.get_end_address(row) - address), address)
            self._effects[~row if effect.is_pc_relative else self._forms[row]] = effect
        return effect

    def consume_visit(self) -> bool:
        self._visit_budget -= 1
        return self._visit_budget > 0

    def is_entry(self, row: i64) -> bool:
        return self._marks[row] & _IS_ENTRY != 0

    def is_jump_target(self, row: i64) -> bool:
        return self._first_jumps[row] != NONE

    def list_jumps_to(self, row: i64) -> vec[i64]:
        rows = vec[i64]()
        link = self._first_jumps[row]
        while link != NONE:
            rows = append(rows, self._jumps[link])
            link = self._next_jumps[link]
        return rows

    def is_fall_through_target(self, row: i64) -> bool:
        """Return whether the previous row falls through to `row`. Padding does only if it is itself reachable."""
        while (
            row > 0
            and not self._marks[row] & _STARTS_RANGE
            and self.get_end_address(row - 1) == self.addresses[row]
        ):
            row -= 1
            traits = self.get_traits(row)
            flow = traits & FLOW_MASK
            if flow != PLAIN or not traits & PADDING or self.is_jump_target(row) or self.is_entry(row):
                return traits & CONDITIONAL != 0 or flow == PLAIN or flow == CALL or TRAP < flow < DATA
            if not self.consume_visit():
                break
        return False

    def starts_block(self, row: i64) -> bool:
        """Return whether a block starts at `row` for a reason other than a jump table."""
        return (
            self.is_jump_target(row)
            or not self.is_fall_through_target(row)
            or self.get_flow(row - 1) != PLAIN
        )

    def find_definitions(self, location: i64, use_row: i64) -> vec[i64]:
        """Return the reaching definitions of `location` at `use_row`.

        A call may not return, so paths through a call are searched only while no other path has a definition.
        """
        self._search_count += 1
        definitions = vec[i64]()
        pending = make_filled_column(1, use_row)
        calls = vec[i64]()
        while len(pending):
            pending, row = pop(pending)
            if self.is_entry(row):
                self.reached_entry = True
            else:
                predecessors = self.list_jumps_to(row)
                if self.is_fall_through_target(row):
                    predecessors = append(predecessors, row - 1)
                self.reached_dead_end = self.reached_dead_end or len(predecessors) == 0
                for predecessor in predecessors:
                    if not self.consume_visit():
                        return vec[i64]()
                    if not self._is_first_visit(predecessor):
                        continue
                    flow = self.get_flow(predecessor)
                    if flow == CALL:
                        calls = append(calls, predecessor)
                    elif flow != BRANCH and self.get_effect(predecessor).is_modified(location):
                        definitions = append(definitions, predecessor)
                    else:
                        pending = append(pending, predecessor)
            if len(pending) == 0 and len(definitions) == 0:
                pending, calls = calls, pending
        return definitions

    def _is_first_visit(self, row: i64) -> bool:
        marks = self._marks[row]
        self._marks[row] = self._search_count << _SEARCH_SHIFT | marks & (_STARTS_RANGE | _IS_ENTRY)
        return marks >> _SEARCH_SHIFT != self._search_count
