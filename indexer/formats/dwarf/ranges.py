"""The address ranges of an entry (DWARF 5, 2.17 and 7.25)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.indexer.binary.limits import RANGES_PER_BYTE
from cidx.indexer.formats.dwarf import entries, forms
from cidx.indexer.formats.dwarf.entries import Entry
from cidx.indexer.formats.dwarf.expressions import is_tombstone
from cidx.indexer.formats.dwarf.units import Unit

END_OF_LIST: Final = 0
BASE_ADDRESSX: Final = 1
STARTX_ENDX: Final = 2
STARTX_LENGTH: Final = 3
OFFSET_PAIR: Final = 4
BASE_ADDRESS: Final = 5
START_END: Final = 6
START_LENGTH: Final = 7


@final
class RangeReader:
    """Appends the address ranges of one unit's entries to `starts` and `ends`."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.starts = vec[i64]()
        self.ends = vec[i64]()
        self.address_size: i64 = unit.header.encoding.address_size
        self.all_ones: i64 = -1 if self.address_size == 8 else (i64(1) << 8 * self.address_size) - 1
        # In GNU's split DWARF 4, range lists stay in the skeleton's file.
        self.is_legacy = unit.header.encoding.version < 5
        owner = (unit.skeleton or unit) if self.is_legacy else unit
        self.lists: bytes = owner.file.get_section("ranges" if self.is_legacy else "rnglists").read_all()
        self.list_base: i64 = owner.root.get_number(entries.GNU_RANGES_BASE, 0) if owner is not unit else 0
        self.base_address: i64 = unit.read_base_address()
        self.remaining_range_count: i64 = RANGES_PER_BYTE * len(unit.data) + len(self.lists)

    def read(self, entry: Entry) -> None:
        unit = self.unit
        if entry.has(entries.RANGES):
            if entry.forms[entries.RANGES] == forms.RNGLISTX:
                width = unit.header.encoding.offset_size
                cursor = self._make_cursor(unit.rnglists_base + entry.values[entries.RANGES] * width)
                offset = unit.rnglists_base + cursor.read_unsigned(width)
            else:
                offset = entry.get_number(entries.RANGES, 0)
            if self.is_legacy:
                self._read_pairs(self._make_cursor(self.list_base + offset))
            else:
                self._read_list(self._make_cursor(offset))
        elif entry.has(entries.LOW_PC) and entry.has(entries.HIGH_PC):
            start = unit.read_address(entry, entries.LOW_PC)
            if forms.is_constant(entry.forms[entries.HIGH_PC]):
                self._add_offsets(start, 0, entry.values[entries.HIGH_PC])
            else:
                self._add_range(start, unit.read_address(entry, entries.HIGH_PC))

    def _make_cursor(self, offset: i64) -> Cursor:
        return Cursor(self.lists, offset, self.unit.file.big_endian)

    def _add_range(self, start: i64, end: i64) -> None:
        if start < end:
            self.starts = append(self.starts, start)
            self.ends = append(self.ends, end)

    def _add_offsets(self, base: i64, start: i64, end: i64) -> None:
        # Offsets from the tombstone of discarded code would wrap around into live code.
        if not is_tombstone(base, self.address_size):
            self._add_range(base + start, base + end)

    def _count_range(self) -> None:
        self.remaining_range_count -= 1
        if self.remaining_range_count < 0:
            raise DwarfFormatError(f"it has over {RANGES_PER_BYTE} address ranges for each of its bytes")

    def _read_pairs(self, cursor: Cursor) -> None:
        base = self.base_address
        while True:
            self._count_range()
            start = cursor.read_unsigned(self.address_size)
            end = cursor.read_unsigned(self.address_size)
            if start == 0 and end == 0:
                return
            if start == self.all_ones:
                base = end
            else:
                self._add_offsets(base, start, end)

    def _read_list(self, cursor: Cursor) -> None:
        unit = self.unit
        base = self.base_address
        while True:
            self._count_range()
            kind = cursor.read_byte()
            if kind == OFFSET_PAIR:
                self._add_offsets(base, cursor.read_uleb(), cursor.read_uleb())
            elif kind == END_OF_LIST:
                return
            elif kind == BASE_ADDRESS:
                base = cursor.read_unsigned(self.address_size)
            elif kind == BASE_ADDRESSX:
                base = unit.read_indexed_address(cursor.read_uleb())
            elif kind == START_LENGTH:
                self._add_offsets(cursor.read_unsigned(self.address_size), 0, cursor.read_uleb())
            elif kind == STARTX_LENGTH:
                self._add_offsets(unit.read_indexed_address(cursor.read_uleb()), 0, cursor.read_uleb())
            elif kind == START_END:
                self._add_range(
                    cursor.read_unsigned(self.address_size), cursor.read_unsigned(self.address_size)
                )
            elif kind == STARTX_ENDX:
                self._add_range(
                    unit.read_indexed_address(cursor.read_uleb()),
                    unit.read_indexed_address(cursor.read_uleb()),
                )
            else:
                raise UnsupportedDwarfEncoding(f"a range list has the unknown entry kind {kind}")
