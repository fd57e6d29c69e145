"""Applying one instruction of a load/store architecture to the known registers, which gives its reference."""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import to_signed
from cidx.core.columns import count_at_most
from cidx.core.enums import ADDRESS, INFERRED, POINTER, WRITE
from cidx.indexer.analysis.references.chunk import Chunk
from cidx.indexer.analysis.references.registers import (
    KNOWN_ADDRESS,
    LIKELY_ADDRESS,
    NUMBER,
    PAGE,
    UNKNOWN,
    RegisterState,
    SpillSlots,
)
from cidx.indexer.model.references import ABSOLUTE, PARTIAL, PC_RELATIVE, RESOLVED, THROUGH_GOT
from cidx.isa.operands.effects import (
    ACCESS,
    ACCESS_FROM_PC,
    ADD,
    ADD_PC,
    COPY,
    LOAD_LITERAL,
    NO_REGISTER,
    OTHER,
    SET_ADDRESS,
    SET_HIGH_HALF,
    SET_NUMBER,
    SET_PAGE,
    EffectDecoder,
)

NO_REFERENCE: Final = -1
_NOT_FOUND: Final = -1


@final
class Evaluator:
    """`kind`, `target` and `name` describe the reference of the last instruction, unless `kind` is NO_REFERENCE."""

    def __init__(self, chunk: Chunk, effects: EffectDecoder, read: Callable[[int, int], bytes]) -> None:
        self._chunk = chunk
        self._effects = effects
        self._read = read
        self.spills = SpillSlots(effects)
        self._address_mask: i64 = -1 if effects.pointer_size == 8 else 0xFFFF_FFFF
        self.kind: i64 = NO_REFERENCE
        self.target: i64 = 0
        self.name = ""
        self._result_class: i64 = UNKNOWN
        self._result: i64 = 0

    def evaluate(self, state: RegisterState, address: i64) -> None:
        """Update `state` for the instruction at `address`, which the effect decoder has just decoded."""
        effects = self._effects
        self.kind, self._result_class = NO_REFERENCE, UNKNOWN
        if effects.operation != OTHER:
            relocation = self._find_relocation(address)
            if relocation == _NOT_FOUND:
                self._apply_operation(state, address)
            else:
                self._apply_relocation(relocation)
        state.known &= ~effects.clobbered
        state.set_value(effects.destination, self._result_class, self._result)
        if effects.frame_access_size and effects.kind == WRITE:
            self.spills.store(state)
        elif effects.frame_access_size:
            self.spills.load(state)

    def _find_relocation(self, place: i64) -> i64:
        places = self._chunk.relocations.places
        index = count_at_most(places, place) - 1
        return index if index >= 0 and places[index] == place else _NOT_FOUND

    def _set_result(self, value_class: i64, value: i64) -> None:
        self._result_class, self._result = value_class, value & self._address_mask

    def _set_reference(self, kind: i64, target: i64, name: str) -> None:
        self.kind, self.target, self.name = kind, target, name
        if kind & ~INFERRED == ADDRESS and not name:
            self._set_result(LIKELY_ADDRESS if kind & INFERRED else KNOWN_ADDRESS, target)

    def _add_sum(self, base_class: i64, total: i64) -> None:
        """Set the reference to `total`, computed from a register of `base_class`, if that is an address."""
        chunk, kind, target = self._chunk, self._effects.kind, total & self._address_mask
        if base_class == NUMBER:
            # Arm's constants and strings may lie among its code, and its function pointers may be odd.
            if chunk.is_likely_address(target & -2, kind != ADDRESS):
                self._set_reference(kind | INFERRED, target, "")
        elif base_class != UNKNOWN and chunk.is_mapped(target):
            self._set_reference(kind | INFERRED if base_class == LIKELY_ADDRESS else kind, target, "")

    def _apply_relocation(self, index: i64) -> None:
        relocations = self._chunk.relocations
        mode, kind = relocations.modes[index], self._effects.kind
        if mode >= RESOLVED:
            kind = mode - RESOLVED
        elif mode == THROUGH_GOT:
            kind = ADDRESS
        self._set_reference(kind, relocations.values[index], relocations.names[index])

    def _apply_operation(self, state: RegisterState, address: i64) -> None:
        effects, is_relocatable = self._effects, self._chunk.is_relocatable
        operation, constant = effects.operation, effects.constant
        base_class = state.get_class(effects.base)
        base = state.get_value(effects.base) if base_class != UNKNOWN else 0
        if operation == ACCESS or operation == ADD:
            if state.get_class(effects.index) == NUMBER and base_class == KNOWN_ADDRESS:
                constant = state.get_value(effects.index)  # the offset of a slot from the GOT
            self._add_sum(base_class, base + constant)
            if base_class >= KNOWN_ADDRESS and base != self._chunk.global_pointer:
                effects.field_mask = 0  # the field is an offset that no link changes
        elif operation == COPY:
            self._set_result(base_class, base)
        elif operation == LOAD_LITERAL:
            self._load_literal(constant & self._address_mask, address)
        elif operation == ADD_PC or operation == ACCESS_FROM_PC:
            if base_class == NUMBER or base_class == LIKELY_ADDRESS:
                self._add_sum(KNOWN_ADDRESS, base + constant)
        elif operation == SET_ADDRESS:
            if constant != address or not is_relocatable:
                self._set_reference(ADDRESS, constant & self._address_mask, "")
        elif is_relocatable:  # the constant awaits a relocation
            return
        elif operation == SET_PAGE:
            self._set_reference(PARTIAL, constant, "")
            self._set_result(PAGE, constant)
        elif operation == SET_NUMBER:
            self._set_result(NUMBER, constant)
        elif operation == SET_HIGH_HALF and base_class == NUMBER:
            self._set_result(NUMBER, constant | base & 0xFFFF)
            self._add_sum(NUMBER, self._result)

    def _load_literal(self, literal: i64, address: i64) -> None:
        """Set the reference to what the literal points to, if it is a pointer, or else to the literal."""
        chunk, effects = self._chunk, self._effects
        if literal == address and chunk.is_relocatable:
            return
        self._set_reference(effects.kind, literal, "")
        if effects.destination == NO_REGISTER:
            return
        index = self._find_relocation(literal)
        if index != _NOT_FOUND:
            relocations = chunk.relocations
            mode, value, name = relocations.modes[index], relocations.values[index], relocations.names[index]
            if mode == PC_RELATIVE and not name:
                self._set_result(NUMBER, value - literal)
            else:  # in any other mode, the addend compensates for the program counter
                is_pointer = mode == ABSOLUTE or mode == RESOLVED + POINTER
                self._set_reference(ADDRESS, 0 if name and not is_pointer else value, name)
                self._result_class = self._result_class if is_pointer else UNKNOWN
        elif not chunk.is_relocatable:
            data = self._read(literal, effects.pointer_size)
            if len(data) == effects.pointer_size:
                number: i64 = to_signed(int.from_bytes(data, "big" if chunk.big_endian_data else "little"))
                self._set_result(NUMBER, number)
                if chunk.is_likely_address(number & -2, False):
                    self._set_reference(ADDRESS | INFERRED, number, "")
