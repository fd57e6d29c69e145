"""The lines and scopes of a whole object, merged into rows a chunk at a time."""

from collections.abc import Iterator
from typing import Final, final

from librt.strings import StringWriter
from librt.vecs import append, extend, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, gather_rows, make_filled_column, new_record
from cidx.core.string_column import StringColumn, StringColumnBuilder, write_number
from cidx.indexer.analysis.lines.line_index import add_line_cell
from cidx.indexer.analysis.lines.overlap import LineSequence, NumberedChunk, OverlapResolver, list_sequences
from cidx.indexer.analysis.lines.overlay_filter import OverlayLineFilter
from cidx.indexer.analysis.lines.postings import Postings
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.objects import Batch, Extent, FunctionDeclaration
from cidx.indexer.model.source_chunk import NameTable, SourceChunk

_PENDING_NUMBER: Final = -1


def get_file_name(path: str) -> str:
    """Return the last component of the POSIX or Windows `path`."""
    return path.replace("\\", "/").rpartition("/")[2] or path


def _translate_number(numbers: vec[i64], number: i64) -> i64:
    return number if number == NO_VALUE else numbers[number]


@final
class DeclarationRows:
    """Collects a row for each scope that is declared elsewhere than the previous scope of its name."""

    def __init__(self) -> None:
        self._last_rows = vec[i64]()  # by name; -1 if it has none
        self._names = vec[i64]()
        self._scopes = vec[i64]()
        self._files = vec[i64]()
        self._lines = vec[i64]()

    def add_scope(self, name: i64, scope: i64, file: i64, line: i64) -> None:
        while len(self._last_rows) <= name:
            self._last_rows = append(self._last_rows, -1)
        row = self._last_rows[name]
        if row < 0 and file == NO_VALUE and line == NO_VALUE:
            return
        if row < 0 or self._files[row] != file or self._lines[row] != line:
            self._last_rows[name] = len(self._names)
            self._names = append(self._names, name)
            self._scopes = append(self._scopes, scope)
            self._files = append(self._files, file)
            self._lines = append(self._lines, line)

    def make_batch(self) -> Batch:
        rows = argsort_column(self._names)  # the order of the table's key
        return Batch(
            "_declarations",
            {
                "name_id": gather_rows(self._names, rows),
                "scope_id": gather_rows(self._scopes, rows),
                "file_id": gather_rows(self._files, rows),
                "line": gather_rows(self._lines, rows),
            },
        )


