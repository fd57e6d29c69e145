"""The data that an ELF file's relocations refer to."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import Cursor
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.relocations.apply import SET
from cidx.indexer.formats.elf.relocations.machine_types import RelocationTypes
from cidx.indexer.formats.elf.relocations.operand_types import (
    ARM_MOVT,
    OPERAND_MODES,
    RISCV_HIGH_TYPES,
    RISCV_LOW_TYPES,
    THUMB_MOVT,
)
from cidx.indexer.formats.elf.symbols import TLS, ElfSymbols
from cidx.indexer.formats.elf.tables import (
    THREAD_LOCAL,
    ElfSection,
    RelocationColumns,
    read_words,
    sign_extend,
)
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.references import ABSOLUTE, FILLS_SLOT, THROUGH_GOT, DataRelocations
from cidx.isa.operands.arm import decode_a32_imm16, decode_t32_imm16

_GOT_SECTIONS: Final = (".got", ".got.plt", ".plt")
_CUDA_SLOT_SECTION: Final = ".nv.constant4"
_UNLISTED: Final = -1


@final
class DataTargetReader:
    def __init__(self, elf: ElfFile, types: RelocationTypes, memory: Memory) -> None:
        self._elf = elf
        self._types = types
        self._memory = memory
        self._pointer_size: i64 = elf.bits // 8
        self._got_sections = [section for section in elf.sections if section.name in _GOT_SECTIONS]
        self.relocations = DataRelocations()

    def _read_implicit_addend(self, place: i64, size: i64) -> i64:
        data = self._memory.read(place, size)
        return Cursor(data, 0, self._elf.big_endian).read_unsigned(size) if len(data) == size else 0

    def _add(self, place: i64, mode: i64, symbols: ElfSymbols, symbol: i64, addend: i64) -> None:
        section = symbols.columns.sections[symbol]
        is_relocatable: bool = self._elf.is_relocatable
        if section <= 0 or symbols.get_type(symbol) == TLS:
            if name := symbols.get_name(symbol):
                self.relocations.add(place, mode, addend, name)
        elif not is_relocatable or self._has_address(self._elf.sections[section]):
            target = symbols.columns.values[symbol] + addend
            if is_relocatable or target != place or mode == FILLS_SLOT:  # not a copy relocation
                self.relocations.add(place, mode, target, "")

    def _has_address(self, section: ElfSection) -> bool:
        return section.is_loaded and not section.flags & THREAD_LOCAL

    def _is_in_got(self, place: i64) -> bool:
        for section in self._got_sections:
            if 0 <= place - section.address < section.size:
                return True
        return False

    def add_dynamic_table(self, columns: RelocationColumns, symbols: ElfSymbols | None) -> None:
        relative_type: i64 = self._types.relative
        ifunc_type: i64 = self._types.ifunc
        for row in range(i64(len(columns.places))):
            place, symbol, addend = columns.places[row], columns.symbols[row], columns.addends[row]
            mode: i64 = FILLS_SLOT if self._is_in_got(place) else ABSOLUTE
            if symbol != 0 and symbols is not None:
                if addend == NO_VALUE:
                    is_copy = symbols.columns.values[symbol] == place
                    stored = (
                        0
                        if mode == FILLS_SLOT or is_copy
                        else self._read_implicit_addend(place, self._pointer_size)
                    )
                    addend = sign_extend(stored, self._pointer_size)
                self._add(place, mode, symbols, symbol, addend)
            elif columns.types[row] == relative_type or columns.types[row] == ifunc_type:
                if addend == NO_VALUE:
                    addend = self._read_implicit_addend(place, self._pointer_size)
                self.relocations.add(
                    place, mode, addend if self._pointer_size == 8 else addend & 0xFFFF_FFFF, ""
                )

    def add_constant_slots(self) -> None:
        """Add the slots that the linker has filled, in an executable with fixed addresses. Call this last."""
        section = self._elf.get_section(".got")
        if section is not None:
            cursor = Cursor(self._memory.read(section.address, section.size), 0, self._elf.big_endian)
            words = read_words(cursor, self._pointer_size)
            for index in range(i64(len(words))):
                if self._memory.read(words[index], 1) or self._is_zero_filled(words[index]):
                    self.relocations.add(
                        section.address + index * self._pointer_size, FILLS_SLOT, words[index], ""
                    )

    def _is_zero_filled(self, address: int) -> bool:
        section = self._elf.get_section(".bss")
        return section is not None and 0 <= address - section.address < section.size

    def add_section_table(self, section: ElfSection, columns: RelocationColumns, symbols: ElfSymbols) -> None:
        """Add the relocations `columns` of a relocatable object's loaded `section`."""
        machine = self._elf.machine
        modes = (
            OPERAND_MODES.get(machine, {})
            if section.is_code
            else {
                number: FILLS_SLOT if section.name == _CUDA_SLOT_SECTION else ABSOLUTE
                for number, action in self._types.actions.items()
                if action == SET + self._pointer_size
            }
        )
        is_riscv_code = section.is_code and machine == "RISCV"
        high_rows = {
            section.address + columns.places[row]: row
            for row in range(len(columns.places) if is_riscv_code else 0)
            if columns.types[row] in RISCV_HIGH_TYPES
        }
        for row in range(i64(len(columns.places))):
            place, source_row = section.address + columns.places[row], row
            if is_riscv_code and columns.types[row] in RISCV_LOW_TYPES:
                source_row = high_rows.get(symbols.columns.values[columns.symbols[row]], row)
            elif is_riscv_code and columns.types[row] in RISCV_HIGH_TYPES:
                continue
            mode: i64 = modes.get(columns.types[source_row], _UNLISTED)
            if mode != _UNLISTED:
                addend = 0 if mode == THROUGH_GOT else columns.addends[source_row]
                if addend == NO_VALUE:
                    addend = self._decode_addend(place, columns.types[row] if machine == "ARM" else 0)
                self._add(place, mode, symbols, columns.symbols[source_row], addend)

    def _decode_addend(self, place: i64, arm_type: i64) -> i64:
        if arm_type == THUMB_MOVT:
            word = self._read_implicit_addend(place, 2) << 16 | self._read_implicit_addend(place + 2, 2)
            return sign_extend(decode_t32_imm16(word), 2)
        word = self._read_implicit_addend(place, self._pointer_size)
        return (
            sign_extend(decode_a32_imm16(word), 2)
            if arm_type == ARM_MOVT
            else sign_extend(word, self._pointer_size)
        )
