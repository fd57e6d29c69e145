"""The ELF headers and notes of a core file and of the objects in its memory, which are 64-bit little-endian."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

MAGIC = b"\x7fELF\x02\x01"
ET_EXEC, ET_DYN, ET_CORE = 2, 3, 4
PT_LOAD, PT_DYNAMIC, PT_NOTE, PT_GNU_EH_FRAME = 1, 2, 4, 0x6474_E550
PF_X = 1
HEADER = struct.Struct("<16xHH12xQQ8xH6x")
PROGRAM_HEADER = struct.Struct("<IIQQ8xQQQ")
_NOTE_HEADER = struct.Struct("<III")


class Header(NamedTuple):
    type: int
    machine: int
    segments_offset: int
    sections_offset: int
    segment_count: int


class ProgramHeader(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    size: int
    alignment: int


def parse_header(data: bytes) -> Header | None:
    is_header = data.startswith(MAGIC) and len(data) >= HEADER.size
    return Header._make(HEADER.unpack_from(data)) if is_header else None


def parse_program_headers(data: bytes) -> list[ProgramHeader]:
    """Return the complete entries in `data`."""
    size = len(data) - len(data) % PROGRAM_HEADER.size
    return list(map(ProgramHeader._make, PROGRAM_HEADER.iter_unpack(data[:size])))


def iter_notes(data: bytes, alignment: int = 4) -> Iterator[tuple[str, int, bytes]]:
    """Yield the owner, type and contents of each complete note in `data`."""
    offset = 0
    while offset + _NOTE_HEADER.size <= len(data):
        owner_size, size, note_type = _NOTE_HEADER.unpack_from(data, offset)
        owner_offset = offset + _NOTE_HEADER.size
        start = owner_offset + owner_size + -(owner_offset + owner_size) % alignment
        if start + size > len(data) or not owner_size:
            return
        yield (
            data[owner_offset : owner_offset + owner_size].rstrip(b"\0").decode("latin-1"),
            note_type,
            data[start : start + size],
        )
        offset = start + size + -size % alignment
