"""The header, load commands, segments and sections of a 64-bit Mach-O file (<mach-o/loader.h>)."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import EMPTY, Blob
from cidx.indexer.binary.compression import CompressedBlob, parse_zdebug_section
from cidx.indexer.formats.macho.architectures import MACHINES, get_architecture_name
from cidx.indexer.model.objects import DWARF_SECTIONS

MAGIC = b"\xcf\xfa\xed\xfe"
POINTER_SIZE = 8

# File types.
OBJECT = 0x1
DSYM = 0xA

# Load commands, without LC_REQ_DYLD.
SYMTAB = 0x2
DYSYMTAB = 0xB
SEGMENT_64 = 0x19
UUID = 0x1B
DYLD_INFO = 0x22
FUNCTION_STARTS = 0x26
DATA_IN_CODE = 0x29
ENCRYPTION_INFO_64 = 0x2C
DYLD_EXPORTS_TRIE = 0x33
DYLD_CHAINED_FIXUPS = 0x34
_REQUIRED_BY_DYLD = 0x8000_0000

# The tables of LC_DYLD_INFO, in the order of its fields.
REBASES, BINDS, WEAK_BINDS, LAZY_BINDS, EXPORTS = range(5)

_ZERO_FILLED_TYPES = (0x1, 0xC, 0x12)
_HAS_INSTRUCTIONS = 0x8000_0400
_IS_DEBUG = 0x0200_0000
_NAME_SIZE = 16
RELOCATION_SIZE = 8

_HEADER = struct.Struct("<4xIIIII8x")
_COMMAND = struct.Struct("<II")
_SEGMENT = struct.Struct("<8x16sqQQQ4xII4x")
_SECTION = struct.Struct("<16s16sqQI4xIIIII4x")


class MachOSegment(NamedTuple):
    name: str
    address: int
    size: int
    offset: int
    file_size: int
    protection: int  # 1 readable, 2 writable, 4 executable


class MachOSection(NamedTuple):
    name: str
    segment_name: str
    address: int
    size: int
    offset: int
    relocation_offset: int
    relocation_count: int
    flags: int
    first_indirect_symbol: int
    stub_size: int

    @property
    def type(self) -> int:
        return self.flags & 0xFF

    @property
    def is_loaded(self) -> bool:
        return not self.flags & _IS_DEBUG and self.segment_name != "__DWARF"

    @property
    def is_code(self) -> bool:
        return self.is_loaded and bool(self.flags & _HAS_INSTRUCTIONS)

    def contains(self, address: int) -> bool:
        return 0 <= address - self.address < self.size


def _decode_name(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def _iter_commands(table: bytes, count: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and the bytes, header included, of the `count` load commands in `table`."""
    offset = 0
    for index in range(count):
        command_type, size = _COMMAND.unpack_from(table, offset)
        if not _COMMAND.size <= size <= len(table) - offset:
            raise BadInput(f"damaged: load command {index} has the invalid size {size}")
        yield command_type & ~_REQUIRED_BY_DYLD, table[offset : offset + size]
        offset += size


class MachOFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        if blob.read(0, len(MAGIC)) != MAGIC:
            raise BadInput("it is not a 64-bit Mach-O file")
        header = blob.slice(0, _HEADER.size, "the Mach-O header").read_all()
        cpu_type, cpu_subtype, self.file_type, command_count, table_size = _HEADER.unpack(header)
        self.architecture = get_architecture_name(cpu_type, cpu_subtype)
        self.cpu_type: int = cpu_type
        if cpu_type not in MACHINES:
            raise BadInput(f"it is a Mach-O file for {self.architecture}")
        table = blob.slice(_HEADER.size, table_size, "the table of load commands").read_all()
        self.commands = list(_iter_commands(table, command_count))
        self.segments: list[MachOSegment] = []
        self.sections: list[MachOSection] = []
        for command_type, command in self.commands:
            if command_type == SEGMENT_64:
                self._add_segment(command)
        self.is_relocatable: bool = self.file_type == OBJECT
        self.uuid: str | None = self.unpack_command(UUID, "16s")[0].hex() if self.has_command(UUID) else None
        # Offsets in the dynamic linker's tables count from the header, which starts this segment.
        self.base_address = next(
            (
                segment.address
                for segment in self.segments
                if segment.name == "__TEXT" or (segment.offset == 0 and segment.file_size)
            ),
            0,
        )
        self.is_encrypted = bool(self.unpack_command(ENCRYPTION_INFO_64, "8xI")[0])
        self.has_image = self.file_type != DSYM and not self.is_encrypted
        self._check_section_sizes()

    def _add_segment(self, command: bytes) -> None:
        name, *fields, section_count = _SEGMENT.unpack_from(command)
        self.segments.append(MachOSegment(_decode_name(name), *fields))
        for index in range(section_count):
            name, segment_name, *fields = _SECTION.unpack_from(command, _SEGMENT.size + index * _SECTION.size)
            self.sections.append(MachOSection(_decode_name(name), _decode_name(segment_name), *fields))

    def _check_section_sizes(self) -> None:
        """Reject overlapping sections, with which the work could grow with the square of the file's size."""
        total_size = sum(
            self.get_contents(section).size + section.relocation_count * RELOCATION_SIZE
            for section in self.sections
        )
        if total_size > self.blob.size:
            raise BadInput("truncated or damaged: its sections are larger than the file")

    def has_command(self, command_type: int) -> bool:
        return any(other_type == command_type for other_type, _ in self.commands)

    def unpack_command(self, command_type: int, layout: str) -> tuple[Any, ...]:
        """Unpack the fields of the first command of `command_type`. They are zero if there is none."""
        commands = (command for other_type, command in self.commands if other_type == command_type)
        layout = f"<8x{layout}"
        return struct.unpack_from(layout, next(commands, bytes(struct.calcsize(layout))))

    def read_table(self, offset: int, size: int, description: str) -> bytes:
        return self.blob.slice(offset, size, description).read_all() if size else b""

    def read_linkedit_data(self, command_type: int, description: str) -> bytes:
        """Return the data of a linkedit_data_command, or b"" if there is none. A dSYM has only the command."""
        offset, size = self.unpack_command(command_type, "II")
        return b"" if self.file_type == DSYM else self.read_table(offset, size, description)

    def read_dyld_info(self, table_index: int) -> bytes:
        offset, size = self.unpack_command(DYLD_INFO, f"{8 * table_index}xII")
        return b"" if self.file_type == DSYM else self.read_table(offset, size, "a table of LC_DYLD_INFO")

    def is_in_file(self, section: MachOSection) -> bool:
        return section.type not in _ZERO_FILLED_TYPES and (self.has_image or not section.is_loaded)

    def get_contents(self, section: MachOSection) -> Blob:
        if not section.size or not self.is_in_file(section):
            return EMPTY
        return self.blob.slice(section.offset, section.size, f"section {section.name}")

    def find_dwarf_sections(self, names: tuple[str, ...] = DWARF_SECTIONS) -> dict[str, MachOSection]:
        """Return the DWARF sections by their standard names after `.debug_`, which Mach-O truncates."""
        sections = {section.name: section for section in self.sections if section.size}
        return {
            name: section
            for name in names
            for prefix in ("__debug_", "__zdebug_")
            if (section := sections.get((prefix + name)[:_NAME_SIZE])) and not section.is_loaded
        }

    def get_compressed_blob(self, section: MachOSection) -> CompressedBlob:
        """Return the contents of a DWARF section, which Go's linker compresses."""
        blob, description = self.get_contents(section), f"section {section.name}"
        if section.name.startswith("__zdebug_"):
            return parse_zdebug_section(blob, description)
        return CompressedBlob(blob, description)
