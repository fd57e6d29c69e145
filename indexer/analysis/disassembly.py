"""Decoding one chunk of an object's code, and resolving its branch targets through relocations."""

from typing import NamedTuple, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, argsort_column, count_at_most, gather_rows
from cidx.core.enums import BRANCH, CALL, INDIRECT
from cidx.indexer.analysis.cfg.transfers import Transfers, find_transfers
from cidx.indexer.analysis.fingerprints.code import CodeDigests, hash_code
from cidx.indexer.analysis.references.finder import find_references
from cidx.indexer.model.instruction_records import Instructions, pack_instructions
from cidx.indexer.model.objects import BranchRelocation, DecodeTask, ExternalDecoder, Problem, Slot
from cidx.indexer.model.references import References
from cidx.isa.model import (
    AMDGCN,
    FLOW_MASK,
    INDIRECT_JUMP,
    SHOWS_TARGET,
    SIZE_MASK,
    SIZE_SHIFT,
    THROUGH_SLOT,
    DecodedRows,
)
from cidx.isa.sweep import Sweeper


class DecodedChunk(NamedTuple):
    instructions: Instructions
    references: References
    external: dict[int, str]  # callees outside the object, by the instruction that names them
    labels: tuple[int, ...] = ()  # where an external decoder starts blocks
    problem: Problem | None = None


DecodeResult = tuple[DecodedChunk, Transfers, CodeDigests]  # for the writer, the graphs and the fingerprints


def slice_between(column: BoxedColumn, start: i64, end: i64) -> vec[i64]:
    """Return the values of the sorted `column` that are greater than `start` and less than `end`."""
    sorted_values: vec[i64] = column
    return sorted_values[count_at_most(sorted_values, start) : count_at_most(sorted_values, end - 1)]


def _merge_distinct(columns: list[vec[i64]]) -> vec[i64]:
    """Return the distinct values of all `columns`, sorted."""
    all_values = vec[i64]()
    for column in columns:
        all_values = extend(all_values, column)
    distinct = vec[i64]()
    for value in gather_rows(all_values, argsort_column(all_values)):
        if len(distinct) == 0 or distinct[len(distinct) - 1] != value:
            distinct = append(distinct, value)
    return distinct


def decode_chunk(task: DecodeTask) -> DecodeResult:
    sweeper = Sweeper(task.choice)
    restarts = _merge_distinct(task.restarts)
    for run in task.runs:
        code = task.memory.read(run.start, run.end - run.start)
        if run.is_data:
            sweeper.add_data(code, run.start, run.machine)
        else:
            sweeper.add_code(code, run.start, run.machine, slice_between(restarts, run.start, run.end))
    return _resolve_targets(sweeper.finish(), task)


def decode_externally(decoder: ExternalDecoder, task: DecodeTask) -> DecodeResult:
    result = decoder(task)
    chunk, transfers, digests = _resolve_targets(
        result.decoded, task._replace(jump_tables=result.jump_tables)
    )
    chunk = DecodedChunk(
        chunk.instructions, chunk.references, result.external_callees, result.block_starts, result.problem
    )
    return chunk, transfers, digests


def _resolve_targets(decoded: DecodedRows, task: DecodeTask) -> DecodeResult:
    resolver = _TargetResolver(decoded)
    resolver.follow_slots(task.slots)
    if task.isa == AMDGCN and task.slots:
        resolver.resolve_unrelocated_targets(task.slots)
    for relocation in task.relocations:
        resolver.apply_relocation(relocation)
    decoded = decoded._replace(form_traits=resolver.traits)
    transfers = find_transfers(decoded, task.isa, task.functions, task.linked_memory.read, task.jump_tables)
    references = find_references(decoded, transfers, task)
    digests = hash_code(decoded, references, transfers, resolver.external, task)
    return DecodedChunk(pack_instructions(decoded), references, resolver.external), transfers, digests


@final
class _TargetResolver:
    def __init__(self, decoded: DecodedRows) -> None:
        self._decoded = decoded
        self._named_forms: dict[tuple[int, str], int] = {}
        self.traits = decoded.form_traits
        self.external: dict[int, str] = {}

    def follow_slots(self, slots: dict[int, Slot]) -> None:
        forms = self._decoded.forms
        targets = self._decoded.targets
        for row in range(i64(len(forms))):
            if self.traits[forms[row]] & THROUGH_SLOT:
                self._follow_slot(row, slots.get(targets[row]))

    def resolve_unrelocated_targets(self, slots: dict[int, Slot]) -> None:
        """Correct the targets that were computed from operands that the linker has not yet relocated."""
        forms = self._decoded.forms
        targets = self._decoded.targets
        for row in range(i64(len(forms))):
            if self.traits[forms[row]] & INDIRECT_JUMP and targets[row] in slots:
                self._follow_slot(row, slots[targets[row]])

    def _follow_slot(self, row: i64, slot: Slot | None) -> None:
        targets = self._decoded.targets
        targets[row] = NO_VALUE if slot is None or slot.target is None else slot.target
        if slot is not None and slot.target is None:
            self.external[self._decoded.addresses[row]] = slot.name

    def apply_relocation(self, relocation: BranchRelocation) -> None:
        decoded = self._decoded
        row = count_at_most(decoded.addresses, relocation.place) - 1
        traits = self.traits[decoded.forms[row]]
        flow = traits & FLOW_MASK
        address = decoded.addresses[row]
        if relocation.place >= address + (traits >> SIZE_SHIFT & SIZE_MASK):
            return
        is_direct = (flow == BRANCH or flow == CALL) and decoded.targets[row] != NO_VALUE
        # Any other relocation in an indirect jump locates a pointer, and does not give the pointer's value.
        if not (
            is_direct or ((flow == CALL or flow == INDIRECT or flow == BRANCH) and relocation.names_callee)
        ):
            return
        if relocation.address is not None:
            displacement = (
                decoded.targets[row] - relocation.place if is_direct and relocation.adds_displacement else 0
            )
            decoded.targets[row] = relocation.address + displacement
            return
        decoded.targets[row] = NO_VALUE
        self.external[address] = relocation.name
        if traits & SHOWS_TARGET:
            decoded.forms[row] = self._get_named_form(decoded.forms[row], relocation.name)

    def _get_named_form(self, form: i64, name: str) -> i64:
        """Return the number of a copy of `form` that shows `name` in place of its target address."""
        decoded = self._decoded
        number: i64 = self._named_forms.setdefault((form, name), len(self.traits))
        if number == len(self.traits):
            decoded.form_mnemonics.append(decoded.form_mnemonics[form])
            decoded.form_operands.append(decoded.form_operands[form].removesuffix("#") + name)
            decoded.form_isas.append(decoded.form_isas[form])
            self.traits = append(self.traits, self.traits[form] & ~SHOWS_TARGET)
        return number
