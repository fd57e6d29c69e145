"""A file's units, and resolving their attribute values to strings, addresses and other entries."""

from bisect import bisect_right
from typing import Final, Optional, final

from mypy_extensions import i64

from cidx.core.cursor import Cursor, read_c_string
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.indexer.binary.blobs import EMPTY, Blob
from cidx.indexer.formats.dwarf import entries, forms
from cidx.indexer.formats.dwarf.entries import AbbreviationTable, Entry
from cidx.indexer.formats.dwarf.expressions import evaluate_address, is_tombstone
from cidx.indexer.formats.dwarf.headers import UnitHeader, iter_unit_offsets

# The size limit of the cache of referenced units. A parsed table takes about 20 times its encoded size.
_MAX_CACHE_BYTES: Final = 128 << 20
_TABLE_SIZE_FACTOR: Final = 20
_PARTIAL_UNIT: Final = 0x3C


@final
class DwarfFile:
    """The debug sections of one file, by the part of their name after `.debug_`."""

    def __init__(
        self, sections: dict[str, Blob], big_endian: bool, supplement: Optional["DwarfFile"]
    ) -> None:
        self.sections = sections
        self.big_endian = big_endian
        self.supplement = supplement  # dwz's common file
        self._offsets: list[int] = []
        self._unlisted_offsets = iter_unit_offsets(self.get_section("info"), big_endian)
        self._units: dict[int, Unit] = {}
        self._tables: dict[tuple[int, int, int, int], AbbreviationTable] = {}
        self._cache_bytes: i64 = 0

    def get_section(self, name: str) -> Blob:
        return self.sections.get(name, EMPTY)

    def make_cursor(self, name: str, offset: i64) -> Cursor:
        return Cursor(self.get_section(name).read_all(), offset, self.big_endian)

    def _list_units_past(self, offset: i64) -> None:
        """List the units up to the first that starts after `offset`. The rest need not be decompressed."""
        while not self._offsets or self._offsets[-1] <= offset:
            next_offset = next(self._unlisted_offsets, None)
            if next_offset is None:
                break
            self._offsets.append(next_offset)

    def get_unit_offsets(self) -> list[int]:
        self._list_units_past(self.get_section("info").size)
        return self._offsets

    def find_unit(self, offset: i64) -> "Unit":
        self._list_units_past(offset)
        index = bisect_right(self._offsets, offset)
        if index == 0:
            raise DwarfFormatError("a reference is out of range")
        start = self._offsets[index - 1]
        unit = self._units.get(start)
        if unit is None:
            unit = Unit(self, UnitHeader(self.get_section("info"), start, self.big_endian), None)
            self._reserve_cache(len(unit.data))
            self._units[start] = unit
        return unit

    def get_abbreviation_table(self, header: UnitHeader) -> AbbreviationTable:
        encoding = header.encoding
        key: tuple[int, int, int, int] = (
            header.abbrev_offset,
            encoding.version,
            encoding.address_size,
            encoding.offset_size,
        )
        table = self._tables.get(key)
        if table is None:
            cursor = self.make_cursor("abbrev", header.abbrev_offset)
            table = AbbreviationTable(cursor, encoding)
            self._reserve_cache(_TABLE_SIZE_FACTOR * (cursor.offset - header.abbrev_offset))
            self._tables[key] = table
        return table

    def _reserve_cache(self, size: i64) -> None:
        if self._cache_bytes > _MAX_CACHE_BYTES:
            self.clear_cache()
        self._cache_bytes += size

    def clear_cache(self) -> None:
        """Clear the cached units and tables, which also breaks the units' reference cycle with this file."""
        self._units.clear()
        self._tables.clear()
        self._cache_bytes = 0
        if self.supplement:
            self.supplement.clear_cache()

    def read_string(self, form: i64, value: i64) -> str:
        """Return the string at offset `value` in the section of `form`; "" if the supplementary file is missing."""
        if form == forms.STRP or form == forms.LINE_STRP:
            return read_c_string(
                self.get_section("str" if form == forms.STRP else "line_str").read_all(), value
            )
        if form == forms.STRP_SUP or form == forms.GNU_STRP_ALT:
            return self.supplement.read_string(forms.STRP, value) if self.supplement else ""
        raise UnsupportedDwarfEncoding(f"a string has the unsupported form {form:#x}")


