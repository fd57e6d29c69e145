"""The relocations of a Mach-O object file (<mach-o/x86_64/reloc.h>, <mach-o/arm64/reloc.h>).

The assembler lays the sections out, and resolves each reference to a section for that layout. Only references
to symbols remain to be applied.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK, to_signed
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.macho.architectures import ARM64, X86_64
from cidx.indexer.formats.macho.file import RELOCATION_SIZE, MachOFile, MachOSection
from cidx.indexer.formats.macho.fixups import Fixup
from cidx.indexer.formats.macho.symbols import MachOSymbols
from cidx.indexer.model.objects import BranchRelocation
from cidx.indexer.model.references import ABSOLUTE, PC_RELATIVE, THROUGH_GOT
from cidx.isa.classifier import sign_extend

# By CPU type, the prefix of the types' names and the rest of each name, in numeric order.
_TYPE_NAMES = {
    X86_64: (
        "X86_64_RELOC_",
        "UNSIGNED SIGNED BRANCH GOT_LOAD GOT SUBTRACTOR SIGNED_1 SIGNED_2 SIGNED_4 TLV",
    ),
    ARM64: (
        "ARM64_RELOC_",
        "UNSIGNED SUBTRACTOR BRANCH26 PAGE21 PAGEOFF12 GOT_LOAD_PAGE21 GOT_LOAD_PAGEOFF12 POINTER_TO_GOT"
        " TLVP_LOAD_PAGE21 TLVP_LOAD_PAGEOFF12 ADDEND AUTHENTICATED_POINTER",
    ),
}
_X86_PC_RELATIVE_TYPES = ("SIGNED", "BRANCH", "SIGNED_1", "SIGNED_2", "SIGNED_4")
_GOT_TYPES = ("GOT_LOAD", "GOT", "TLV", "GOT_LOAD_PAGEOFF12", "TLVP_LOAD_PAGEOFF12")
_X86_DISPLACEMENT_SIZE = 4
_A64_ADD_MASK, _A64_ADD = 0x7F80_0000, 0x1100_0000


class _Relocation(NamedTuple):
    offset: int  # in its section
    size: int
    type: str  # without the machine's prefix
    name: str  # of the symbol or section
    is_external: bool  # it refers to a symbol
    symbol_address: int | None  # None for a section or an undefined symbol
    addend: int | None  # from a preceding ARM64_RELOC_ADDEND


def _compute_value(relocation: _Relocation, stored: int, address: int) -> int:
    """Return the value that replaces `stored` at `address`. The symbol of `relocation` is defined."""
    target = (relocation.symbol_address or 0) + (relocation.addend or 0)
    if relocation.type == "UNSIGNED":
        return stored + target
    if relocation.type == "SUBTRACTOR":
        return stored - target
    if relocation.type in _X86_PC_RELATIVE_TYPES:
        return stored + target - address - _X86_DISPLACEMENT_SIZE
    if relocation.type == "PAGE21":
        pages = (target >> 12) - (address >> 12)
        return stored & 0x9F00_001F | (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5
    if relocation.type == "PAGEOFF12" and stored & _A64_ADD_MASK == _A64_ADD:
        return stored | (target & 0xFFF) << 10
    return stored  # no jump table or DWARF depends on the other types


class Relocations:
    def __init__(self, macho: MachOFile, symbols: MachOSymbols) -> None:
        self._macho, self._symbols = macho, symbols
        self._prefix, names = _TYPE_NAMES[macho.cpu_type]
        self._type_names = dict(enumerate(names.split()))

    def _iter_relocations(self, section: MachOSection) -> Iterator[_Relocation]:
        size = section.relocation_count * RELOCATION_SIZE
        table = self._macho.read_table(section.relocation_offset, size, "a relocation table")
        addend = None
        for offset, fields in struct.iter_unpack("<II", table):
            number, is_external = fields & 0xFF_FFFF, bool(fields >> 27 & 1)
            type_name = self._type_names.get(fields >> 28) or str(fields >> 28)
            if type_name == "ADDEND":
                addend = sign_extend(number, 24)
                continue
            if is_external:
                name, address = self._symbols.get_name(number), self._symbols.get_address(number)
            else:
                name, address = self._macho.sections[number - 1].name if number else "", None
            yield _Relocation(offset, 1 << (fields >> 25 & 3), type_name, name, is_external, address, addend)
            addend = None

    def relocate_section(self, section: MachOSection) -> Blob:
        contents = self._macho.get_contents(section)
        if not section.relocation_count:
            return contents
        data = bytearray(contents.read_all())
        for relocation in self._iter_relocations(section):
            start, end = relocation.offset, relocation.offset + relocation.size
            if relocation.symbol_address is not None and end <= len(data):
                stored = int.from_bytes(data[start:end], "little")
                value = _compute_value(relocation, stored, section.address + start)
                data[start:end] = (value % (1 << 8 * relocation.size)).to_bytes(relocation.size, "little")
        return Blob.from_bytes(bytes(data))

    def list_branches(self) -> list[BranchRelocation]:
        branches = []
        for section in self._macho.sections:
            code = self._macho.get_contents(section).read_all() if section.is_code else b""
            for relocation in self._iter_relocations(section) if code else ():
                offset, target = relocation.offset, relocation.symbol_address
                if relocation.is_external and relocation.type in ("BRANCH", "BRANCH26", "GOT"):
                    addend = relocation.addend or 0
                    if relocation.type == "BRANCH":
                        (addend,) = struct.unpack_from("<i", code, offset)
                    target = None if target is None else to_signed(target + addend & ADDRESS_MASK)
                    names_callee = relocation.type == "GOT"
                    branches.append(
                        BranchRelocation(
                            section.address + offset, relocation.name, target, False, names_callee
                        )
                    )
        return sorted(branches, key=lambda branch: branch.place)

    def iter_data_targets(self) -> Iterator[tuple[int, int, int, str]]:
        """Yield the place, mode, value and name of each data relocation."""
        for section in self._macho.sections:
            data = self._macho.get_contents(section).read_all() if section.relocation_count else b""
            difference_offset = None
            for relocation in self._iter_relocations(section) if data and section.is_loaded else ():
                offset, relocation_type = relocation.offset, relocation.type
                stored = int.from_bytes(data[offset : offset + relocation.size], "little", signed=True)
                if relocation_type == "SUBTRACTOR":
                    difference_offset = offset
                    continue
                if relocation_type == "UNSIGNED" and offset != difference_offset:
                    mode, addend = ABSOLUTE, stored
                elif relocation_type.startswith("SIGNED") and relocation.is_external:
                    mode, addend = PC_RELATIVE, stored - _X86_DISPLACEMENT_SIZE
                elif relocation_type == "PAGEOFF12" or relocation_type in _GOT_TYPES:
                    mode = THROUGH_GOT if relocation_type in _GOT_TYPES else ABSOLUTE
                    addend = relocation.addend or 0
                else:
                    continue
                is_undefined = relocation.is_external and relocation.symbol_address is None
                value = to_signed((relocation.symbol_address or 0) + addend & ADDRESS_MASK)
                yield section.address + offset, mode, value, relocation.name if is_undefined else ""

    def iter_fixups(self) -> Iterator[Fixup]:
        for section in self._macho.sections:
            for relocation in self._iter_relocations(section) if section.is_loaded else ():
                type_name = relocation.type if relocation.type.isdigit() else self._prefix + relocation.type
                yield Fixup(
                    section.address + relocation.offset, type_name, relocation.name, relocation.addend
                )
