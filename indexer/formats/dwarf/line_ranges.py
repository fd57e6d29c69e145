"""Converting a line table and its functions to line ranges, split where the innermost scope changes."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_filled_column
from cidx.core.cursor import CURSOR_ERRORS
from cidx.core.interval_map import IntervalMap
from cidx.indexer.formats.dwarf import entries
from cidx.indexer.formats.dwarf.line_header import LineHeader
from cidx.indexer.formats.dwarf.line_program import LineProgram, Sequence
from cidx.indexer.formats.dwarf.scopes import NO_SCOPE, Declaration, Function
from cidx.indexer.formats.dwarf.units import DwarfFile, Unit
from cidx.indexer.model.source_chunk import ChunkBuilder

_UNASSIGNED: Final = -1
_REPEAT_WINDOW: Final = 32  # the number of rows to search for a duplicate of an overridden row


def _intern_header_file(header: LineHeader, number: i64, output: ChunkBuilder) -> i64:
    path = header.get_path(number)
    return output.intern_file(path, header.get_md5(number), header.measure_compile_directory(number, path))


@final
class ForeignFiles:
    """The files of other units' line tables. After LTO or dwz, a function is declared in another unit."""

    def __init__(self, output: ChunkBuilder) -> None:
        self._output = output
        self._tables: dict[tuple[DwarfFile, int], tuple[LineHeader | None, dict[int, int]]] = {}

    def intern_file(self, unit: Unit, number: i64) -> i64:
        """Return the chunk's number for file `number` of `unit`, or NO_VALUE. Its own unit reports a damaged table."""
        owner = unit.skeleton or unit
        offset = owner.root.get_number(entries.STMT_LIST, -1)
        key = (owner.file, int(offset))
        try:
            if key not in self._tables:
                self._tables[key] = (None, {})
                if offset >= 0:
                    directory = owner.read_string(owner.root, entries.COMP_DIR)
                    self._tables[key] = (LineHeader(owner.file, offset, directory), {})
            header, file_numbers = self._tables[key]
            if header is None or not 0 <= number < len(header.files.forms):
                return NO_VALUE
            if number not in file_numbers:
                file_numbers[number] = _intern_header_file(header, number, self._output)
            return file_numbers[number]
        except CURSOR_ERRORS:
            return NO_VALUE


@final
class LineRangeSplitter:
    def __init__(
        self, program: LineProgram, output: ChunkBuilder, foreign_files: ForeignFiles | None = None
    ) -> None:
        self._foreign_files = foreign_files
        self._program = program
        self._output = output
        self._file_numbers = make_filled_column(len(program.header.files.forms), _UNASSIGNED)
        self._scope_numbers: dict[Function, vec[i64]] = {}

    def intern_file(self, number: i64) -> i64:
        if not 0 <= number < len(self._file_numbers):
            if number > 0:
                self._program.header.skipped["a file number past the end of the file table"] = None
            return NO_VALUE
        if self._file_numbers[number] == _UNASSIGNED:
            self._file_numbers[number] = _intern_header_file(self._program.header, number, self._output)
        return self._file_numbers[number]

    def _intern_declaration_file(self, function: Function, declaration: Declaration) -> i64:
        unit = declaration.unit
        if unit is function.ranges.unit:
            return (
                self.intern_file(declaration.file)
                if declaration.file < len(self._file_numbers)
                else i64(NO_VALUE)
            )
        if unit is None or self._foreign_files is None:
            return NO_VALUE
        return self._foreign_files.intern_file(unit, declaration.file)

    def add_sequence(self, sequence: Sequence, functions: list[Function]) -> None:
        interval_map = IntervalMap()
        for function in functions:
            numbers = self._add_scopes(function)
            ranges = function.ranges
            for index, scope in enumerate(function.scopes):
                for row in range(scope.first_range, scope.end_range):
                    start = max(ranges.starts[row], sequence.start)
                    interval_map.assign_range(start, min(ranges.ends[row], sequence.end), numbers[index])
        boundaries, scopes = interval_map.flatten()
        self.add_lines(sequence, boundaries, scopes)

    def _add_scopes(self, function: Function) -> vec[i64]:
        """Add the scopes of `function`, once, and return their numbers. Skip scopes that have no code."""
        if function in self._scope_numbers:
            return self._scope_numbers[function]
        scopes = function.scopes
        for index in range(i64(len(scopes)) - 1, 0, -1):
            scope = scopes[index]
            parent = scopes[scope.parent]
            # gcc can emit an inlined instance without ranges although one nested in it has ranges.
            if parent.first_range == parent.end_range:
                parent.first_range = scope.first_range
                parent.end_range = scope.end_range
        numbers = make_filled_column(len(scopes), NO_VALUE)
        for index in range(i64(len(scopes))):
            scope = scopes[index]
            if scope.first_range < scope.end_range:
                parent_number = i64(NO_VALUE) if scope.parent == NO_SCOPE else numbers[scope.parent]
                numbers[index] = self._output.add_scope(
                    parent_number,
                    scope.declaration.name,
                    self.intern_file(scope.call_file),
                    scope.call_line,
                    scope.call_column,
                )
                self._output.set_declaration(
                    self._intern_declaration_file(function, scope.declaration), scope.declaration.line
                )
                ranges = function.ranges
                self._output.set_ranges(ranges.starts, ranges.ends, scope.first_range, scope.end_range)
        self._scope_numbers[function] = numbers
        return numbers

    def add_lines(self, sequence: Sequence, boundaries: vec[i64], scopes: vec[i64]) -> None:
        """Add the rows of `sequence`. `scopes[i]` is the innermost scope from `boundaries[i]` to the next."""
        program = self._program
        self._output.start_sequence()
        boundary_index: i64 = 0  # the index of the first boundary above the current address
        for row in range(sequence.first_row, sequence.end_row):
            start = program.addresses[row]
            end = (
                min(program.addresses[row + 1], sequence.end) if row + 1 < sequence.end_row else sequence.end
            )
            if start >= sequence.end:
                break
            file = self.intern_file(program.files[row])
            if start == end and file != NO_VALUE and not self._is_repeated(row, sequence.end_row):
                self._output.add_earlier(file, program.lines[row], program.columns[row])
            while start < end:
                while boundary_index < len(boundaries) and boundaries[boundary_index] <= start:
                    boundary_index += 1
                stop = min(boundaries[boundary_index], end) if boundary_index < len(boundaries) else end
                scope = scopes[boundary_index - 1] if boundary_index > 0 else i64(NO_VALUE)
                self._output.add_line(
                    start,
                    stop,
                    file,
                    program.lines[row],
                    program.columns[row],
                    program.discriminators[row],
                    scope,
                )
                start = stop

    def _is_repeated(self, row: i64, end_row: i64) -> bool:
        """Return whether a later row before `end_row` has the address and source position of `row`."""
        program = self._program
        for later_row in range(row + 1, min(end_row, row + _REPEAT_WINDOW)):
            if program.addresses[later_row] != program.addresses[row]:
                break
            if (
                program.lines[later_row] == program.lines[row]
                and program.columns[later_row] == program.columns[row]
                and program.files[later_row] == program.files[row]
            ):
                return True
        return False
