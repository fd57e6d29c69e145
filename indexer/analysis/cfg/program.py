"""Concatenate the runs of all chunks, and resolve the target of each control transfer."""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, count_below, make_filled_column
from cidx.core.enums import BRANCH, CALL, INDIRECT, PLAIN, RETURN, TRAP
from cidx.indexer.analysis.cfg.known_functions import (
    GROWS_STACK,
    INDIRECT_THUNK,
    ORDINARY,
    RETURN_THUNK,
    classify_function,
)
from cidx.indexer.analysis.cfg.model import NONE, find_function, find_row_near
from cidx.indexer.analysis.cfg.transfers import Transfers, get_run_size, get_transfer_offset
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import CONDITIONAL, FLOW_MASK, THROUGH_SLOT

# More traits of a run. Once linked, a BRANCH stays within its function, and one that leaves is a TAIL CALL.
TAIL: Final = 0x2_0000
HAS_CASES: Final = 0x4_0000  # an INDIRECT jump with known targets
HAS_ALL_CASES: Final = 0x10_0000  # an INDIRECT jump whose targets are all known
NO_RETURN_CALL: Final = 0x8_0000  # a CALL that does not return


def _join_columns(columns: list[vec[i64]]) -> vec[i64]:
    joined = vec[i64](capacity=sum([len(column) for column in columns]))
    for column in columns:
        joined = extend(joined, column)
    return joined


