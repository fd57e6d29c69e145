"""The pointers that dyld changes, as LC_DYLD_CHAINED_FIXUPS links them (<mach-o/fixup-chains.h>)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK, to_signed
from cidx.core.errors import BadInput
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.binary.string_table import StringTable
from cidx.indexer.formats.macho import file
from cidx.indexer.formats.macho.file import POINTER_SIZE, MachOFile, MachOSegment
from cidx.indexer.formats.macho.fixups import BIND, REBASE, Fixup
from cidx.indexer.formats.macho.symbols import strip_symbol_prefix
from cidx.isa.classifier import sign_extend

_HEADER = struct.Struct("<7I")
_SEGMENT_STARTS = struct.Struct("<4xHH12xH")
_POINTER = struct.Struct("<Q")
_NO_CHAIN = 0xFFFF
# By imports_format, the layout of an import and the bit at which the offset of its name starts.
_IMPORT_LAYOUTS = {1: ("<I", 9), 2: ("<Ii", 9), 3: ("<Qq", 32)}


class _PointerFormat(NamedTuple):
    stride: int  # the unit of the distance to the next pointer
    is_arm64e: bool
    has_offsets: bool  # an unauthenticated target counts from the header
    ordinal_bits: int


_POINTER_FORMATS = {
    1: _PointerFormat(8, True, False, 16),  # ARM64E
    2: _PointerFormat(4, False, False, 24),  # 64
    6: _PointerFormat(4, False, True, 24),  # 64_OFFSET
    7: _PointerFormat(4, True, True, 16),  # ARM64E_KERNEL
    9: _PointerFormat(8, True, True, 16),  # ARM64E_USERLAND
    10: _PointerFormat(4, True, False, 16),  # ARM64E_FIRMWARE
    12: _PointerFormat(8, True, True, 24),  # ARM64E_USERLAND24
}


def _get_field(word: int, lowest_bit: int, bit_count: int) -> int:
    return word >> lowest_bit & (1 << bit_count) - 1


class _ChainReader:
    def __init__(self, macho: MachOFile, table: bytes) -> None:
        self._macho, self._table = macho, table
        version, self._starts_offset, imports_offset, names_offset, count, import_format, name_format = (
            _HEADER.unpack_from(table)
        )
        if version or name_format or (count and import_format not in _IMPORT_LAYOUTS):
            raise UnsupportedEncoding("the version or import format of the chained fixups is unknown")
        layout, name_shift = _IMPORT_LAYOUTS[import_format if count else 1]
        entries = table[imports_offset : imports_offset + count * struct.calcsize(layout)]
        names = StringTable(table[names_offset:])
        self._imports = [
            (strip_symbol_prefix(names.get_string(fields >> name_shift)), sum(addend))
            for fields, *addend in struct.iter_unpack(layout, entries)
        ]
        self._remaining_steps = macho.blob.size  # segments and chains can overlap

    def iter_fixups(self) -> Iterator[Fixup]:
        (count,) = struct.unpack_from("<I", self._table, self._starts_offset)
        offsets = struct.unpack_from(f"<{count}I", self._table, self._starts_offset + 4)
        for segment_index, offset in enumerate(offsets):
            if offset:
                segment = self._macho.segments[segment_index]
                yield from self._iter_segment_fixups(segment, self._starts_offset + offset)

    def _consume_steps(self, count: int) -> None:
        self._remaining_steps -= count
        if self._remaining_steps < 0:
            raise BadInput("there are more of them than the file has pointers")

    def _iter_segment_fixups(self, segment: MachOSegment, starts_offset: int) -> Iterator[Fixup]:
        page_size, format_number, page_count = _SEGMENT_STARTS.unpack_from(self._table, starts_offset)
        if format_number not in _POINTER_FORMATS:
            raise UnsupportedEncoding(f"the chained pointer format {format_number} is unknown")
        pointer_format = _POINTER_FORMATS[format_number]
        data = self._macho.read_table(segment.offset, segment.file_size, f"segment {segment.name}")
        self._consume_steps(page_count + len(data) // POINTER_SIZE)
        page_starts = struct.unpack_from(f"<{page_count}H", self._table, starts_offset + _SEGMENT_STARTS.size)
        for page, start in enumerate(page_starts):
            offset, has_next = page * page_size + start, start != _NO_CHAIN
            while has_next:
                self._consume_steps(1)
                (word,) = _POINTER.unpack_from(data, offset)
                yield self._decode_pointer(segment.address + offset, word, pointer_format)
                distance = _get_field(word, 51, 11 if pointer_format.is_arm64e else 12)
                offset, has_next = offset + distance * pointer_format.stride, distance > 0

    def _decode_pointer(self, address: int, word: int, pointer_format: _PointerFormat) -> Fixup:
        is_arm64e = pointer_format.is_arm64e
        is_authenticated = is_arm64e and word >> 63
        prefix = "AUTH_" if is_authenticated else ""
        if _get_field(word, 62 if is_arm64e else 63, 1):
            name, addend = self._imports[_get_field(word, 0, pointer_format.ordinal_bits)]
            if not is_authenticated:
                addend += sign_extend(_get_field(word, 32, 19), 19) if is_arm64e else _get_field(word, 24, 8)
            return Fixup(address, prefix + BIND, name, addend)
        target_bits = 32 if is_authenticated else 43 if is_arm64e else 36
        target = _get_field(word, 0, target_bits)
        if is_authenticated or pointer_format.has_offsets:
            target += self._macho.base_address
        if not is_authenticated:
            target |= _get_field(word, target_bits, 8) << 56
        return Fixup(address, prefix + REBASE, "", to_signed(target & ADDRESS_MASK))


def iter_chained_fixups(macho: MachOFile) -> Iterator[Fixup]:
    """Yield the fixups. The addend of a rebase is its target, which the pointer itself only encodes."""
    table = macho.read_linkedit_data(file.DYLD_CHAINED_FIXUPS, "the table of chained fixups")
    return _ChainReader(macho, table).iter_fixups() if table else iter(())
