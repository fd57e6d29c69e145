"""What a PE file and its PDB have in common: machines, section headers, C names and the build id."""

import re
import struct
import uuid
from collections.abc import Sequence
from typing import NamedTuple

from cidx.indexer.formats.digests import hash_values
from cidx.indexer.model.objects import Section, Segment, SkippedInput
from cidx.isa.model import Machine

SECTION_HEADER = struct.Struct("<8sIIII12xI")
IMPORT_SLOT_PREFIX = "__imp_"
_EXECUTABLE, _READABLE, _WRITABLE = 0x2000_0000, 0x4000_0000, 0x8000_0000
_SEGMENT_FLAGS = {_EXECUTABLE: 1, _WRITABLE: 2, _READABLE: 4}
_DEBUG_PREFIXES = (".debug_", ".zdebug_")
# cdecl's _f, stdcall's _f@8 and fastcall's @f@8.
_I386_DECORATION = re.compile(r"[_@]([^@]+)(?:@\d+)?")


class Architecture(NamedTuple):
    name: str
    machine: Machine
    bits: int


_ARCHITECTURES = {
    0x14C: Architecture("i386", Machine("i386"), 32),
    0x8664: Architecture("x86-64", Machine("x86-64"), 64),
    0xAA64: Architecture("aarch64", Machine("a64"), 64),
}
_UNSUPPORTED_MACHINES = {
    0x1C0: "Arm",
    0x1C4: "32-bit Arm",
    0x200: "Itanium",
    0xA641: "Arm64EC",
    0xA64E: "Arm64X",
}


class CoffSection(NamedTuple):
    name: str
    size: int  # in memory
    rva: int  # the address relative to the image base
    file_size: int  # at most `size`
    file_offset: int
    flags: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _EXECUTABLE)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE)

    @property
    def is_dwarf(self) -> bool:
        return self.name.startswith(_DEBUG_PREFIXES)


def get_architecture(machine: int, description: str) -> Architecture:
    """Return the architecture of the COFF `machine`. Raises SkippedInput, which calls the file `description`."""
    if machine not in _ARCHITECTURES:
        name = _UNSUPPORTED_MACHINES.get(machine, f"the machine {machine:#x}")
        raise SkippedInput(f"{description} for {name}; cidx reads those for x86-64, i386 and arm64")
    return _ARCHITECTURES[machine]


def decode_name(name: bytes) -> str:
    """Decode `name` up to its first NUL."""
    return name.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def parse_section_headers(data: bytes) -> list[CoffSection]:
    return [
        CoffSection(
            decode_name(name),
            size or file_size,
            rva,
            min(file_size, size or file_size) if offset else 0,
            offset,
            flags,
        )
        for name, size, rva, file_size, offset, flags in SECTION_HEADER.iter_unpack(data)
    ]


def format_build_id(guid: bytes, age: int) -> str:
    """Return the GUID and age as a symbol store writes them, but in lower case."""
    return f"{uuid.UUID(bytes_le=guid).hex}{age:x}"


def hash_code_ranges(sections: Sequence[CoffSection]) -> str:
    return hash_values((section.rva, section.size) for section in sections if section.is_code)


def undecorate_i386_name(name: str) -> str:
    """Return the linker's `name` without the prefix and suffix that give its calling convention on i386."""
    prefix = IMPORT_SLOT_PREFIX if name.startswith(IMPORT_SLOT_PREFIX) else ""
    match = _I386_DECORATION.fullmatch(name, len(prefix))
    return prefix + match[1] if match else name


def make_sections(sections: Sequence[CoffSection], image_base: int, has_bytes: bool) -> list[Section]:
    """Convert `sections`, with the flags that ELF would give them. `has_bytes` is False for a debug-only file."""
    return [
        Section(
            section.name,
            None if section.is_dwarf else image_base + section.rva,
            section.size,
            section.file_offset if has_bytes and section.file_size else None,
            section.is_writable | (not section.is_dwarf) << 1 | section.is_code << 2,
            "CODE" if section.is_code else "DATA" if section.file_size else "BSS",
            section.is_code,
        )
        for section in sections
    ]


def make_segments(
    sections: Sequence[CoffSection], image_base: int, header_size: int, has_bytes: bool
) -> list[Segment]:
    """Return a loadable segment for the headers and for each section, with the flags that ELF would give it.

    The first is at `image_base`, so an offset from an object's lowest segment is an RVA.
    """
    headers = CoffSection("", header_size, 0, header_size, 0, _READABLE)
    return [
        Segment(
            "LOAD",
            image_base + section.rva,
            section.size,
            section.file_offset if has_bytes else None,
            section.file_size if has_bytes else None,
            sum(flag for coff_flag, flag in _SEGMENT_FLAGS.items() if section.flags & coff_flag),
            is_loaded=True,
            is_executable=section.is_code,
        )
        for section in (headers, *sections)
        if not section.is_dwarf
    ]
