"""String and section tables; and symbol and relocation tables, unpacked into columns."""

import sys
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE, to_signed
from cidx.core.columns import from_bytes, make_filled_column
from cidx.core.cursor import Cursor
from cidx.indexer.binary.string_table import StringTable

# Bits of sh_flags.
WRITABLE: Final = 1
LOADED: Final = 2
EXECUTABLE: Final = 4
THREAD_LOCAL: Final = 0x400

UNDEFINED: Final = 0
ABSOLUTE: Final = -0xFFF1  # reserved section indexes are negated, to distinguish them from extended ones
_FIRST_RESERVED: Final = 0xFF00
_EXTENDED: Final = 0xFFFF


@final
class ElfSection:
    def __init__(self, index: int, name: str, header: tuple[int, ...]) -> None:
        """`header` has the fields of Elf_Shdr."""
        self.index = index
        self.name = name
        self.type = header[1]
        self.flags = header[2]
        self.address = to_signed(header[3])
        self.offset = header[4]
        self.size = header[5]
        self.link = header[6]
        self.info = header[7]
        self.alignment = header[8]
        self.is_loaded = self.flags & LOADED != 0
        self.is_code = self.is_loaded and self.flags & EXECUTABLE != 0


def make_sections(headers: list[tuple[int, ...]], names: StringTable | None) -> list[ElfSection]:
    return [
        ElfSection(index, names.get_string(header[0]) if names else "", header)
        for index, header in enumerate(headers)
    ]


@final
class SymbolColumns:
    def __init__(self, data: bytes, extended_indexes: bytes, bits: i64, big_endian: bool) -> None:
        self.names = vec[i64]()
        self.values = vec[i64]()
        self.sizes = vec[i64]()
        self.infos = vec[i64]()
        self.others = vec[i64]()
        self.sections = vec[i64]()
        cursor = Cursor(data, 0, big_endian)
        for row in range(i64(len(data) // (24 if bits == 64 else 16))):
            self.names = append(self.names, cursor.read_unsigned(4))
            if bits == 32:
                self._read_extent(cursor, 4)
            self.infos = append(self.infos, cursor.read_byte())
            self.others = append(self.others, cursor.read_byte())
            section = cursor.read_unsigned(2)
            if section == _EXTENDED:
                section = Cursor(extended_indexes, 4 * row, big_endian).read_unsigned(4)
            elif section >= _FIRST_RESERVED:
                section = -section
            self.sections = append(self.sections, section)
            if bits == 64:
                self._read_extent(cursor, 8)

    def _read_extent(self, cursor: Cursor, width: i64) -> None:
        self.values = append(self.values, cursor.read_unsigned(width))
        self.sizes = append(self.sizes, max(cursor.read_unsigned(width), 0))

    def add_section_addresses(self, section_addresses: vec[i64]) -> None:
        """Convert a relocatable object's section offsets to addresses, using `section_addresses`."""
        for row in range(i64(len(self.values))):
            if self.sections[row] > 0:
                self.values[row] += section_addresses[self.sections[row]]


def sign_extend(word: i64, width: i64) -> i64:
    """Return the signed value of the low `width` bytes of `word`."""
    return word << 64 - 8 * width >> 64 - 8 * width


def read_words(cursor: Cursor, width: i64) -> vec[i64]:
    count = i64(len(cursor.data)) // width
    if width == 8 and cursor.big_endian == (sys.byteorder == "big"):
        return from_bytes(cursor.data[: count * width])
    return vec[i64]([cursor.read_unsigned(width) for _ in range(count)])


@final
class RelocationColumns:
    """A relocation table as columns. An addend is NO_VALUE if it is implicit (stored at the place)."""

    def __init__(self) -> None:
        self.places = vec[i64]()
        self.types = vec[i64]()
        self.symbols = vec[i64]()
        self.addends = vec[i64]()

    def split_words(
        self, words: vec[i64], width: i64, has_addends: bool, is_mips64: bool, big_endian: bool
    ) -> None:
        """Fill the columns from the words of a REL or RELA table."""
        step: i64 = 3 if has_addends else 2
        count = i64(len(words)) // step
        places, types, symbols = (
            make_filled_column(count, 0),
            make_filled_column(count, 0),
            make_filled_column(count, 0),
        )
        addends = make_filled_column(count, NO_VALUE)
        for row in range(count):
            places[row] = words[row * step]
            info = words[row * step + 1]
            if is_mips64:  # a symbol, then up to three types in reverse order
                symbols[row] = (info >> 32 if big_endian else info) & 0xFFFF_FFFF
                types[row] = (info if big_endian else info >> 56) & 0xFF
            else:
                symbols[row] = (info >> 32) & 0xFFFF_FFFF if width == 8 else info >> 8
                types[row] = info & 0xFFFF_FFFF if width == 8 else info & 0xFF
            if has_addends:
                addends[row] = sign_extend(words[row * step + 2], width)
        self.places, self.types, self.symbols, self.addends = places, types, symbols, addends

    def read_relative(self, cursor: Cursor, width: i64, relocation_type: i64) -> None:
        """Fill the columns from SHT_RELR: an even word is a place, an odd word a bitmap of the next places."""
        places = vec[i64]()
        place: i64 = 0
        for word in read_words(cursor, width):
            if word & 1 == 0:
                places = append(places, word)
                place = word + width
                continue
            for bit in range(i64(1), 8 * width):
                if word >> bit & 1:
                    places = append(places, place)
                place += width
        self.places, self.types = places, make_filled_column(len(places), relocation_type)
        self.symbols, self.addends = (
            make_filled_column(len(places), 0),
            make_filled_column(len(places), NO_VALUE),
        )
