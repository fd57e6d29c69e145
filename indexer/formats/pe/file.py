"""The headers of a PE file, and reading its contents by relative virtual address (RVA)."""

import struct
from functools import cached_property
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.coff import (
    SECTION_HEADER,
    CoffSection,
    decode_name,
    format_build_id,
    parse_section_headers,
)
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import SkippedInput

# Indexes of the data directories.
EXPORTS, IMPORTS, EXCEPTIONS, BASE_RELOCATIONS, DEBUG, DELAY_IMPORTS, CLR_HEADER = 0, 1, 3, 5, 6, 13, 14
SYMBOL_SIZE = 18
MAX_NAME_SIZE = 4096  # MSVC replaces a longer name with its hash

_HEADER_POINTER_OFFSET = 0x3C
_FILE_HEADER = struct.Struct("<4sHHIIIHH")
# By its magic number: the pointer size, and the entry point, image base, size of the headers and directory count.
_OPTIONAL_HEADERS = {
    0x10B: (4, struct.Struct("<16xI8xI28xI28xI")),
    0x20B: (8, struct.Struct("<16xI4xq28xI44xI")),
}
_IMAGE_BASE_ALIGNMENT = 0x100  # Windows requires 64 KiB, but firmware has less
_MAX_SECTION_COUNT = 256
_DIRECTORY_COUNT = 16
_DEBUG_ENTRY = struct.Struct("<12xII4xI")
_MAX_DEBUG_ENTRIES = 64
_CODEVIEW_ENTRY = 2
_CODEVIEW_HEADER = struct.Struct("<4s16sI")
_IS_DLL = 0x2000
_ZLIB_HEADER_SIZE = 12


class PdbReference(NamedTuple):
    build_id: str
    path: str  # as the linker recorded it; MinGW's build id has none


class PeFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        offset = int.from_bytes(blob.read(_HEADER_POINTER_OFFSET, 4), "little")
        if blob.read(offset, 4) != b"PE\0\0":
            if offset + 4 > blob.size:
                raise BadInput("truncated or damaged: its PE header lies past the end of the file")
            raise SkippedInput("a DOS or 16-bit Windows program")
        _, self.machine, section_count, _, self._symbol_offset, symbol_count, optional_size, flags = (
            _FILE_HEADER.unpack(blob.read(offset, _FILE_HEADER.size))
        )
        self.symbol_count: int = symbol_count if self._symbol_offset else 0
        self.is_dll = bool(flags & _IS_DLL)
        offset += _FILE_HEADER.size
        optional = blob.slice(offset, optional_size, "its optional header").read_all()
        magic = int.from_bytes(optional[:2], "little")
        if magic not in _OPTIONAL_HEADERS:
            raise BadInput(f"damaged: its optional header has the unknown magic number {magic:#x}")
        self.pointer_size, layout = _OPTIONAL_HEADERS[magic]
        self.entry_rva, self.image_base, self.header_size, directory_count = layout.unpack_from(optional)
        if self.image_base % _IMAGE_BASE_ALIGNMENT:
            raise BadInput(f"damaged: its image base {self.image_base:#x} is not aligned")
        directories = optional[layout.size :][: 8 * directory_count].ljust(8 * _DIRECTORY_COUNT, b"\0")
        self.directories: list[tuple[int, int]] = list(
            struct.iter_unpack("<II", directories[: 8 * _DIRECTORY_COUNT])
        )
        if section_count > _MAX_SECTION_COUNT:
            raise BadInput(f"it has over {_MAX_SECTION_COUNT} sections")
        headers = blob.slice(offset + optional_size, section_count * SECTION_HEADER.size, "its section table")
        self.sections = list(map(self._resolve_long_name, parse_section_headers(headers.read_all())))
        if sum(section.file_size for section in self.sections) > blob.size:
            raise BadInput("truncated or damaged: its sections are larger than the file")
        self.code_sections = [section for section in self.sections if section.is_code and section.file_size]
        self.is_debug_only = not self.code_sections and any(section.is_dwarf for section in self.sections)
        self._memory = Memory(
            (section.rva, self.get_section_blob(section)) for section in self.sections if section.file_size
        )

    def _resolve_long_name(self, section: CoffSection) -> CoffSection:
        digits = section.name.removeprefix("/")
        if digits != section.name and digits.isascii() and digits.isdigit():
            return section._replace(name=self.get_table_string(int(digits)) or section.name)
        return section

    @cached_property
    def _string_table(self) -> bytes:
        offset = self._symbol_offset + self.symbol_count * SYMBOL_SIZE
        size = int.from_bytes(self.blob.read(offset, 4), "little") if self._symbol_offset else 0
        return self.blob.read(offset, size)

    def get_table_string(self, offset: int) -> str:
        """Return the string at `offset` in the COFF string table."""
        end = self._string_table.find(0, offset, offset + MAX_NAME_SIZE)
        return decode_name(self._string_table[offset : offset + MAX_NAME_SIZE if end < 0 else end])

    def read_symbol_table(self) -> bytes:
        return self.blob.slice(
            self._symbol_offset, self.symbol_count * SYMBOL_SIZE, "its symbol table"
        ).read_all()

    def get_section(self, name: str) -> CoffSection | None:
        return next((section for section in self.sections if section.name == name), None)

    def find_section(self, rva: int) -> CoffSection | None:
        return next((section for section in self.sections if 0 <= rva - section.rva < section.size), None)

    def get_section_blob(self, section: CoffSection) -> Blob:
        offset = section.file_offset if section.file_size else 0
        return self.blob.slice(offset, section.file_size, f"section {section.name}")

    def read(self, rva: int, size: int) -> bytes:
        """Read up to `size` bytes at `rva`, stopping at the end of what its section has in the file."""
        return self._memory.read(rva, size)

    def read_directory(self, index: int) -> bytes:
        rva, size = self.directories[index]
        return self.read(rva, size) if rva else b""

    def read_string(self, rva: int) -> str:
        return decode_name(self.read(rva, MAX_NAME_SIZE))

    def read_pdb_reference(self) -> PdbReference | None:
        entries = self.read_directory(DEBUG)[: _MAX_DEBUG_ENTRIES * _DEBUG_ENTRY.size]
        for offset in range(0, len(entries) - _DEBUG_ENTRY.size + 1, _DEBUG_ENTRY.size):
            kind, size, file_offset = _DEBUG_ENTRY.unpack_from(entries, offset)
            record = self.blob.read(file_offset, min(size, MAX_NAME_SIZE)) if kind == _CODEVIEW_ENTRY else b""
            if record.startswith(b"RSDS") and len(record) >= _CODEVIEW_HEADER.size:
                _, guid, age = _CODEVIEW_HEADER.unpack_from(record)
                return PdbReference(format_build_id(guid, age), decode_name(record[_CODEVIEW_HEADER.size :]))
        return None

    def list_dwarf_sections(self) -> dict[str, CompressedBlob]:
        """Return the DWARF sections by their names after `.debug_`."""
        sections = {}
        for section in self.sections:
            if section.is_dwarf and section.file_size:
                blob, description = self.get_section_blob(section), f"section {section.name}"
                sections[section.name.partition("_")[2]] = (
                    CompressedBlob(
                        blob.slice(_ZLIB_HEADER_SIZE, blob.size - _ZLIB_HEADER_SIZE, description),
                        description,
                        "zlib",
                        int.from_bytes(blob.read(4, 8)),
                    )
                    if blob.read(0, 4) == b"ZLIB"
                    else CompressedBlob(blob, description)
                )
        return sections