@final
class Program:
    """The runs of a whole object. Callees are numbered as its functions, then its external names."""

    def __init__(
        self,
        chunks: list[Transfers],
        functions: FunctionRanges,
        names: list[str],
        stub_targets: dict[int, str],
    ) -> None:
        self.starts = _join_columns([chunk.starts for chunk in chunks])
        self.traits = _join_columns([chunk.traits for chunk in chunks])
        self.boundaries = _join_columns([chunk.boundaries for chunk in chunks])
        self.targets = _join_columns([chunk.targets for chunk in chunks])
        self.owners = _join_columns([chunk.owners for chunk in chunks])
        self.case_jumps = _join_columns([chunk.case_jumps for chunk in chunks])
        self.case_targets = _join_columns([chunk.case_targets for chunk in chunks])
        self.functions = functions
        self.entries = functions.entries
        self.leaders = make_filled_column(len(self.starts), 0)  # the boundaries that are entries or targets
        self.callees = make_filled_column(len(self.starts), NONE)
        self.names = list(names)
        self.stub_targets = stub_targets
        self.is_stub = make_filled_column(len(names), 0)
        self.roles = vec[i64]([classify_function(name) for name in names])
        for function, target in stub_targets.items():
            self.is_stub[function] = 1
            self.roles[function] = classify_function(target)
        self._external_callees: dict[str, int] = {}

    def link(self, external: dict[int, str]) -> None:
        run: i64 = 0
        if len(self.starts) == 0:
            return
        for function in range(len(self.entries)):
            entry_run = self._find_run(self.entries[function], function, run)
            if entry_run != NONE:
                run = entry_run
                self._mark_leader(run, self.entries[function])
        for run in range(len(self.starts)):
            flow = self.traits[run] & FLOW_MASK
            if flow == BRANCH:
                self._link_branch(run, external)
            elif flow == CALL:
                self._link_call(run, external)
            elif flow == INDIRECT:
                self._link_indirect(run, external)

    def start_blocks_at(self, addresses: list[int]) -> None:
        hint: i64 = 0
        for address in addresses if len(self.starts) > 0 else []:
            run = self._find_run(address, find_function(self.functions, address), hint)
            if run != NONE:
                self._mark_leader(run, address)
                hint = run

    def get_end_address(self, run: i64) -> i64:
        return self.starts[run] + get_run_size(self.traits[run])

    def get_transfer_address(self, run: i64) -> i64:
        """Return the address of the instruction that ends `run`."""
        return self.starts[run] + get_transfer_offset(self.traits[run])

    def is_adjacent_to_next(self, run: i64) -> bool:
        """Return whether the next run, code or data, directly follows `run` in the same function."""
        return (
            run + 1 < len(self.starts)
            and self.starts[run + 1] == self.get_end_address(run)
            and self.owners[run + 1] == self.owners[run]
        )

    def can_fall_through(self, run: i64) -> bool:
        """Return whether control can fall through to the bytes after `run`."""
        traits = self.traits[run]
        flow = traits & FLOW_MASK
        if traits & CONDITIONAL or flow == PLAIN or flow > TRAP:
            return True
        return flow == CALL and traits & (TAIL | NO_RETURN_CALL) == 0

    def _find_run(self, address: i64, function: i64, hint: i64) -> i64:
        """Return the run of `function` in which an instruction starts at `address`, or NONE."""
        run = find_row_near(self.starts, address, hint)
        if run == NONE or self.owners[run] != function or address >= self.get_end_address(run):
            return NONE
        offset = address - self.starts[run]
        return run if offset < 63 and (self.boundaries[run] >> offset) & 1 else i64(NONE)

    def _mark_leader(self, run: i64, address: i64) -> None:
        self.leaders[run] |= 1 << (address - self.starts[run])

    def _set_flow(self, run: i64, flow: i64) -> None:
        self.traits[run] = self.traits[run] & ~FLOW_MASK | flow

    def _link_branch(self, run: i64, external: dict[int, str]) -> None:
        target = self.targets[run]
        owner = self.owners[run]
        target_run = self._find_run(target, owner, run)
        if (
            target_run != NONE
            and target > self.get_transfer_address(target_run)
            and self.is_adjacent_to_next(target_run)
        ):
            # A delay slot that is jumped to executes without its branch, and falls through.
            target = self.targets[run] = self.get_end_address(target_run)
            target_run = self._find_run(target, owner, target_run)
        if target == self.entries[owner] and self._is_after_stack_growth(run):
            self._link_tail_call(run, external)
        elif target_run != NONE:
            self._mark_leader(target_run, target)
        elif target == NO_VALUE:
            self._link_indirect(run, external)
        elif find_function(self.functions, target) == owner:
            self._set_flow(run, INDIRECT)  # into data or the middle of an instruction
        elif self._is_branch_past_end(run):
            self._set_flow(run, PLAIN)
        else:
            self._link_tail_call(run, external)

    def _is_after_stack_growth(self, run: i64) -> bool:
        """Return whether `run` follows a call that grows the stack. A Go function then restarts, which is no loop."""
        run -= 1
        while run >= 0 and self.traits[run] & FLOW_MASK == PLAIN:
            run -= 1
        return run >= 0 and self.callees[run] != NONE and self.roles[self.callees[run]] == GROWS_STACK

    def _is_branch_past_end(self, run: i64) -> bool:
        """Return whether `run` conditionally branches past the end of its function.

        For __builtin_unreachable, compilers may branch to an empty block there.
        """
        target = self.targets[run]
        return (
            self.traits[run] & CONDITIONAL != 0
            and find_function(self.functions, target) == NONE
            and find_function(self.functions, target - 1) == self.owners[run]
        )

    def _link_indirect(self, run: i64, external: dict[int, str]) -> None:
        self._set_flow(run, INDIRECT)
        jump = self.get_transfer_address(run)
        owner = self.owners[run]
        first = count_below(self.case_jumps, jump)
        last = count_at_most(self.case_jumps, jump)
        if first == last:
            if self.traits[run] & THROUGH_SLOT or jump in external or self.is_stub[owner]:
                self._link_tail_call(run, external)
            return
        is_complete = self.case_targets[last - 1] != NO_VALUE
        if not is_complete:
            last -= 1
        for case in range(first, last):
            if self._find_run(self.case_targets[case], owner, run) == NONE:
                return
        for case in range(first, last):
            target = self.case_targets[case]
            self._mark_leader(self._find_run(target, owner, run), target)
        self.traits[run] |= HAS_CASES | (HAS_ALL_CASES if is_complete else 0)

    def _link_tail_call(self, run: i64, external: dict[int, str]) -> None:
        self._set_flow(run, CALL | TAIL)
        self._link_call(run, external)

    def _link_call(self, run: i64, external: dict[int, str]) -> None:
        target = self.targets[run]
        if target != NO_VALUE:
            callee = find_function(self.functions, target)
        else:
            name = external.get(self.get_transfer_address(run))
            callee = self._intern_external_callee(name) if name else i64(NONE)
        role = self.roles[callee] if callee != NONE else i64(ORDINARY)
        is_tail = self.traits[run] & TAIL != 0
        if role == RETURN_THUNK and is_tail:
            self._set_flow(run, RETURN)
        elif role == INDIRECT_THUNK:
            self._set_flow(run, INDIRECT if is_tail else CALL)
            self.targets[run] = NO_VALUE
        elif not is_tail and callee == self.owners[run] and target == self.get_end_address(run):
            self._set_flow(run, PLAIN)  # a call of the next instruction only reads the program counter
        else:
            self.callees[run] = callee

    def _intern_external_callee(self, name: str) -> i64:
        if name not in self._external_callees:
            self._external_callees[name] = len(self.names)
            self.names.append(name)
            self.roles = append(self.roles, classify_function(name))
        return self._external_callees[name]