@final
class Unit:
    """One unit. Entry offsets are relative to the start of its header."""

    def __init__(self, file: DwarfFile, header: UnitHeader, skeleton: Optional["Unit"]) -> None:
        self.file = file
        self.header = header
        self.skeleton = skeleton
        self.data: bytes = file.get_section("info").read(header.offset, header.size)
        self.table = file.get_abbreviation_table(header)
        self.root = Entry()
        # The indexes of referenced entries' declarations, by offset, in the reader that has `name_table`.
        self.declarations: dict[int, int] = {}
        self.name_table: object = None
        self.is_partial = False
        self.addr_base: i64 = 0
        self.str_offsets_base: i64 = 0
        self.rnglists_base: i64 = 0
        self._read_root()

    def _read_root(self) -> None:
        root = self.root
        encoding = self.header.encoding
        if self.header.first_entry < len(self.data):
            self.is_partial = self.read_entry(self.header.first_entry, root) == _PARTIAL_UNIT
        # A split unit has no base attributes: its tables start after their headers (DWARF 5, 7.26, 7.28).
        length_size = 12 if encoding.offset_size == 8 else 4
        self.str_offsets_base = root.get_number(
            entries.STR_OFFSETS_BASE, length_size + 4 if encoding.version >= 5 else 0
        )
        self.rnglists_base = root.get_number(entries.RNGLISTS_BASE, length_size + 8)
        self.addr_base = root.get_number(entries.ADDR_BASE, 0)

    def read_base_address(self) -> i64:
        """Return the address that the offsets in the unit's range lists are relative to."""
        owner = self.skeleton or self
        return owner.read_address(owner.root, entries.LOW_PC) if owner.root.has(entries.LOW_PC) else i64(0)

    def get_dwo_id(self) -> i64:
        return self.root.get_number(entries.GNU_DWO_ID, self.header.dwo_id)

    def read_entry(self, offset: i64, entry: Entry) -> i64:
        """Read the entry at `offset` into `entry`, and return its tag."""
        cursor = Cursor(self.data, offset, self.file.big_endian)
        abbreviation = self.table.find(cursor.read_uleb())
        self.table.read(cursor, abbreviation, entry)
        return abbreviation.tag

    def read_string(self, entry: Entry, slot: i64) -> str:
        if not entry.has(slot):
            return ""
        form = entry.forms[slot]
        value = entry.values[slot]
        if form == forms.STRING:
            return read_c_string(self.data, value)
        if forms.is_string_index(form):
            width = self.header.encoding.offset_size
            offset = self.file.make_cursor(
                "str_offsets", self.str_offsets_base + value * width
            ).read_unsigned(width)
            return self.file.read_string(forms.STRP, offset)
        return self.file.read_string(form, value)

    def read_address(self, entry: Entry, slot: i64) -> i64:
        form = entry.forms[slot]
        value = entry.values[slot]
        if form == forms.ADDR:
            return value
        if forms.is_address_index(form):
            return self.read_indexed_address(value)
        if form != forms.LLVM_ADDRX_OFFSET and not forms.is_block(form):
            raise UnsupportedDwarfEncoding(entry.describe_form(slot))
        cursor = Cursor(self.data, value, self.file.big_endian)
        address_size = self.header.encoding.address_size
        if form == forms.LLVM_ADDRX_OFFSET:
            base = self.read_indexed_address(cursor.read_uleb())
            return base if is_tombstone(base, address_size) else base + cursor.read_unsigned(4)
        length = forms.read_block_length(cursor, form)
        return evaluate_address(cursor, length, address_size, self.read_indexed_address)

    def read_indexed_address(self, index: i64) -> i64:
        owner = self.skeleton or self
        width = self.header.encoding.address_size
        return owner.file.make_cursor("addr", owner.addr_base + index * width).read_unsigned(width)

    def resolve_reference(self, entry: Entry, slot: i64) -> tuple[Optional["Unit"], i64]:
        """Return the unit and entry offset that `slot` refers to. The unit is None if it is unavailable."""
        form = entry.forms[slot]
        offset = entry.values[slot]
        if forms.REF1 <= form <= forms.REF_UDATA:
            return self, offset
        file: DwarfFile | None = None
        if form == forms.REF_ADDR:
            if 0 <= offset - self.header.offset < self.header.size:
                return self, offset - self.header.offset
            file = self.file
        elif form == forms.GNU_REF_ALT or form == forms.REF_SUP4 or form == forms.REF_SUP8:
            file = self.file.supplement
        if file is None:
            return None, 0
        unit = file.find_unit(offset)
        return unit, offset - unit.header.offset
