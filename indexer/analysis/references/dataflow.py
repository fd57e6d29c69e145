"""The references of a load/store architecture's code, by constant propagation through each function.

An address is built by several instructions, which a compiler moves apart: `adrp` may precede a loop that uses it.
"""

from collections.abc import Callable
from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, count_below, make_filled_column
from cidx.core.enums import ADDRESS, BRANCH, CALL, DATA, INDIRECT, INFERRED, RETURN, TRAP
from cidx.indexer.analysis.cfg.transfers import Transfers
from cidx.indexer.analysis.references.chunk import Chunk
from cidx.indexer.analysis.references.evaluator import NO_REFERENCE, Evaluator
from cidx.indexer.analysis.references.registers import KNOWN_ADDRESS, LIKELY_ADDRESS, RegisterState
from cidx.isa.classifier import get_instruction_size
from cidx.isa.model import CONDITIONAL, FLOW_MASK
from cidx.isa.operands.effects import ACCESS_FROM_PC, ADD_PC, EffectDecoder
from cidx.isa.operands.riscv import GLOBAL_POINTER

_NO_LABEL: Final = -1
_UNREACHED: Final = 0


@final
class _Label:
    """A branch target, or a row at which a walk starts."""

    def __init__(self) -> None:
        self.row: i64 = 0
        self.walk: i64 = _UNREACHED  # the number of the walk that reached it
        self.is_queued = False
        self.state = RegisterState()


