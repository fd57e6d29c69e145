"""The line information of one module of a PDB: its files, its line tables and its inlinees' first lines."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column
from cidx.core.cursor import read_c_string
from cidx.indexer.formats.pdb.records import AddressMap, read_u16, read_u32
from cidx.indexer.model.source_chunk import ChunkBuilder

_LINES: Final = 0xF2
_FILE_CHECKSUMS: Final = 0xF4
_INLINEE_LINES: Final = 0xF6
_HAS_COLUMNS: Final = 1
_HAS_EXTRA_FILES: Final = 1
_MD5: Final = 1
_LINE_MASK: Final = 0xFF_FFFF
# These line numbers tell a debugger how to step through code that has no line.
_ALWAYS_STEP_INTO: Final = 0xFEEFEE
_NEVER_STEP_INTO: Final = 0xF00F00


@final
class LineRows:
    """Address ranges and their source positions. A file is an offset into the module's checksums, or -1."""

    def __init__(self) -> None:
        self.starts = vec[i64]()
        self.ends = vec[i64]()
        self.files = vec[i64]()
        self.lines = vec[i64]()
        self.columns = vec[i64]()

    def add_row(self, start: i64, end: i64, file: i64, line: i64, column: i64) -> None:
        self.starts = append(self.starts, start)
        self.ends = append(self.ends, end)
        self.files = append(self.files, file)
        is_unknown = line == _ALWAYS_STEP_INTO or line == _NEVER_STEP_INTO or line < 0
        self.lines = append(self.lines, 0 if is_unknown else line)
        self.columns = append(self.columns, column)


@final
class LineTable:
    """The rows `first_row` to `end_row`, which ascend through the code from `start` to `end`."""

    def __init__(self, start: i64, end: i64, first_row: i64, end_row: i64) -> None:
        self.start = start
        self.end = end
        self.first_row = first_row
        self.end_row = end_row


@final
class ModuleLines:
    def __init__(self, data: bytes, addresses: AddressMap, strings: bytes, output: ChunkBuilder) -> None:
        """`data` is the module's subsections, and `strings` the PDB's string table."""
        self._data = data
        self._strings = strings
        self._output = output
        self._checksums_offset: i64 = len(data)
        self._file_numbers: dict[int, int] = {-1: NO_VALUE}
        self.rows = LineRows()
        self.tables: dict[int, list[LineTable]] = {}  # by address; folded functions have one each
        self.inlinee_positions: dict[int, tuple[int, int]] = {}  # by function id, its file and first line
        offset: i64 = 0
        while offset + 8 <= len(data):
            kind = read_u32(data, offset)
            end = offset + 8 + read_u32(data, offset + 4)
            if end > len(data):
                raise ValueError("a subsection's length is out of range")
            if kind == _LINES:
                self._read_table(offset + 8, end, addresses)
            elif kind == _INLINEE_LINES:
                self._read_inlinees(offset + 8, end)
            elif kind == _FILE_CHECKSUMS:
                self._checksums_offset = offset + 8
            offset = (end + 3) & ~3

    def intern_file(self, file: i64) -> i64:
        """Return the number that the output has for `file`."""
        number = self._file_numbers.get(file)
        if number is None:
            data, entry = self._data, self._checksums_offset + file
            md5 = data[entry + 6 : entry + 22].hex() if data[entry + 5] == _MD5 else ""
            number = self._output.intern_file(read_c_string(self._strings, read_u32(data, entry)), md5)
            self._file_numbers[file] = number
        return number

    def _read_table(self, offset: i64, end: i64, addresses: AddressMap) -> None:
        data = self._data
        size = read_u32(data, offset + 8)
        start = addresses.get_address(read_u16(data, offset + 4), read_u32(data, offset), size)
        if start == NO_VALUE or size == 0:
            return
        has_columns = read_u16(data, offset + 6) & _HAS_COLUMNS != 0
        unsorted = LineRows()
        offset += 12
        while offset < end:  # a block for each run of rows from one file
            file = read_u32(data, offset)
            row_count = read_u32(data, offset + 4)
            first_entry = offset + 12
            first_column = first_entry + 8 * row_count
            offset = first_column + (4 * row_count if has_columns else 0)
            if offset > end:
                raise ValueError("a line table's length is out of range")
            for row in range(row_count):
                address = start + min(read_u32(data, first_entry + 8 * row), size)
                line = read_u32(data, first_entry + 8 * row + 4) & _LINE_MASK
                column = read_u16(data, first_column + 4 * row) if has_columns else i64(0)
                unsorted.add_row(address, address, file, line, column)
        first_row: i64 = len(self.rows.starts)
        order = argsort_column(unsorted.starts)
        for index in range(i64(len(order))):
            row = order[index]
            row_end = unsorted.starts[order[index + 1]] if index + 1 < len(order) else start + size
            self.rows.add_row(
                unsorted.starts[row], row_end, unsorted.files[row], unsorted.lines[row], unsorted.columns[row]
            )
        self.tables.setdefault(start, []).append(
            LineTable(start, start + size, first_row, len(self.rows.starts))
        )

    def _read_inlinees(self, offset: i64, end: i64) -> None:
        data = self._data
        has_extra_files = read_u32(data, offset) == _HAS_EXTRA_FILES
        offset += 4
        while offset < end:
            position: tuple[int, int] = (read_u32(data, offset + 4), read_u32(data, offset + 8))
            self.inlinee_positions[read_u32(data, offset)] = position
            offset += 16 + 4 * read_u32(data, offset + 12) if has_extra_files else i64(12)
