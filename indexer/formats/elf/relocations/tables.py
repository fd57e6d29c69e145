"""Decoding a relocation table of any encoding: REL, RELA, RELR, LLVM's CREL and Android's APS2."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedEncoding
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.relocations.machine_types import TYPES, UNKNOWN
from cidx.indexer.formats.elf.tables import ElfSection, RelocationColumns, read_words, sign_extend

_UINT32_MASK: Final = 0xFFFF_FFFF

# A CREL header holds the count above these three bits.
_CREL_SHIFT_MASK: Final = 3
_CREL_HAS_ADDENDS: Final = 4
# The flags in the first byte of a CREL entry specify which deltas follow.
_SYMBOL_DELTA: Final = 1
_TYPE_DELTA: Final = 2
_ADDEND_DELTA: Final = 4

_APS2_MAGIC: Final = b"APS2"
_GROUPED_BY_INFO: Final = 1
_GROUPED_BY_OFFSET_DELTA: Final = 2
_GROUPED_BY_ADDEND: Final = 4
_GROUP_HAS_ADDEND: Final = 8
_GROUP_FLAGS_MASK: Final = 0xF


def read_relocation_table(elf: ElfFile, table: ElfSection) -> RelocationColumns:
    """Decode `table`, whose type is one of `file.RELOCATION_SECTION_TYPES`."""
    columns = RelocationColumns()
    cursor = Cursor(elf.read_section(table), 0, elf.big_endian)
    width = elf.bits // 8
    is_mips64 = elf.machine == "MIPS" and elf.bits == 64
    if not cursor.data:
        return columns
    if table.type == file.CREL:
        return decode_crel(cursor.data, width, is_mips64)
    if table.type in (file.RELR, file.ANDROID_RELR):
        columns.read_relative(cursor, width, TYPES.get(elf.machine, UNKNOWN).relative)
        return columns
    has_addends = table.type in (file.RELA, file.ANDROID_RELA)
    if table.type in (file.ANDROID_REL, file.ANDROID_RELA):
        words = expand_aps2(cursor.data, width, has_addends, elf.blob.size // width)
    else:
        words = read_words(cursor, width)
    columns.split_words(words, width, has_addends, is_mips64, elf.big_endian)
    return columns


def _truncate_word(value: i64, width: i64) -> i64:
    """Truncate `value` to `width` bytes: deltas wrap at the word size of the file."""
    return value if width == 8 else value & _UINT32_MASK


def decode_crel(data: bytes, width: i64, is_mips64: bool) -> RelocationColumns:
    """Decode an SHT_CREL section of a file whose words have `width` bytes."""
    cursor = Cursor(data, 0, False)
    header = cursor.read_uleb()
    has_addends = header & _CREL_HAS_ADDENDS != 0
    flag_count: i64 = 3 if has_addends else 2
    type_mask: i64 = 0xFF if is_mips64 else _UINT32_MASK  # MIPS64 packs three types, the first lowest
    columns = RelocationColumns()
    offset: i64 = 0
    symbol: i64 = 0
    relocation_type: i64 = 0
    addend: i64 = 0
    if not 0 <= header >> 3 <= len(data):
        raise DwarfFormatError(f"a CREL table of {len(data)} bytes declares {header >> 3} relocations")
    for _ in range(header >> 3):
        # The flags and the offset delta are one ULEB128, which may exceed 64 bits.
        first_byte = cursor.read_byte()
        offset += (first_byte & 0x7F) >> flag_count
        if first_byte & 0x80:
            offset += cursor.read_uleb() << 7 - flag_count
        if first_byte & _SYMBOL_DELTA:
            symbol += cursor.read_sleb()
        if first_byte & _TYPE_DELTA:
            relocation_type += cursor.read_sleb()
        if has_addends and first_byte & _ADDEND_DELTA:
            addend += cursor.read_sleb()
        columns.places = append(columns.places, _truncate_word(offset << (header & _CREL_SHIFT_MASK), width))
        columns.symbols = append(columns.symbols, symbol & _UINT32_MASK)
        columns.types = append(columns.types, relocation_type & type_mask)
        columns.addends = append(columns.addends, sign_extend(addend, width) if has_addends else NO_VALUE)
    return columns


def expand_aps2(data: bytes, width: i64, has_addends: bool, max_count: i64) -> vec[i64]:
    """Return the words of the REL or RELA table that an SHT_ANDROID_REL or SHT_ANDROID_RELA section packs.

    A group can encode any number of relocations in a few bytes, so a count over `max_count` is rejected.
    """
    if not data.startswith(_APS2_MAGIC):
        raise UnsupportedEncoding(f"its encoding is {data[:4].decode('ascii', 'backslashreplace')}, not APS2")
    cursor = Cursor(data, len(_APS2_MAGIC), False)
    remaining_count = cursor.read_sleb()
    if not 0 <= remaining_count <= max_count:
        raise DwarfFormatError(
            f"an APS2 table declares {remaining_count} relocations in a file of {max_count} words"
        )
    offset = cursor.read_sleb()
    addend: i64 = 0
    words = vec[i64]()
    while remaining_count > 0:
        group_size = cursor.read_sleb()
        if not 0 <= group_size <= remaining_count:
            raise DwarfFormatError(
                f"an APS2 group has {group_size} relocations, of {remaining_count} that remain"
            )
        remaining_count -= group_size
        flags = cursor.read_sleb()
        if flags & ~_GROUP_FLAGS_MASK:
            raise UnsupportedEncoding(f"an APS2 group has the unknown flags {hex(flags)}")
        offset_delta = cursor.read_sleb() if flags & _GROUPED_BY_OFFSET_DELTA else i64(0)
        info = cursor.read_sleb() if flags & _GROUPED_BY_INFO else i64(0)
        if not flags & _GROUP_HAS_ADDEND:
            addend = 0
        elif flags & _GROUPED_BY_ADDEND:
            addend += cursor.read_sleb()
        for _ in range(group_size):
            offset += offset_delta if flags & _GROUPED_BY_OFFSET_DELTA else cursor.read_sleb()
            if not flags & _GROUPED_BY_INFO:
                info = cursor.read_sleb()
            if flags & _GROUP_HAS_ADDEND and not flags & _GROUPED_BY_ADDEND:
                addend += cursor.read_sleb()
            words = append(append(words, _truncate_word(offset, width)), _truncate_word(info, width))
            if has_addends:
                words = append(words, addend)
    return words
