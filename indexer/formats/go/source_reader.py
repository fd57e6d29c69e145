"""Converting the pc tables and inline trees of Go functions to lines and scopes."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, gather_rows, make_filled_column
from cidx.core.cursor import Cursor
from cidx.core.read_errors import GoTableError
from cidx.indexer.binary.limits import INLINE_DEPTH
from cidx.indexer.formats.go.function_table import (
    FILE_TABLE,
    LINE_TABLE,
    NAME,
    NO_OFFSET,
    FunctionTable,
    PcValues,
)
from cidx.indexer.model.source_chunk import ChunkBuilder, SourceChunk


@final
class InlineTree:
    """The calls that are inlined in one function, each after its parent. Index -1 is the function itself."""

    def __init__(self) -> None:
        self.indexes = PcValues(vec[i64](), vec[i64]())
        self.names: list[str] = []
        self.parents = vec[i64]()
        self.call_offsets = vec[i64]()  # of an instruction that has the call's position


def read_inline_tree(table: FunctionTable, number: i64, function_data: Cursor) -> InlineTree:
    """Read the tree of the function `number`. `function_data` has the bytes from the symbol go:func.*."""
    tree = InlineTree()
    record = table.get_record(number)
    tree_offset = table.get_inline_tree(record)
    if tree_offset == NO_VALUE:
        return tree
    size_limit = table.get_entry(number + 1) - table.get_entry(number)
    tree.indexes = table.read_inline_indexes(record, size_limit)
    call_count: i64 = 0
    for index in tree.indexes.values:
        if not -1 <= index <= size_limit:
            raise GoTableError(f"the index {index} of an inlined call is out of range")
        call_count = max(call_count, index + 1)
    depths = vec[i64]()
    for index in range(call_count):
        function_data.offset = tree_offset + index * table.call_size + table.call_name
        tree.names.append(table.get_name(function_data.read_unsigned(4)))
        call_offset = function_data.read_unsigned(4)
        parent = tree.indexes.get_value(call_offset)
        if call_offset >= size_limit or parent >= index:
            raise GoTableError("an inlined call is outside its caller")
        depths = append(depths, depths[parent] + 1 if parent >= 0 else 1)
        if depths[index] > INLINE_DEPTH:
            raise GoTableError(f"its inlined calls nest over {INLINE_DEPTH} deep")
        tree.parents = append(tree.parents, parent)
        tree.call_offsets = append(tree.call_offsets, call_offset)
    return tree


@final
class _CallRanges:
    """The address ranges of the calls of a tree, in order of call. A call's ranges include its descendants'."""

    def __init__(self, tree: InlineTree, entry: i64) -> None:
        starts, ends, calls = vec[i64](), vec[i64](), vec[i64]()
        last_rows = make_filled_column(len(tree.parents), -1)
        start = entry
        for row in range(i64(len(tree.indexes.ends))):
            end = entry + tree.indexes.ends[row]
            call = tree.indexes.values[row] if end > start else i64(-1)
            while call >= 0:
                if last_rows[call] >= 0 and ends[last_rows[call]] == start:
                    ends[last_rows[call]] = end
                else:
                    last_rows[call] = len(starts)
                    starts = append(starts, start)
                    ends = append(ends, end)
                    calls = append(calls, call)
                call = tree.parents[call]
            start = end
        order = argsort_column(calls)
        self.starts = gather_rows(starts, order)
        self.ends = gather_rows(ends, order)
        self.calls = gather_rows(calls, order)


@final
class _SourceReader:
    def __init__(self, table: FunctionTable, text_address: i64, function_data: Cursor | None) -> None:
        self.output = ChunkBuilder()
        self._table = table
        self._text_address = text_address
        self._function_data = function_data
        self._files_by_path_offset: dict[int, int] = {}

    def _read_files(self, record: i64, size_limit: i64) -> PcValues:
        """Return the function's file table, with the chunk's file numbers as values."""
        table = self._table
        files = table.read_pc_values(record + FILE_TABLE, size_limit)
        for row in range(i64(len(files.values))):
            path_offset = table.get_path_offset(record, files.values[row])
            file: i64 = self._files_by_path_offset.get(path_offset, -1)
            if file < 0:
                file = self.output.intern_file(
                    "" if path_offset == NO_OFFSET else table.get_path(path_offset)
                )
                self._files_by_path_offset[path_offset] = file
            files.values[row] = file
        files.ends = append(files.ends, NO_VALUE)
        files.values = append(files.values, NO_VALUE)
        return files

    def _add_inlined_scopes(
        self, tree: InlineTree, entry: i64, root: i64, files: PcValues, lines: PcValues
    ) -> vec[i64]:
        """Add a scope for each call that has code, and return the scope of each call."""
        output = self.output
        scopes = make_filled_column(len(tree.parents), NO_VALUE)
        ranges = _CallRanges(tree, entry)
        first: i64 = 0
        while first < len(ranges.calls):
            call = ranges.calls[first]
            last = first + 1
            while last < len(ranges.calls) and ranges.calls[last] == call:
                last += 1
            parent = tree.parents[call]
            offset = tree.call_offsets[call]
            scopes[call] = output.add_scope(
                scopes[parent] if parent >= 0 else root,
                output.names.intern(tree.names[call]),
                files.get_value(offset),
                lines.get_value(offset),
                0,
            )
            output.set_ranges(ranges.starts, ranges.ends, first, last)
            first = last
        return scopes

    def add_function(self, number: i64) -> None:
        table, output = self._table, self.output
        record = table.get_record(number)
        entry = self._text_address + table.get_entry(number)
        size_limit = table.get_entry(number + 1) - table.get_entry(number)
        lines = table.read_pc_values(record + LINE_TABLE, size_limit)
        size = lines.ends[len(lines.ends) - 1] if len(lines.ends) > 0 else i64(0)
        if size == 0:
            return
        files = self._read_files(record, size_limit)
        function_data = self._function_data
        tree = InlineTree() if function_data is None else read_inline_tree(table, number, function_data)
        name = output.names.intern(table.get_name(table.read_field(record + NAME)))
        root = output.add_scope(NO_VALUE, name, NO_VALUE, 0, 0)
        output.set_ranges(vec[i64]([entry]), vec[i64]([entry + size]), 0, 1)
        scopes = self._add_inlined_scopes(tree, entry, root, files, lines)
        call_ends = append(tree.indexes.ends, NO_VALUE)
        calls = append(tree.indexes.values, -1)
        output.start_sequence()
        start: i64 = 0
        line_row: i64 = 0
        file_row: i64 = 0
        call_row: i64 = 0
        while start < size:
            end = min(lines.ends[line_row], min(files.ends[file_row], call_ends[call_row]))
            if end > start:
                scope = scopes[calls[call_row]] if calls[call_row] >= 0 else root
                file = files.values[file_row]
                line = lines.values[line_row] if file != NO_VALUE else i64(0)
                output.add_line(entry + start, entry + end, file, line, 0, 0, scope)
            line_row += 1 if lines.ends[line_row] == end else 0
            file_row += 1 if files.ends[file_row] == end else 0
            call_row += 1 if call_ends[call_row] == end else 0
            start = end


def read_source_chunk(
    table: FunctionTable, text_address: int, function_data: Cursor | None, numbers: list[int]
) -> SourceChunk:
    """Return the lines and scopes of the functions `numbers`. Without `function_data`, omit inlined calls."""
    reader = _SourceReader(table, text_address, function_data)
    for number in numbers:
        reader.add_function(number)
    return reader.output.build_chunk()
