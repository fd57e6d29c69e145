"""The references of GPU code: AMD's additions to the program counter, and NVIDIA's banks of constants."""

import re
from typing import Final, final

from librt.strings import read_i32_le
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import count_at_most
from cidx.core.enums import ADDRESS, READ
from cidx.indexer.analysis.references.chunk import Chunk
from cidx.indexer.model.objects import Slot
from cidx.indexer.model.references import PARTIAL, RESOLVED
from cidx.isa.arch.amdgcn import ADDS_HIGH, ADDS_LOW, GETS_PC, NO_ROLE, ROLES
from cidx.isa.classifier import get_instruction_size
from cidx.isa.operands.text import SASS_BANK_OPERAND

_WORD_SIZE: Final = 4
_WORD_MASK: Final = 0xFFFF_FFFF
_MAX_SEQUENCE_LENGTH: Final = (
    8  # from s_getpc_b64 to the addition with carry, with gfx12's waits between them
)
_MAX_INDEX_DISTANCE: Final = 256
_SASS_SYMBOL_OPERAND: Final = re.compile(r"32@lo\(([^()]+)\)")
_SASS_SLOT_BANK: Final = "4"
_SASS_SLOT_SIZE: Final = 8
_SASS_KERNEL_BANK: Final = "2"
_SASS_CODE_PREFIX: Final = ".text."


@final
class AmdFinder:
    def __init__(self, chunk: Chunk, slots: dict[int, Slot]) -> None:
        """`slots` has the targets of a relocatable object, keyed by the value that each s_getpc_b64 reads."""
        self._chunk = chunk
        self._slots = slots
        self._roles = vec[i64]([ROLES.get(mnemonic, NO_ROLE) for mnemonic in chunk.mnemonics])

    def scan(self, code: bytes, start: i64, first_row: i64, end_row: i64) -> None:
        forms, roles = self._chunk.forms, self._roles
        for row in range(first_row, end_row):
            if roles[forms[row]] == GETS_PC:
                self._add_sequence(code, start, row, min(end_row, row + _MAX_SEQUENCE_LENGTH))

    def _add_sequence(self, code: bytes, start: i64, first_row: i64, end_row: i64) -> None:
        chunk = self._chunk
        origin = chunk.addresses[first_row] + _WORD_SIZE
        register = "s" + chunk.operands[chunk.forms[first_row]].removeprefix("s[").partition(":")[0]
        has_low_half = False
        for row in range(first_row + 1, end_row):
            form, address = chunk.forms[row], chunk.addresses[row]
            has_literal = get_instruction_size(chunk.traits[form]) == 2 * _WORD_SIZE
            if self._roles[form] == ADDS_LOW and not has_low_half:
                if not (has_literal and chunk.operands[form].startswith(f"{register}, {register}, ")):
                    return
                has_low_half = True
                self._add_target(address, origin, i64(read_i32_le(code, address - start + _WORD_SIZE)))
            elif self._roles[form] == ADDS_HIGH and has_low_half:
                if has_literal:
                    chunk.references.add(address, PARTIAL, 0, "", _WORD_SIZE, _WORD_MASK)
                return
            elif self._roles[form] == GETS_PC:
                return

    def _add_target(self, address: i64, origin: i64, distance: i64) -> None:
        chunk, relocations = self._chunk, self._chunk.relocations
        target, name = origin + distance, ""
        if chunk.is_relocatable:
            index = count_at_most(relocations.places, address) - 1
            slot = self._slots.get(origin)
            if index >= 0 and relocations.places[index] == address and relocations.modes[index] >= RESOLVED:
                target, name = relocations.values[index], relocations.names[index]
            elif slot is not None:
                target, name = (i64(0), slot.name) if slot.target is None else (i64(slot.target), "")
            elif distance == 0:  # it awaits a relocation that cidx does not read
                return
        chunk.references.add(address, ADDRESS, target, name, _WORD_SIZE, _WORD_MASK)


@final
class SassFinder:
    """Bank 2 has a kernel's own constants, bank 3 the __constant__ variables, and bank 4 the addresses of others."""

    def __init__(self, chunk: Chunk, addresses_by_name: dict[str, int]) -> None:
        self._chunk = chunk
        self._addresses_by_name = addresses_by_name
        self._kernels_by_address = {
            address: name.removeprefix(_SASS_CODE_PREFIX)
            for name, address in addresses_by_name.items()
            if name.startswith(_SASS_CODE_PREFIX)
        }

    def scan(self, code: bytes, start: i64, first_row: i64, end_row: i64) -> None:
        chunk = self._chunk
        kernel = self._kernels_by_address.get(start, "")
        targets: dict[int, tuple[int, int]] = {}  # the kind and the target, by row
        for row in range(first_row, end_row):
            operands = chunk.operands[chunk.forms[row]]
            if "@lo(" in operands and (symbol := _SASS_SYMBOL_OPERAND.search(operands)):
                if symbol[1] in self._addresses_by_name:
                    targets[row] = ADDRESS, self._addresses_by_name[symbol[1]]
            elif "c[" in operands and (bank := SASS_BANK_OPERAND.search(operands)):
                suffix = f".{kernel}" if bank[1] == _SASS_KERNEL_BANK else ""
                base = self._addresses_by_name.get(f".nv.constant{bank[1]}{suffix}")
                if base is None:
                    continue
                address = base + int(bank[3] or "0", 16)
                if bank[1] != _SASS_SLOT_BANK:
                    targets[row] = READ, address
                elif (bank[2] or "RZ").endswith("RZ"):  # a slot is read in halves
                    targets[row] = READ, address - (address - base) % _SASS_SLOT_SIZE
                else:
                    self._add_slot_index(targets, bank[2], address, first_row, row)
        for target_row in sorted(targets):
            kind, target = targets[target_row]
            if chunk.is_mapped(target):
                chunk.references.add(chunk.addresses[target_row], kind, target, "", 0, 0)

    def _add_slot_index(
        self, targets: dict[int, tuple[int, int]], register: str, base: int, first_row: i64, load_row: i64
    ) -> None:
        """Add the move that gives `register` the offset of a slot, which is how a call finds its callee."""
        chunk = self._chunk
        for row in range(load_row - 1, max(first_row, load_row - _MAX_INDEX_DISTANCE) - 1, -1):
            destination, _, source = chunk.operands[chunk.forms[row]].partition(", ")
            if destination == register:
                if chunk.mnemonics[chunk.forms[row]].endswith("MOV") and source.startswith("0x"):
                    targets[row] = ADDRESS, base + int(source.partition(",")[0], 16)
                return
