"""An ELF file's headers, sections, segments and notes."""

import io
import struct
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.structs import ELFStructs

from cidx.core.addresses import to_signed
from cidx.core.build_ids import select_build_id
from cidx.core.cursor import read_c_string
from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import EMPTY, Blob
from cidx.indexer.binary.compression import CompressedBlob, parse_zdebug_section
from cidx.indexer.binary.string_table import StringTable
from cidx.indexer.formats.elf.tables import ElfSection, make_sections

MAGIC = b"\x7fELF"
PYELFTOOLS_ERRORS = (ELFError, ConstructError, *PARSE_ERRORS)

SYMTAB, STRTAB, RELA, DYNAMIC, NOTE, NOBITS, REL, DYNSYM, SYMTAB_SHNDX, RELR = 2, 3, 4, 6, 7, 8, 9, 11, 18, 19
VERDEF, VERNEED, VERSYM = 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
CREL, ANDROID_REL, ANDROID_RELA, ANDROID_RELR = 0x4000_0014, 0x6000_0001, 0x6000_0002, 0x6FFF_FF00
RELOCATION_SECTION_TYPES = (REL, RELA, RELR, CREL, ANDROID_REL, ANDROID_RELA, ANDROID_RELR)
_COMPRESSED = 0x800
_EXTENDED = 0xFFFF  # the real count or index is in section 0
_COMPRESSION_METHODS = {"ELFCOMPRESS_ZLIB": "zlib", "ELFCOMPRESS_ZSTD": "zstd", 2: "zstd"}
_IDENTIFICATION_SIZE = 20  # e_ident, e_type and e_machine
_MAX_HEADER_SIZE = 64
_MAX_ALIGNMENT = 1 << 16


class _BlobStream(io.RawIOBase):
    """A file object over a Blob, for pyelftools."""

    def __init__(self, blob: Blob) -> None:
        self._blob, self._position = blob, 0

    def read(self, size: int = -1) -> bytes:
        data = self._blob.read(self._position, size if size >= 0 else self._blob.size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._blob.size)[whence]
        return self._position


class Header(NamedTuple):
    """Elf_Ehdr. pyelftools parses the first three fields, which most files share; the rest are integers."""

    e_ident: Any
    e_type: Any  # a name, or the number if pyelftools has no name for it
    e_machine: Any
    e_version: int
    e_entry: int
    e_phoff: int
    e_shoff: int
    e_flags: int
    e_ehsize: int
    e_phentsize: int
    e_phnum: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


@lru_cache(maxsize=64)
def _parse_identification(prefix: bytes) -> tuple[Any, tuple[Any, Any, Any]]:
    """Return the pyelftools structs and `(e_ident, e_type, e_machine)` for the first bytes of a file.

    Cached because creating the structs takes longer than reading a small file.
    """
    if not prefix.startswith(MAGIC) or prefix[4] not in (1, 2) or prefix[5] not in (1, 2):
        raise ELFError
    structs: Any = ELFStructs(little_endian=prefix[5] == 1, elfclass=32 * prefix[4])
    structs.create_basic_structs()
    header = structs.Elf_Ehdr.parse(prefix.ljust(_MAX_HEADER_SIZE, b"\0"))
    structs.create_advanced_structs(header.e_type, header.e_machine, header.e_ident.EI_OSABI)
    return structs, (header.e_ident, header.e_type, header.e_machine)