@final
class DataflowFinder:
    """Each walk starts at the first row that none has reached, and leaves the labels of earlier walks alone.

    A call may not return, so it does not flow into a label. Its state is kept in case nothing else reaches that.
    """

    def __init__(
        self, chunk: Chunk, effects: EffectDecoder, transfers: Transfers, read: Callable[[int, int], bytes]
    ) -> None:
        self._chunk = chunk
        self._effects = effects
        self._evaluator = Evaluator(chunk, effects, read)
        self._case_jumps, self._case_targets = transfers.case_jumps, transfers.case_targets
        self._code = b""
        self._start: i64 = 0
        self._state = RegisterState()
        self._labels: list[_Label] = []  # reused for each function
        self._label_count: i64 = 0
        self._queue = vec[i64]()
        self._walk: i64 = 0
        self._first_row: i64 = 0
        self._end_row: i64 = 0
        # By row, from the function's first. A later visit, which knows less, replaces the result.
        self._label_numbers = vec[i64]()
        self._kinds = vec[i64]()  # NO_VALUE until the row is visited
        self._targets = vec[i64]()
        self._masks = vec[i64]()
        self._names: list[str] = []
        self._pc_offsets: set[int] = set()  # constants that looked like addresses until the PC was added

    def scan(self, code: bytes, start: i64, first_row: i64, end_row: i64) -> None:
        """Add the references of `code`, which is at `start` and has the rows from `first_row` to `end_row`."""
        self._code, self._start = code, start
        addresses, function_starts = self._chunk.addresses, self._chunk.function_starts
        self._end_row = first_row
        while self._end_row < end_row:
            self._first_row, self._end_row = self._end_row, end_row
            next_function = count_at_most(function_starts, addresses[self._first_row])
            if next_function < len(function_starts):
                self._end_row = min(end_row, count_below(addresses, function_starts[next_function]))
            self._scan_function()

    def _scan_function(self) -> None:
        chunk, count = self._chunk, self._end_row - self._first_row
        self._label_numbers = make_filled_column(count, _NO_LABEL)
        self._kinds = make_filled_column(count, NO_VALUE)
        self._targets = make_filled_column(count, 0)
        self._masks = make_filled_column(count, 0)
        self._names = [""] * count
        self._label_count = 0
        self._pc_offsets.clear()
        self._evaluator.spills.clear()
        for row in range(self._first_row, self._end_row):
            self._visit_successors(row, False)
        for index in range(count):
            if self._kinds[index] == NO_VALUE:
                self._walk_from(self._first_row + index)
        for index in range(count):
            is_offset = self._kinds[index] == ADDRESS | INFERRED and self._targets[index] in self._pc_offsets
            if self._kinds[index] != NO_REFERENCE and not is_offset:
                address, kind = chunk.addresses[self._first_row + index], self._kinds[index]
                chunk.references.add(
                    address, kind, self._targets[index], self._names[index], 0, self._masks[index]
                )

    def _ensure_label(self, row: i64) -> i64:
        index = row - self._first_row
        if self._label_numbers[index] == _NO_LABEL:
            if self._label_count == len(self._labels):
                self._labels.append(_Label())
            label = self._labels[self._label_count]
            label.row, label.walk, label.state.known = row, _UNREACHED, 0
            self._label_numbers[index] = self._label_count
            self._label_count += 1
        return self._label_numbers[index]

    def _visit_successors(self, row: i64, propagates: bool) -> None:
        """Label the targets of `row` in this function, and if `propagates`, merge the current state into them."""
        chunk = self._chunk
        flow = chunk.traits[chunk.forms[row]] & FLOW_MASK
        if flow == BRANCH:
            self._visit_target(chunk.targets[row], propagates)
        elif flow == INDIRECT:
            address = chunk.addresses[row]
            for case in range(
                count_below(self._case_jumps, address), count_at_most(self._case_jumps, address)
            ):
                self._visit_target(self._case_targets[case], propagates)

    def _visit_target(self, target: i64, propagates: bool) -> None:
        addresses = self._chunk.addresses
        if addresses[self._first_row] <= target <= addresses[self._end_row - 1]:
            number = self._ensure_label(count_at_most(addresses, target) - 1)
            if propagates:
                self._merge_state(number)

    def _merge_state(self, number: i64) -> None:
        label = self._labels[number]
        if label.walk == _UNREACHED:
            label.walk = self._walk
            label.state.copy_from(self._state)
        elif label.walk != self._walk or not label.state.intersect(self._state):
            return
        if not label.is_queued:
            label.is_queued = True
            self._queue = append(self._queue, number)

    def _walk_from(self, row: i64) -> None:
        self._walk += 1
        number = self._ensure_label(row)
        self._state.copy_from(self._labels[number].state)
        global_pointer = self._chunk.global_pointer
        if global_pointer is not None:
            self._state.set_value(GLOBAL_POINTER, KNOWN_ADDRESS, global_pointer)
        self._merge_state(number)
        while len(self._queue):
            self._queue, number = pop(self._queue)
            label = self._labels[number]
            label.is_queued = False
            self._state.copy_from(label.state)
            self._run_block(label.row)

    def _run_block(self, row: i64) -> None:
        """Evaluate the rows from `row` to the next label, or to where control leaves."""
        chunk, state, effects = self._chunk, self._state, self._effects
        while True:
            traits = chunk.traits[chunk.forms[row]]
            flow = traits & FLOW_MASK
            self._evaluate_row(row, traits)
            self._visit_successors(row, True)
            if flow == CALL:
                state.known &= ~effects.call_results
                state.forget_addresses(effects.caller_saved)
            row += 1
            is_jump = flow == BRANCH or flow == RETURN or flow == INDIRECT or flow == TRAP
            if row == self._end_row or flow == DATA or (is_jump and not traits & CONDITIONAL):
                return
            number = self._label_numbers[row - self._first_row]
            if number != _NO_LABEL:
                if flow != CALL:
                    self._merge_state(number)
                elif self._labels[number].walk == _UNREACHED:
                    self._labels[number].state.copy_from(state)
                return

    def _evaluate_row(self, row: i64, traits: i64) -> None:
        index, address, evaluator = row - self._first_row, self._chunk.addresses[row], self._evaluator
        flow = traits & FLOW_MASK
        self._kinds[index] = NO_REFERENCE
        if flow != DATA and flow != RETURN:  # a conditional return that is not taken pops nothing
            self._effects.decode(self._code, address - self._start, get_instruction_size(traits), address)
            operation, base = self._effects.operation, self._effects.base
            adds_pc = operation == ADD_PC or operation == ACCESS_FROM_PC
            if adds_pc and self._state.get_class(base) == LIKELY_ADDRESS:
                self._pc_offsets.add(self._state.get_value(base))
            evaluator.evaluate(self._state, address)
            if evaluator.kind != NO_REFERENCE:
                self._kinds[index] = evaluator.kind
                self._targets[index] = evaluator.target
                self._masks[index] = self._effects.field_mask
                self._names[index] = evaluator.name
