"""A cubin's line tables, which have no compile unit and encode inlining with an NVIDIA opcode."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, count_at_most, make_filled_column
from cidx.core.cursor import CURSOR_ERRORS, Cursor, describe_cursor_error, read_c_string
from cidx.core.read_errors import DwarfFormatError
from cidx.indexer.binary.limits import INLINE_DEPTH
from cidx.indexer.formats.dwarf.headers import list_line_table_offsets
from cidx.indexer.formats.dwarf.line_header import LineHeader
from cidx.indexer.formats.dwarf.line_program import NO_ROW, LineProgram, Sequence
from cidx.indexer.formats.dwarf.line_ranges import LineRangeSplitter
from cidx.indexer.formats.dwarf.units import DwarfFile
from cidx.indexer.model.source_chunk import ChunkBuilder

_NAME_BASE_SIZE: Final = 4
_NOT_INLINED: Final = -1


@final
class Call:
    """An inlined function at one call site. Copies from one line and column are indistinguishable."""

    def __init__(self, caller: i64, name: i64, site: i64, depth: i64) -> None:
        self.caller = caller  # the index of the enclosing inlined call
        self.name = name
        self.site = site  # the index of a row with the call's source position
        self.depth = depth


@final
class Extents:
    """The address ranges of one scope."""

    def __init__(self) -> None:
        self.starts = vec[i64]()
        self.ends = vec[i64]()

    def add(self, start: i64, end: i64) -> None:
        count: i64 = len(self.ends)
        if count > 0 and self.ends[count - 1] == start:
            self.ends[count - 1] = end
        else:
            self.starts = append(self.starts, start)
            self.ends = append(self.ends, end)


@final
class _Table:
    def __init__(self, program: LineProgram, output: ChunkBuilder) -> None:
        self._program = program
        self._output = output
        self._splitter = LineRangeSplitter(program, output)
        self._calls: list[Call] = []
        self._call_of_row = make_filled_column(len(program.addresses), _NOT_INLINED)
        self._find_calls()

    def _find_calls(self) -> None:
        program = self._program
        header = program.header
        # After linking, each table records the offset of its names in .debug_str.
        has_base = header.program - header.tables_end == _NAME_BASE_SIZE
        base: i64 = (
            Cursor(header.data, header.tables_end, False).read_unsigned(_NAME_BASE_SIZE) if has_base else 0
        )
        strings = header.file.get_section("str").read_all()
        call_indexes: dict[tuple[int, int, int, int, int], int] = {}
        changes = program.inlining
        for index in range(i64(0), len(changes), 3):
            first = changes[index]
            last: i64 = changes[index + 3] if index + 3 < len(changes) else len(program.addresses)
            site = changes[index + 1]
            if site == NO_ROW or first == last:
                continue
            if not 0 <= site < first:
                raise DwarfFormatError("the call site of an inlined call is not an earlier row")
            caller = self._call_of_row[site]
            name = self._output.names.intern(read_c_string(strings, base + changes[index + 2]))
            key: tuple[int, int, int, int, int] = (
                caller,
                name,
                program.files[site],
                program.lines[site],
                program.columns[site],
            )
            call_index: i64 = call_indexes.setdefault(key, len(self._calls))
            if call_index == len(self._calls):
                depth: i64 = 1 if caller == _NOT_INLINED else self._calls[caller].depth + 1
                if depth > INLINE_DEPTH:
                    raise DwarfFormatError(f"inlined calls nest over {INLINE_DEPTH} deep")
                self._calls.append(Call(caller, name, site, depth))
            for row in range(first, last):
                self._call_of_row[row] = call_index

    def add_sequence(self, sequence: Sequence, starts: vec[i64], names: list[str]) -> None:
        """Add the lines and scopes of `sequence`, split at the function `starts`.

        A kernel's sequence also covers the callees that are embedded in the kernel.
        """
        boundaries = vec[i64]()
        scopes = vec[i64]()
        row = sequence.first_row
        start = sequence.start
        while start < sequence.end:
            next_function = count_at_most(starts, start)
            end = min(starts[next_function], sequence.end) if next_function < len(starts) else sequence.end
            while row + 1 < sequence.end_row and self._program.addresses[row + 1] <= start:
                row += 1
            runs = self._collect_runs(row, sequence.end_row, start, end)
            scope_indexes = self._add_scopes(names[next_function - 1] if next_function > 0 else "", runs)
            for index in range(i64(0), len(runs), 3):
                boundaries = append(boundaries, runs[index])
                scopes = append(scopes, scope_indexes[runs[index + 2]])
            start = end
        self._splitter.add_lines(sequence, boundaries, scopes)

    def _collect_runs(self, row: i64, last: i64, start: i64, end: i64) -> vec[i64]:
        """Return flattened (start, end, call) triples for the rows from `row` that have code before `end`."""
        runs = vec[i64]()
        while start < end:
            stop = min(self._program.addresses[row + 1], end) if row + 1 < last else end
            if start < stop:
                runs = append(append(append(runs, start), stop), self._call_of_row[row])
                start = stop
            row += 1
        return runs

    def _add_scopes(self, function: str, runs: vec[i64]) -> dict[int, int]:
        """Add the scopes of `function`, and return their indexes keyed by call index."""
        program = self._program
        output = self._output
        extents: dict[int, Extents] = {}
        for index in range(i64(0), len(runs), 3):
            enclosing_call = runs[index + 2]
            while True:
                if enclosing_call not in extents:
                    extents[enclosing_call] = Extents()
                extents[enclosing_call].add(runs[index], runs[index + 1])
                if enclosing_call == _NOT_INLINED:
                    break
                enclosing_call = self._calls[enclosing_call].caller
        scopes: dict[int, int] = {}
        for call_index in sorted(extents):  # a caller has a lower index than its callees
            if call_index == _NOT_INLINED:
                scopes[call_index] = output.add_scope(NO_VALUE, output.names.intern(function), NO_VALUE, 0, 0)
            else:
                call = self._calls[call_index]
                file = self._splitter.intern_file(program.files[call.site])
                scopes[call_index] = output.add_scope(
                    scopes[call.caller], call.name, file, program.lines[call.site], program.columns[call.site]
                )
            ranges = extents[call_index]
            output.set_ranges(ranges.starts, ranges.ends, 0, len(ranges.starts))
        return scopes


@final
class CubinLines:
    """The lines and scopes of a cubin. `starts` and `names` describe its functions, in address order."""

    def __init__(self, file: DwarfFile, starts: BoxedColumn, names: list[str], code_end: i64) -> None:
        self.output = ChunkBuilder()
        self.errors: list[str] = []
        self.has_inlining = False
        for offset in list_line_table_offsets(file.get_section("line"), False):
            try:
                program = LineProgram(LineHeader(file, offset, ""))
                program.run()
                self.has_inlining = self.has_inlining or len(program.inlining) > 0
                table = _Table(program, self.output)
                for sequence in program.sequences:
                    sequence.end = min(sequence.end, code_end)
                    if 0 <= sequence.start < sequence.end:
                        table.add_sequence(sequence, starts, names)
                self.errors += program.header.describe_skipped()
            except CURSOR_ERRORS as error:
                self.errors.append(
                    f"the lines at .debug_line+{offset:#x} were left out: {describe_cursor_error(error)}"
                )