class ElfFile:
    """An ELF file. pyelftools parses the headers; the tables, which can be large, are unpacked in bulk."""

    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        head = blob.read(0, _MAX_HEADER_SIZE)
        try:
            self.structs, identification = _parse_identification(head[:_IDENTIFICATION_SIZE])
            self.bits: int = self.structs.elfclass
            self.big_endian = not self.structs.little_endian
            self.byte_order = ">" if self.big_endian else "<"
            layout = self.byte_order + ("I3QI6H" if self.bits == 64 else "5I6H")
            self.header = Header(*identification, *struct.unpack_from(layout, head, _IDENTIFICATION_SIZE))
        except PYELFTOOLS_ERRORS as error:
            raise BadInput("truncated or damaged: its ELF header cannot be read") from error
        self.machine = str(self.header.e_machine).removeprefix("EM_")
        self.is_relocatable = self.header.e_type == "ET_REL"
        self.sections = self._read_sections()
        self.has_section_table = len(self.sections) > 1
        self._sections_by_name = {section.name: section for section in reversed(self.sections)}
        if self.is_relocatable:
            self._assign_addresses()

    @cached_property
    def pyelftools_file(self) -> Any:
        from elftools.elf.elffile import ELFFile  # rarely needed, and imports pyelftools' DWARF modules

        stream: Any = _BlobStream(self.blob)
        return ELFFile(stream)

    def _read_sections(self) -> list[ElfSection]:
        if not self.header.e_shoff:
            return []
        layout = struct.Struct(self.byte_order + ("IIQQQQIIQQ" if self.bits == 64 else "10I"))
        if self.header.e_shentsize != layout.size:
            raise BadInput(f"damaged: e_shentsize is {self.header.e_shentsize}, expected {layout.size}")
        first_header = layout.unpack(
            self.blob.slice(self.header.e_shoff, layout.size, "the section table").read_all()
        )
        count = self.header.e_shnum or first_header[5]
        rows = list(
            layout.iter_unpack(
                self.blob.slice(self.header.e_shoff, count * layout.size, "the section table").read_all()
            )
        )
        names_index = first_header[6] if self.header.e_shstrndx == _EXTENDED else self.header.e_shstrndx
        if names_index >= len(rows):
            raise BadInput(f"damaged: e_shstrndx is {names_index}, but there are only {len(rows)} sections")
        offset, size = rows[names_index][4:6]
        names = StringTable(self.blob.slice(offset, size, "the table of section names").read_all())
        return make_sections(rows, names if names_index else None)

    def _assign_addresses(self) -> None:
        """Assign distinct addresses to the loaded sections, which all start at 0. Code is first: .text stays at 0."""
        end = 0
        for section in sorted(self.sections, key=lambda section: not section.is_code):
            if section.is_loaded:
                section.address = end + -end % min(section.alignment or 1, _MAX_ALIGNMENT)
                end = section.address + section.size

    @cached_property
    def segments(self) -> list[Any]:
        count = (
            self.sections[0].info
            if self.header.e_phnum == _EXTENDED and self.sections
            else self.header.e_phnum
        )
        size = self.structs.Elf_Phdr.sizeof()
        table = self.blob.slice(
            self.header.e_phoff if count else 0, count * size, "the segment table"
        ).read_all()
        return [
            self.structs.Elf_Phdr.parse(table[offset : offset + size])
            for offset in range(0, len(table), size)
        ]

    @cached_property
    def is_debug_only(self) -> bool:
        """Whether the file's code and data were stripped, leaving only their section headers."""
        contents = [section for section in self.sections if section.size and section.is_code] or [
            section for section in self.sections if section.size and section.name in (".rodata", ".dynamic")
        ]
        return bool(contents) and all(section.type == NOBITS for section in contents)

    def get_section(self, name: str) -> ElfSection | None:
        return self._sections_by_name.get(name)

    def add_section(self, section: ElfSection) -> None:
        self.sections.append(section)
        self._sections_by_name[section.name] = section

    def get_file_range(self, address: int) -> tuple[int, int]:
        """Return the file offset of `address` and the bytes remaining in its segment; `(0, 0)` if unmapped."""
        for segment in self.segments:
            distance = address - to_signed(segment.p_vaddr)
            if segment.p_type == "PT_LOAD" and 0 <= distance < segment.p_filesz:
                return segment.p_offset + distance, segment.p_filesz - distance
        return 0, 0

    def read_pointer(self, address: int) -> int:
        offset, available = self.get_file_range(address)
        data = self.blob.read(offset, min(available, self.bits // 8))
        return to_signed(int.from_bytes(data, "big" if self.big_endian else "little"))

    def list_sections_of_type(self, *types: int) -> list[ElfSection]:
        return [section for section in self.sections if section.type in types]

    def get_compressed_blob(self, section: ElfSection) -> CompressedBlob:
        description = f"section {section.name}"
        blob = EMPTY if section.type == NOBITS else self.blob.slice(section.offset, section.size, description)
        if section.flags & _COMPRESSED and blob.size:
            length = self.structs.Elf_Chdr.sizeof()
            header = self.structs.Elf_Chdr.parse(blob.slice(0, length, description).read_all())
            # An unknown method fails only when the section is decompressed, so the others stay readable.
            method = _COMPRESSION_METHODS.get(header.ch_type, str(header.ch_type))
            return CompressedBlob(
                blob.slice(length, blob.size - length, description), description, method, header.ch_size
            )
        if section.name.startswith(".zdebug_"):
            return parse_zdebug_section(blob, description)
        return CompressedBlob(blob, description)

    def read_section(self, section: ElfSection | None) -> bytes:
        return self.get_compressed_blob(section).decompress().read_all() if section else b""

    def read_linked_strings(self, section: ElfSection) -> StringTable:
        return StringTable(self.read_section(self.sections[section.link]))

    def iter_notes(self) -> Iterator[tuple[str, int, bytes]]:
        """Yield the owner, type and contents of each note."""
        note_ranges = [
            (section.offset, section.size, section.alignment) for section in self.list_sections_of_type(NOTE)
        ]
        if not note_ranges:
            note_ranges = [
                (segment.p_offset, segment.p_filesz, segment.p_align)
                for segment in self.segments
                if segment.p_type == "PT_NOTE"
            ]
        for offset, size, alignment in note_ranges:
            data, position, note_alignment = self.blob.read(offset, size), 0, 8 if alignment == 8 else 4
            while position + 12 <= len(data):
                name_size, contents_size, note_type = struct.unpack_from(
                    f"{self.byte_order}III", data, position
                )
                contents_offset = position + 12 + name_size + -(12 + name_size) % note_alignment
                owner = read_c_string(data[position + 12 : position + 12 + name_size] + b"\0", 0)
                yield owner, note_type, data[contents_offset : contents_offset + contents_size]
                position = contents_offset + contents_size + -contents_size % note_alignment

    @cached_property
    def build_id(self) -> str | None:
        notes = reversed(list(self.iter_notes()))
        return select_build_id({(owner, note_type): contents for owner, note_type, contents in notes})

    def group_debug_sections(self) -> dict[str, list[ElfSection]]:
        """Return the debug sections by name without the `.debug_` prefix. With type units, several share a name."""
        sections_by_name: dict[str, list[ElfSection]] = {}
        for section in self.sections:
            if section.name.startswith((".debug_", ".zdebug_")) and section.type != NOBITS and section.size:
                sections_by_name.setdefault(section.name.partition("_")[2], []).append(section)
        return sections_by_name
