"""The address ranges of whole units, for reading only the units that have certain addresses."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import BoxedColumn, argsort_column, count_at_most
from cidx.core.interval_map import IntervalMap
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.indexer.formats.dwarf import entries
from cidx.indexer.formats.dwarf.headers import COMPILE, SKELETON, UnitHeader
from cidx.indexer.formats.dwarf.line_header import LineHeader
from cidx.indexer.formats.dwarf.line_program import LineProgram
from cidx.indexer.formats.dwarf.ranges import RangeReader
from cidx.indexer.formats.dwarf.units import DwarfFile, Unit

NO_UNIT: Final = -1
PARTIAL_OVERLAP: Final = -2  # the lines at the address depend on more than one unit
_ARANGES_VERSION: Final = 2


@final
class UnitRanges:
    """Maps an address to the first unit that covers it, whose lines take precedence over those of later units."""

    def __init__(self, code_starts: BoxedColumn, code_ends: BoxedColumn) -> None:
        self._code_starts: vec[i64] = code_starts
        self._code_ends: vec[i64] = code_ends
        self._triples = vec[i64]()  # unit offset, start and end
        self._listed_units: set[int] = set()
        self._line_tables: set[int] = set()
        self._is_flat = True
        self._starts = vec[i64]()
        self._ends = vec[i64]()
        self._units = vec[i64]()

    def is_code(self, address: i64) -> bool:
        row = count_at_most(self._code_starts, address) - 1
        return row >= 0 and address < self._code_ends[row]

    def _add_range(self, unit_offset: i64, start: i64, end: i64) -> None:
        if start < end and self.is_code(start):  # else the linker discarded the code
            self._triples = append(append(append(self._triples, unit_offset), start), end)
            self._is_flat = False

    def get_triples(self) -> vec[i64]:
        return self._triples

    def add_triples(self, boxed: BoxedColumn) -> None:
        """Add ranges that `get_triples` returned."""
        triples: vec[i64] = boxed
        for offset in range(i64(0), len(triples), 3):
            self._add_range(triples[offset], triples[offset + 1], triples[offset + 2])

    def read_aranges(self, file: DwarfFile) -> None:
        """Add the ranges in .debug_aranges (DWARF 5, 6.1.2), which may omit any unit."""
        cursor = file.make_cursor("aranges", 0)
        while cursor.offset < len(cursor.data):
            set_offset = cursor.offset
            length = cursor.read_initial_length()
            version = cursor.read_unsigned(2)
            end_offset = cursor.offset - 2 + length
            unit_offset = cursor.read_unsigned(cursor.offset_size)
            address_size = cursor.read_byte()
            if version != _ARANGES_VERSION or address_size not in (2, 4, 8) or cursor.read_byte() != 0:
                raise DwarfFormatError("an address range table has an invalid header")
            if not 0 <= unit_offset < file.get_section("info").size:
                raise DwarfFormatError("an address range table has no unit")
            cursor.skip((set_offset - cursor.offset) % (2 * address_size))
            while cursor.offset + 2 * address_size <= end_offset:
                start = cursor.read_unsigned(address_size)
                self._add_range(unit_offset, start, start + cursor.read_unsigned(address_size))
            cursor.skip(end_offset - cursor.offset)
            self._listed_units.add(unit_offset)

    def scan_units(self, file: DwarfFile, offset: i64, last_offset: i64, uses_line_tables: bool) -> i64:
        """Add the units from `offset` through `last_offset` that are not listed. Return the next unit's offset.

        With `uses_line_tables`, a unit's ranges are its line sequences, even if its root entry declares some.
        """
        info = file.get_section("info")
        while offset <= last_offset and offset < info.size:
            header = UnitHeader(info, offset, file.big_endian)
            if offset not in self._listed_units and (header.kind == COMPILE or header.kind == SKELETON):
                self._add_unit(Unit(file, header, None), uses_line_tables)
            offset += header.size
        return offset

    def _add_unit(self, unit: Unit, uses_line_table: bool) -> None:
        root = unit.root
        if unit.is_partial or not root.has(entries.STMT_LIST):
            return
        if not uses_line_table and (root.has(entries.RANGES) or root.has(entries.HIGH_PC)):
            ranges = RangeReader(unit)
            ranges.read(root)
            for row in range(i64(len(ranges.starts))):
                self._add_range(unit.header.offset, ranges.starts[row], ranges.ends[row])
            return
        table_offset = root.get_number(entries.STMT_LIST, -1)
        if table_offset in self._line_tables:
            raise UnsupportedDwarfEncoding("units share a line table")
        program = LineProgram(LineHeader(unit.file, table_offset, ""))
        program.run()
        for sequence in program.sequences:
            self._line_tables.add(table_offset)
            if self.is_code(sequence.origin):
                self._add_range(unit.header.offset, sequence.start, sequence.end)

    def _flatten(self) -> None:
        triples = self._triples
        interval_map = IntervalMap()
        # The last range assigned takes precedence, so the units are visited in descending order.
        for row in argsort_column(vec[i64]([-triples[offset] for offset in range(i64(0), len(triples), 3)])):
            interval_map.assign_range(triples[3 * row + 1], triples[3 * row + 2], 3 * row)
        self._starts, self._ends, self._units = interval_map.get_ranges()
        for index in range(i64(len(self._units))):
            first = self._units[index]
            is_whole = self._starts[index] == triples[first + 1] and self._ends[index] == triples[first + 2]
            self._units[index] = triples[first] if is_whole else i64(PARTIAL_OVERLAP)
        self._is_flat = True

    def find_unit(self, address: i64) -> i64:
        """Return the offset of the first unit that covers `address`, or NO_UNIT or PARTIAL_OVERLAP."""
        if not self._is_flat:
            self._flatten()
        row = count_at_most(self._starts, address) - 1
        return self._units[row] if row >= 0 and address < self._ends[row] else i64(NO_UNIT)