@final
class SourceMap:
    def __init__(
        self, table: SymbolTable, is_relocatable: bool, overlay_filter: OverlayLineFilter | None = None
    ) -> None:
        self._overlay_filter = overlay_filter
        self._table = table
        self._overlap_resolver = OverlapResolver(table, is_relocatable)
        self._paths = NameTable()
        self._scope_count: i64 = 0
        self._starts_by_sequence: list[vec[i64]] = []
        self._declarations = DeclarationRows()
        self.extents: list[Extent] = []  # the functions that the debug information describes
        self.function_declarations: list[FunctionDeclaration] = []
        self.names = NameTable()
        self.scopes_by_name = Postings()
        self.cells_by_line = Postings()

    def has_lines(self) -> bool:
        return bool(self._starts_by_sequence)

    def iter_chunk_batches(self, chunk: SourceChunk) -> Iterator[Batch]:
        numbered_chunk = NumberedChunk(chunk)
        sequences = list_sequences(numbered_chunk)
        if self._overlay_filter is not None:
            sequences = self._overlay_filter.select_sequences(sequences)
            if not sequences:  # the chunk's files then belong to another overlay too
                return
        yield self._make_file_batch(numbered_chunk)
        yield from self._iter_sequence_batches(self._overlap_resolver.select_sequences(sequences))

    def iter_final_batches(self) -> Iterator[Batch]:
        yield from self._iter_sequence_batches(self._overlap_resolver.select_tombstone_sequence())
        yield self._declarations.make_batch()

    def collect_line_starts(self) -> vec[i64]:
        """Return the start addresses of the line ranges, sorted."""
        starts = vec[i64]()
        for row in argsort_column(vec[i64]([sequence[0] for sequence in self._starts_by_sequence])):
            starts = extend(starts, self._starts_by_sequence[row])
        return starts

    def _make_file_batch(self, numbered_chunk: NumberedChunk) -> Batch:
        rows: list[tuple[str, str, str, int]] = []
        chunk = numbered_chunk.chunk
        for index, path in enumerate(chunk.paths):
            path_count: i64 = len(self._paths.names)
            number = self._paths.intern(path)
            numbered_chunk.files = append(numbered_chunk.files, number)
            if number == path_count:
                rows.append((path, get_file_name(path), chunk.md5s[index], chunk.directory_lengths[index]))
        return Batch.from_rows("files", "path name md5 directory_length", rows)

    def _iter_sequence_batches(self, sequences: list[LineSequence]) -> Iterator[Batch]:
        """Yield the scope and line batches of `sequences`, which are from one chunk."""
        if sequences:
            numbered_chunk = sequences[0].numbered_chunk
            yield self._make_scope_batch(
                numbered_chunk, self._assign_scope_numbers(numbered_chunk, sequences)
            )
            yield self._make_line_batch(
                numbered_chunk, [sequence for sequence in sequences if sequence.copy == 0], False
            )
            yield self._make_line_batch(
                numbered_chunk, [sequence for sequence in sequences if sequence.copy > 0], True
            )

    def _assign_scope_numbers(self, numbered_chunk: NumberedChunk, sequences: list[LineSequence]) -> vec[i64]:
        """Number and return the scopes of the functions that `sequences` reference for the first time."""
        numbers, roots, scopes = (
            numbered_chunk.scopes,
            numbered_chunk.roots,
            numbered_chunk.chunk.lines.scopes,
        )
        for sequence in sequences:
            for row in range(sequence.first, sequence.last):
                if scopes[row] != NO_VALUE and numbers[roots[scopes[row]]] == NO_VALUE:
                    numbers[roots[scopes[row]]] = _PENDING_NUMBER
        first = self._scope_count
        new_scopes = vec[i64]()
        for scope in range(i64(len(roots))):
            root_number = numbers[roots[scope]]
            if root_number == _PENDING_NUMBER or first <= root_number < NO_VALUE:
                numbers[scope] = first + len(new_scopes)
                new_scopes = append(new_scopes, scope)
        self._scope_count += len(new_scopes)
        self._record_extents(numbered_chunk, first)
        return new_scopes

    def _record_extents(self, numbered_chunk: NumberedChunk, first_number: i64) -> None:
        chunk = numbered_chunk.chunk
        triples = chunk.scopes.function_ranges
        ranges: list[tuple[int, int]] = []
        for offset in range(i64(0), len(triples), 3):
            scope = triples[offset]
            if first_number <= numbered_chunk.scopes[scope] < NO_VALUE:
                if offset == 0 or triples[offset - 3] != scope:
                    ranges = []
                    name_number, file = chunk.scopes.names[scope], chunk.scopes.declaration_files[scope]
                    name = "" if name_number == NO_VALUE else chunk.names[name_number]
                    self.extents.append(new_record(Extent, (name, ranges)))
                    if file != NO_VALUE:
                        line = chunk.scopes.declaration_lines[scope]
                        self.function_declarations.append(
                            (triples[offset + 1], name, chunk.paths[file], line)
                        )
                ranges.append((triples[offset + 1], triples[offset + 2]))

    def _make_scope_batch(self, numbered_chunk: NumberedChunk, selected_rows: vec[i64]) -> Batch:
        chunk = numbered_chunk.chunk
        scopes = chunk.scopes
        parents = gather_rows(scopes.parents, selected_rows)
        names = gather_rows(scopes.names, selected_rows)
        call_files = gather_rows(scopes.call_files, selected_rows)
        addresses = gather_rows(scopes.addresses, selected_rows)
        name_numbers = make_filled_column(len(chunk.names), NO_VALUE)
        for row in range(i64(len(selected_rows))):
            name = names[row]
            if name != NO_VALUE:
                if parents[row] == NO_VALUE:
                    names[row] = self.names.intern(
                        self._table.find_linkage_name(chunk.names[name], addresses[row])
                    )
                else:
                    if name_numbers[name] == NO_VALUE:
                        name_numbers[name] = self.names.intern(chunk.names[name])
                    names[row] = name_numbers[name]
                scope = selected_rows[row]
                self.scopes_by_name.add(names[row], numbered_chunk.scopes[scope])
                self._declarations.add_scope(
                    names[row],
                    numbered_chunk.scopes[scope],
                    _translate_number(numbered_chunk.files, scopes.declaration_files[scope]),
                    scopes.declaration_lines[scope],
                )
            parents[row] = _translate_number(numbered_chunk.scopes, parents[row])
            call_files[row] = _translate_number(numbered_chunk.files, call_files[row])
        return Batch(
            "_scopes",
            {
                "parent_id": parents,
                "name_id": names,
                "call_file_id": call_files,
                "call_line": gather_rows(scopes.call_lines, selected_rows),
                "call_column": gather_rows(scopes.call_columns, selected_rows),
                "address": addresses,
                "ranges": scopes.ranges.gather_rows(selected_rows),
            },
        )

    def _make_line_batch(
        self, numbered_chunk: NumberedChunk, sequences: list[LineSequence], are_folded: bool
    ) -> Batch:
        lines = numbered_chunk.chunk.lines
        selected_rows = vec[i64]()
        copies = vec[i64]()
        for sequence in sequences:
            for row in range(sequence.first, sequence.last):
                selected_rows = append(selected_rows, row)
            if are_folded:
                copies = extend(copies, make_filled_column(sequence.last - sequence.first, sequence.copy))
            else:
                self._starts_by_sequence.append(lines.addresses[sequence.first : sequence.last])
        addresses = gather_rows(lines.addresses, selected_rows)
        files = gather_rows(lines.files, selected_rows)
        line_numbers = gather_rows(lines.lines, selected_rows)
        scopes = gather_rows(lines.scopes, selected_rows)
        ends, triples = lines.earlier_ends, lines.earlier
        earlier = StringColumnBuilder()
        for row in range(i64(len(selected_rows))):
            scopes[row] = _translate_number(numbered_chunk.scopes, scopes[row])
            file = files[row] = _translate_number(numbered_chunk.files, files[row])
            if file != NO_VALUE and line_numbers[row] != NO_VALUE:
                add_line_cell(self.cells_by_line, file, line_numbers[row], addresses[row])
            first = ends[selected_rows[row] - 1] if selected_rows[row] > 0 else i64(0)
            last = first if file == NO_VALUE else ends[selected_rows[row]]
            for offset in range(first, last, 3):
                earlier_file = numbered_chunk.files[triples[offset]]
                _write_earlier_position(
                    earlier.text,
                    offset == first,
                    earlier_file - file,
                    triples[offset + 1],
                    triples[offset + 2],
                )
                if triples[offset + 1] > 0:
                    add_line_cell(self.cells_by_line, earlier_file, triples[offset + 1], addresses[row])
            earlier.finish_row()
        batch: dict[str, vec[i64] | StringColumn] = {
            "address": addresses,
            "size": gather_rows(lines.sizes, selected_rows),
            "file_id": files,
            "line": line_numbers,
            "col": gather_rows(lines.columns, selected_rows),
            "discriminator": gather_rows(lines.discriminators, selected_rows),
            "scope_id": scopes,
            "earlier": earlier.build_column(),
        }
        return Batch("_folded_lines", {**batch, "copy": copies}) if are_folded else Batch("_lines", batch)


def _write_earlier_position(
    text: StringWriter, is_first: bool, file_delta: i64, line: i64, column: i64
) -> None:
    if not is_first:
        text.append(ord(";"))
    write_number(text, file_delta)
    text.append(ord(","))
    write_number(text, line)
    text.append(ord(","))
    write_number(text, column)
