"""The references of x86 code, each of which is one field of one instruction."""

from typing import Final, final

from librt.strings import read_i32_le, read_i64_le
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_below, make_filled_column
from cidx.core.enums import ADDRESS, DATA, INFERRED, POINTER
from cidx.indexer.analysis.references.chunk import Chunk
from cidx.indexer.model.references import PC_RELATIVE, RESOLVED, THROUGH_GOT
from cidx.isa.arch.x86 import X86
from cidx.isa.classifier import get_instruction_size
from cidx.isa.model import DIRECT_JUMP, FLOW_MASK
from cidx.isa.operands.x86 import (
    DISPLACEMENT_SHIFT,
    HAS_POINTER_IMMEDIATE,
    HAS_WIDE_FIELD,
    IMMEDIATE_SHIFT,
    IS_ABSOLUTE,
    IS_INDEXED,
    IS_RELATIVE,
    KIND_MASK,
    OFFSET_MASK,
    TRUNCATES_ADDRESS,
    find_layout,
)

_UINT32_MASK: Final = 0xFFFF_FFFF
_MIN_SIZE: Final = 5  # an opcode and a 4-byte field
_NOT_FOUND: Final = -1


@final
class X86Finder:
    def __init__(self, chunk: Chunk, address_bits: i64) -> None:
        self._chunk = chunk
        self._classifier = X86(False, address_bits)
        self._layouts = make_filled_column(len(chunk.traits), NO_VALUE)  # by form, once it is needed
        self._code = b""
        self._start: i64 = 0
        # The relocations of the current instruction's two fields.
        self._displacement_relocation: i64 = _NOT_FOUND
        self._immediate_relocation: i64 = _NOT_FOUND

    def scan(self, code: bytes, start: i64, first_row: i64, end_row: i64) -> None:
        """Add the references of `code`, which is at `start` and has the rows from `first_row` to `end_row`."""
        self._code, self._start = code, start
        chunk, layouts = self._chunk, self._layouts
        addresses, forms, places = chunk.addresses, chunk.forms, chunk.relocations.places
        relocation = count_below(places, start)
        for row in range(first_row, end_row):
            form, address = forms[row], addresses[row]
            if layouts[form] == NO_VALUE:
                layouts[form] = self._find_layout(form, address)
            layout, end = layouts[form], address + get_instruction_size(chunk.traits[form])
            self._displacement_relocation = self._immediate_relocation = _NOT_FOUND
            while relocation < len(places) and places[relocation] < end:
                self._match_relocation(relocation, layout, address)
                relocation += 1
            if layout >> DISPLACEMENT_SHIFT & OFFSET_MASK:
                self._add_displacement(layout, address, end)
            if layout >> IMMEDIATE_SHIFT & OFFSET_MASK:
                self._add_immediate(layout, address, end)

    def _find_layout(self, form: i64, address: i64) -> i64:
        chunk = self._chunk
        traits = chunk.traits[form]
        if get_instruction_size(traits) < _MIN_SIZE or traits & DIRECT_JUMP or traits & FLOW_MASK == DATA:
            return 0
        offset = address - self._start
        return find_layout(self._classifier, self._code, offset, chunk.mnemonics[form], chunk.operands[form])

    def _match_relocation(self, index: i64, layout: i64, address: i64) -> None:
        relocations = self._chunk.relocations
        mode, offset = relocations.modes[index], relocations.places[index] - address
        displacement_offset = layout >> DISPLACEMENT_SHIFT & OFFSET_MASK
        immediate_offset = layout >> IMMEDIATE_SHIFT & OFFSET_MASK
        if offset == 0 and RESOLVED <= mode < RESOLVED + POINTER:
            offset = (
                immediate_offset if mode == RESOLVED + ADDRESS and immediate_offset else displacement_offset
            )
        if offset != 0 and offset == displacement_offset:
            self._displacement_relocation = index
        elif offset != 0 and offset == immediate_offset:
            self._immediate_relocation = index
        else:
            self._chunk.add_pointer(index)

    def _read_field(self, layout: i64, address: i64) -> i64:
        if layout & HAS_WIDE_FIELD:
            return read_i64_le(self._code, address - self._start)
        value = i64(read_i32_le(self._code, address - self._start))
        return value & _UINT32_MASK if layout & TRUNCATES_ADDRESS or not self._classifier.is_64_bit else value

    def _add_displacement(self, layout: i64, address: i64, end: i64) -> None:
        chunk = self._chunk
        offset, kind = layout >> DISPLACEMENT_SHIFT & OFFSET_MASK, layout & KIND_MASK
        if self._displacement_relocation != _NOT_FOUND:
            self._add_relocated(self._displacement_relocation, kind, layout, address, offset, end)
            return
        value = self._read_field(layout, address + offset)
        if layout & IS_RELATIVE:
            if value != 0 or not chunk.is_relocatable:  # else it awaits a relocation that cidx does not read
                target = (end + value) & _UINT32_MASK if layout & TRUNCATES_ADDRESS else end + value
                self._add(address, kind, target, "", layout, offset)
        elif not chunk.has_fixed_addresses:
            return
        elif layout & IS_ABSOLUTE and kind != ADDRESS:
            self._add(address, kind, value, "", layout, offset)
        elif layout & (IS_ABSOLUTE | IS_INDEXED) and chunk.is_likely_address(value, False):
            self._add(address, kind | INFERRED, value, "", layout, offset)

    def _add_immediate(self, layout: i64, address: i64, end: i64) -> None:
        offset = layout >> IMMEDIATE_SHIFT & OFFSET_MASK
        if self._immediate_relocation != _NOT_FOUND:
            self._add_relocated(self._immediate_relocation, ADDRESS, layout, address, offset, end)
        elif layout & HAS_POINTER_IMMEDIATE and self._chunk.has_fixed_addresses:
            value = self._read_field(layout, address + offset)
            if self._chunk.is_likely_address(value, False):
                self._add(address, ADDRESS | INFERRED, value, "", layout, offset)

    def _add_relocated(self, index: i64, kind: i64, layout: i64, address: i64, offset: i64, end: i64) -> None:
        relocations = self._chunk.relocations
        mode, target = relocations.modes[index], relocations.values[index]
        if mode == PC_RELATIVE:
            if not layout & IS_RELATIVE:
                return
            target += end - address - offset
        elif mode == THROUGH_GOT:
            kind = ADDRESS
        elif mode >= RESOLVED:
            kind = mode - RESOLVED
        self._add(address, kind, target, relocations.names[index], layout, offset)

    def _add(self, address: i64, kind: i64, target: i64, name: str, layout: i64, offset: i64) -> None:
        mask: i64 = -1 if layout & HAS_WIDE_FIELD else _UINT32_MASK
        self._chunk.references.add(address, kind, target, name, offset, mask)
