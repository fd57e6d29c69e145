"""Converting a module's procedures, inline sites and line tables to scopes and line ranges.

In CodeView each level of inlining has its own line for every address, and that is the call site of the level
within it. So the levels are laid over each other from the outermost inward.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, count_at_most, make_filled_column
from cidx.indexer.binary.limits import RANGES_PER_BYTE
from cidx.indexer.formats.pdb import records
from cidx.indexer.formats.pdb.annotations import AnnotationDecoder
from cidx.indexer.formats.pdb.inlinee_names import InlineeNames
from cidx.indexer.formats.pdb.line_tables import LineTable, ModuleLines
from cidx.indexer.formats.pdb.records import AddressMap, Procedure, RecordCursor
from cidx.indexer.formats.pdb.symbols import PdbSymbols
from cidx.indexer.model.source_chunk import ChunkBuilder

_FUNCTION_LEVEL: Final = -1  # in place of a site's index
_NO_ROW: Final = -1


@final
class _InlineSite:
    def __init__(self, record: RecordCursor, parent: i64) -> None:
        self.parent = parent
        self.inlinee = record.read_u32(8)
        self.annotations_start = record.body + (16 if record.kind == records.S_INLINESITE2 else 12)
        self.annotations_end = record.record_end
        self.first_row: i64 = 0
        self.end_row: i64 = 0


@final
class _Function:
    """A procedure, the parts that profile-guided optimization separated from it, and its sites in preorder."""

    def __init__(self, procedure: Procedure) -> None:
        self.name = procedure.name
        self.part_starts = vec[i64]([procedure.address])
        self.part_sizes = vec[i64]([procedure.size])
        self.sites: list[_InlineSite] = []


@final
class _Intervals:
    """The ranges between consecutive `boundaries`, each with its innermost site, scope and row so far."""

    def __init__(self, addresses: vec[i64]) -> None:
        self.boundaries = vec[i64]()
        for index in argsort_column(addresses):
            if len(self.boundaries) == 0 or self.boundaries[len(self.boundaries) - 1] != addresses[index]:
                self.boundaries = append(self.boundaries, addresses[index])
        self.sites = make_filled_column(len(self.boundaries), NO_VALUE)
        self.scopes = make_filled_column(len(self.boundaries), NO_VALUE)
        self.rows = make_filled_column(len(self.boundaries), _NO_ROW)

    def find_index(self, boundary: i64) -> i64:
        return count_at_most(self.boundaries, boundary) - 1


def _read_functions(data: bytes, addresses: AddressMap) -> list[_Function]:
    functions: list[_Function] = []
    by_address: dict[int, _Function] = {}
    function: _Function | None = None
    parent: i64 = _FUNCTION_LEVEL
    record = RecordCursor(data, records.MODULE_SIGNATURE_SIZE, len(data))
    while record.advance():
        if records.is_procedure(record.kind):
            procedure = Procedure(record, addresses)
            function, parent = None, _FUNCTION_LEVEL
            if procedure.address != NO_VALUE and procedure.size > 0:
                function = by_address[procedure.address] = _Function(procedure)
                functions.append(function)
        elif record.kind == records.S_SEPCODE:
            size = record.read_u32(8)
            function = by_address.get(addresses.get_address(record.read_u16(26), record.read_u32(20), 0))
            parent = _FUNCTION_LEVEL
            if function is not None:
                start = addresses.get_address(record.read_u16(24), record.read_u32(16), size)
                function.part_starts = append(function.part_starts, start)
                function.part_sizes = append(function.part_sizes, size)
        elif function is None:
            continue
        elif record.kind == records.S_INLINESITE or record.kind == records.S_INLINESITE2:
            function.sites.append(_InlineSite(record, parent))
            parent = len(function.sites) - 1
        elif record.kind == records.S_INLINESITE_END and parent != _FUNCTION_LEVEL:
            parent = function.sites[parent].parent
    return functions


@final
class ModuleReader:
    """Adds one module to `output`. `data` is its symbol records."""

    def __init__(
        self, data: bytes, lines: ModuleLines, symbols: PdbSymbols, names: InlineeNames, output: ChunkBuilder
    ) -> None:
        self._data = data
        self._lines = lines
        self._rows = lines.rows
        self._symbols = symbols
        self._names = names
        self._output = output
        # Each site may span every interval of its function, which would take quadratic time.
        self._visit_budget: i64 = RANGES_PER_BYTE * (len(data) + len(lines.rows.starts))

    def read(self, addresses: AddressMap) -> None:
        tables_by_address = self._lines.tables
        for tables in tables_by_address.values():
            tables.reverse()  # so that folded functions take them in order
        for function in _read_functions(self._data, addresses):
            tables = self._take_tables(function)
            if tables:
                self._add_code(tables, function)
        for tables in tables_by_address.values():
            for table in tables:
                self._add_code([table], None)

    def _take_tables(self, function: _Function) -> list[LineTable]:
        """Return the table of each part of `function`. One that the compiler generated has only its sites' lines."""
        tables: list[LineTable] = []
        for part in range(i64(len(function.part_starts))):
            start, size = function.part_starts[part], function.part_sizes[part]
            candidates = self._lines.tables.get(start)
            if candidates:
                tables.append(candidates.pop())
            elif function.sites and start != NO_VALUE and size > 0:
                tables.append(LineTable(start, start + size, 0, 0))
        return tables

    def _add_code(self, tables: list[LineTable], function: _Function | None) -> None:
        rows = self._rows
        addresses = vec[i64]()
        for table in tables:
            addresses = append(append(addresses, table.start), table.end)
            for row in range(table.first_row, table.end_row):
                addresses = append(addresses, rows.starts[row])
        if function is not None:
            first_site_row: i64 = len(rows.starts)
            self._decode_sites(function)
            for row in range(first_site_row, len(rows.starts)):
                addresses = append(append(addresses, rows.starts[row]), rows.ends[row])
            for part in range(i64(len(function.part_starts))):
                start = function.part_starts[part]
                if start != NO_VALUE:
                    addresses = append(append(addresses, start), start + function.part_sizes[part])
        intervals = _Intervals(addresses)
        for table in tables:
            for row in range(table.first_row, table.end_row):
                first = intervals.find_index(rows.starts[row])
                for index in range(first, self._find_end(intervals, first, rows.ends[row])):
                    intervals.rows[index] = row
        if function is not None:
            self._add_function_scope(function, intervals)
            for site_index, site in enumerate(function.sites):
                self._add_site_scopes(site, site_index, intervals)
        for table in tables:
            self._add_sequence(table, intervals)

    def _find_end(self, intervals: _Intervals, first: i64, end_address: i64) -> i64:
        """Return the index of `end_address`, and charge the intervals from `first` to the budget."""
        end = intervals.find_index(end_address)
        self._visit_budget -= max(end - first, 0)
        if self._visit_budget < 0:
            raise ValueError("its address ranges overlap too many times")
        return end

    def _decode_sites(self, function: _Function) -> None:
        decoder = AnnotationDecoder(self._data, function.part_starts, self._rows)
        for site in function.sites:
            file, line = self._lines.inlinee_positions.get(site.inlinee, (-1, 0))
            site.first_row = len(self._rows.starts)
            decoder.decode(site.annotations_start, site.annotations_end, file, line)
            site.end_row = len(self._rows.starts)

    def _add_function_scope(self, function: _Function, intervals: _Intervals) -> None:
        output = self._output
        name = self._symbols.find_linkage_name(function.name, function.part_starts[0])
        scope = output.add_scope(NO_VALUE, output.names.intern(name), NO_VALUE, 0, 0)
        starts, ends = vec[i64](), vec[i64]()
        for part in range(i64(len(function.part_starts))):
            start, size = function.part_starts[part], function.part_sizes[part]
            if start != NO_VALUE and size > 0:
                starts, ends = append(starts, start), append(ends, start + size)
                first = intervals.find_index(start)
                for index in range(first, self._find_end(intervals, first, start + size)):
                    intervals.sites[index] = _FUNCTION_LEVEL
                    intervals.scopes[index] = scope
        output.set_ranges(starts, ends, 0, len(starts))

    def _add_site_scopes(self, site: _InlineSite, site_index: i64, intervals: _Intervals) -> None:
        """Add a scope for each distinct call site of `site`. Where sibling sites overlap, the first has the code."""
        rows = self._rows
        indexes_by_caller: dict[tuple[int, int, int, int], list[int]] = {}
        for row in range(site.first_row, site.end_row):
            first = intervals.find_index(rows.starts[row])
            for index in range(first, self._find_end(intervals, first, rows.ends[row])):
                if intervals.sites[index] == site.parent:
                    call_row = intervals.rows[index]
                    caller: tuple[int, int, int, int] = (
                        (intervals.scopes[index], -1, 0, 0)
                        if call_row == _NO_ROW
                        else (
                            intervals.scopes[index],
                            rows.files[call_row],
                            rows.lines[call_row],
                            rows.columns[call_row],
                        )
                    )
                    indexes_by_caller.setdefault(caller, []).append(index)
                    intervals.sites[index] = site_index
                    intervals.rows[index] = row
        output = self._output
        for (parent, file, line, column), indexes in indexes_by_caller.items():
            name = output.names.intern(self._names.get_name(site.inlinee))
            scope = output.add_scope(parent, name, self._lines.intern_file(file), line, column)
            starts, ends = vec[i64](), vec[i64]()
            for index in indexes:
                intervals.scopes[index] = scope
                if len(ends) > 0 and ends[len(ends) - 1] == intervals.boundaries[index]:
                    ends[len(ends) - 1] = intervals.boundaries[index + 1]
                else:
                    starts = append(starts, intervals.boundaries[index])
                    ends = append(ends, intervals.boundaries[index + 1])
            output.set_ranges(starts, ends, 0, len(starts))

    def _add_sequence(self, table: LineTable, intervals: _Intervals) -> None:
        output, rows, lines = self._output, self._rows, self._lines
        output.start_sequence()
        table_row = table.first_row
        first = intervals.find_index(table.start)
        for index in range(first, self._find_end(intervals, first, table.end)):
            start, end = intervals.boundaries[index], intervals.boundaries[index + 1]
            while table_row < table.end_row and rows.starts[table_row] <= start:
                if rows.ends[table_row] == start and rows.lines[table_row] > 0:  # a statement with no code
                    file = lines.intern_file(rows.files[table_row])
                    if file != NO_VALUE:
                        output.add_earlier(file, rows.lines[table_row], rows.columns[table_row])
                table_row += 1
            row, scope = intervals.rows[index], intervals.scopes[index]
            if row == _NO_ROW:
                output.add_line(start, end, NO_VALUE, 0, 0, 0, scope)
            else:
                output.add_line(
                    start,
                    end,
                    lines.intern_file(rows.files[row]),
                    rows.lines[row],
                    rows.columns[row],
                    0,
                    scope,
                )
