"""The header and function records of a pclntab, as Go 1.18 and later write it (runtime/symtab.go)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most
from cidx.core.cursor import Cursor, read_c_string
from cidx.core.read_errors import GoTableError

MAGIC_1_18: Final = 0xFFFF_FFF0
MAGIC_1_20: Final = 0xFFFF_FFF1
NO_OFFSET: Final = 0xFFFF_FFFF

# The offsets of the fields of a function's record, which starts with its entry.
NAME: Final = 4
FILE_TABLE: Final = 20
LINE_TABLE: Final = 24
_PC_DATA_COUNT: Final = 28
_FIRST_FILE: Final = 32
_INLINE_INDEX_PC_DATA: Final = 2
_INLINE_TREE_FUNCTION_DATA: Final = 3


@final
class PcValues:
    """A decoded pc table: `values[row]` applies up to the offset `ends[row]` from the function's entry."""

    def __init__(self, ends: vec[i64], values: vec[i64]) -> None:
        self.ends = ends
        self.values = values

    def get_value(self, offset: i64) -> i64:
        """Return the value at `offset`, or -1 past the end of the table."""
        row = count_at_most(self.ends, offset)
        return self.values[row] if row < len(self.values) else -1


@final
class FunctionTable:
    """`data` starts with the header. Functions are numbered in address order; offsets count from runtime.text."""

    def __init__(self, data: bytes, big_endian: bool) -> None:
        self._cursor = cursor = Cursor(data, 0, big_endian)
        is_1_20 = cursor.read_unsigned(4) == MAGIC_1_20
        cursor.skip(2)
        self._pc_quantum = cursor.read_byte()
        self.pointer_size = pointer_size = cursor.read_byte()
        self.function_count = cursor.read_unsigned(pointer_size)
        cursor.skip(2 * pointer_size)  # the number of files, and a text address that Go 1.26 leaves zero
        self._names = cursor.read_unsigned(pointer_size)
        self._unit_files = cursor.read_unsigned(pointer_size)
        self._paths = cursor.read_unsigned(pointer_size)
        self._pc_tables = cursor.read_unsigned(pointer_size)
        self._functions = cursor.read_unsigned(pointer_size)
        self._record_size: i64 = 44 if is_1_20 else 40
        # The size of an entry of an inline tree, and the offset of its name. The offset of the call follows that.
        self.call_size: i64 = 16 if is_1_20 else 20
        self.call_name: i64 = 4 if is_1_20 else 12
        self._strings: dict[int, str] = {}
        offsets = [
            cursor.offset,
            self._names,
            self._unit_files,
            self._paths,
            self._pc_tables,
            self._functions,
        ]
        if offsets != sorted(offsets) or not 0 < self.function_count < (len(data) - self._functions) // 8:
            raise GoTableError("its header has an invalid count or offset")

    def read_field(self, offset: i64) -> i64:
        self._cursor.offset = offset
        return self._cursor.read_unsigned(4)

    def get_entry(self, number: i64) -> i64:
        """Return the offset of the function `number`, or for `function_count` the end of the last one."""
        return self.read_field(self._functions + 8 * number)

    def get_record(self, number: i64) -> i64:
        return self._functions + self.read_field(self._functions + 8 * number + 4)

    def _read_string(self, start: i64, end: i64, offset: i64) -> str:
        text = self._strings.get(start + offset)
        if text is None:
            data = self._cursor.data
            # Since strings do not overlap, their total size is at most that of the table.
            if start + offset >= end or (offset > 0 and data[start + offset - 1] != 0):
                raise GoTableError(f"no string starts at offset {offset:#x}")
            text = self._strings[start + offset] = read_c_string(data, start + offset)
        return text

    def get_name(self, offset: i64) -> str:
        return self._read_string(self._names, self._unit_files, offset)

    def get_path_offset(self, record: i64, file_number: i64) -> i64:
        """Return the argument of `get_path` for a value of the function's file table, or NO_OFFSET."""
        first_file = self.read_field(record + _FIRST_FILE)
        if file_number < 0 or first_file == NO_OFFSET:
            return NO_OFFSET
        return self.read_field(self._unit_files + 4 * (first_file + file_number))

    def get_path(self, offset: i64) -> str:
        return self._read_string(self._paths, self._pc_tables, offset)

    def read_pc_values(self, field: i64, size_limit: i64) -> PcValues:
        """Decode the pc table that `field` refers to, for a function of at most `size_limit` bytes."""
        ends, values = vec[i64](), vec[i64]()
        table = self.read_field(field)
        cursor = self._cursor
        cursor.offset = self._pc_tables + table
        end: i64 = 0
        value: i64 = -1
        while table != 0:
            zigzag_delta = cursor.read_uleb() & NO_OFFSET
            if zigzag_delta == 0 and len(ends) > 0:
                break
            value += -(zigzag_delta & 1) ^ (zigzag_delta >> 1)
            end += (cursor.read_uleb() & NO_OFFSET) * self._pc_quantum
            if end > size_limit or len(ends) > size_limit:
                raise GoTableError("a pc table runs past the end of its function")
            ends = append(ends, end)
            values = append(values, value)
        return PcValues(ends, values)

    def get_inline_tree(self, record: i64) -> i64:
        """Return the offset of the function's inline tree from the symbol go:func.*, or NO_VALUE."""
        pc_data_count = self.read_field(record + _PC_DATA_COUNT)
        function_data_count: i64 = self._cursor.data[record + self._record_size - 1]
        if pc_data_count <= _INLINE_INDEX_PC_DATA or function_data_count <= _INLINE_TREE_FUNCTION_DATA:
            return NO_VALUE
        offset = self.read_field(
            record + self._record_size + 4 * (pc_data_count + _INLINE_TREE_FUNCTION_DATA)
        )
        return i64(NO_VALUE) if offset == NO_OFFSET else offset

    def read_inline_indexes(self, record: i64, size_limit: i64) -> PcValues:
        """Decode the table of the innermost inlined call at each offset. The function must have an inline tree."""
        return self.read_pc_values(record + self._record_size + 4 * _INLINE_INDEX_PC_DATA, size_limit)

    def list_functions(self) -> list[tuple[str, int, int]]:
        """Return the name, offset and size of each function. A C function has no line table, so its size is 0."""
        functions: list[tuple[str, int, int]] = []
        for number in range(self.function_count):
            entry, record = self.get_entry(number), self.get_record(number)
            size_limit = self.get_entry(number + 1) - entry
            if size_limit < 0:
                raise GoTableError("its functions are not in address order")
            ends = self.read_pc_values(record + LINE_TABLE, size_limit).ends
            size = ends[len(ends) - 1] if len(ends) > 0 else i64(0)
            functions.append((self.get_name(self.read_field(record + NAME)), entry, size))
        return functions
