"""Lines and scopes as a reader produces them, before the chunks of an object are merged."""

from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.string_column import StringColumn, StringColumnBuilder, write_number

# The digest key of a file whose lines are in a loaded table, as Go's are, and so cannot be compared with DWARF.
RUNTIME_LINES_DIGEST: Final = "runtime_lines"


class LineColumns(NamedTuple):
    """Line ranges in sequences. The ranges of a sequence are ascending and disjoint; sequences may overlap."""

    addresses: vec[i64]
    sizes: vec[i64]
    files: vec[i64]
    lines: vec[i64]
    columns: vec[i64]
    discriminators: vec[i64]
    scopes: vec[i64]
    earlier_ends: vec[i64]  # the end index of each row's slice of `earlier`
    earlier: vec[i64]  # file, line and column of the rows that a later one at the same address overrode
    sequence_starts: vec[i64]  # the first row of each sequence


class ScopeColumns(NamedTuple):
    """Scopes. Each follows its parent, and the scopes of one function are contiguous."""

    parents: vec[i64]
    names: vec[i64]
    call_files: vec[i64]
    call_lines: vec[i64]
    call_columns: vec[i64]
    addresses: vec[i64]
    ranges: StringColumn  # in the database's text encoding
    function_ranges: vec[i64]  # scope, start and end of each range of a scope that has no parent
    declaration_files: vec[i64]
    declaration_lines: vec[i64]


class SourceChunk(NamedTuple):
    """Files, names and scopes are numbered within the chunk. Null is NO_VALUE."""

    paths: list[str]
    md5s: list[str]
    names: list[str]
    lines: LineColumns
    scopes: ScopeColumns
    directory_lengths: vec[i64]  # for each path, the characters that its compile directory added


def shift_addresses(chunk: SourceChunk, distance: i64) -> None:
    """Add `distance` to every address in `chunk`."""
    for column in (chunk.lines.addresses, chunk.scopes.addresses):
        for row in range(i64(len(column))):
            column[row] += distance
    triples = chunk.scopes.function_ranges
    for offset in range(i64(0), len(triples), 3):
        triples[offset + 1] += distance
        triples[offset + 2] += distance


def to_nullable(value: i64) -> i64:
    """Convert `value` from DWARF, where an unknown line or column is 0, to NO_VALUE for unknown."""
    return value if value > 0 else i64(NO_VALUE)


@final
class NameTable:
    """Distinct strings, numbered in order of appearance."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._indexes: dict[str, int] = {}

    def intern(self, name: str) -> i64:
        if not name:
            return NO_VALUE
        index: i64 = self._indexes.get(name, -1)
        if index < 0:
            index = len(self.names)
            self._indexes[name] = index
            self.names.append(name)
        return index


@final
class ChunkBuilder:
    """Collects a SourceChunk. Lines, columns and discriminators are given as in DWARF, with 0 for unknown."""

    def __init__(self) -> None:
        self.names = NameTable()
        self._paths = NameTable()
        self._md5s: list[str] = []
        self._directory_lengths = vec[i64]()
        self._addresses = vec[i64]()
        self._sizes = vec[i64]()
        self._files = vec[i64]()
        self._lines = vec[i64]()
        self._columns = vec[i64]()
        self._discriminators = vec[i64]()
        self._scopes = vec[i64]()
        self._earlier_ends = vec[i64]()
        self._earlier = vec[i64]()
        self._sequence_starts = vec[i64]()
        self._is_new_sequence = True
        self._parents = vec[i64]()
        self._scope_names = vec[i64]()
        self._call_files = vec[i64]()
        self._call_lines = vec[i64]()
        self._call_columns = vec[i64]()
        self._scope_addresses = vec[i64]()
        self._ranges = StringColumnBuilder()
        self._function_ranges = vec[i64]()
        self._declaration_files = vec[i64]()
        self._declaration_lines = vec[i64]()

    def intern_file(self, path: str, md5: str = "", directory_length: i64 = 0) -> i64:
        index = self._paths.intern(path)
        if index == len(self._md5s):
            self._md5s.append(md5)
            self._directory_lengths = append(self._directory_lengths, directory_length)
        return index

    def add_scope(self, parent: i64, name: i64, call_file: i64, call_line: i64, call_column: i64) -> i64:
        """Add a scope and return its index. Call `set_ranges` next."""
        self._parents = append(self._parents, parent)
        self._scope_names = append(self._scope_names, name)
        self._call_files = append(self._call_files, call_file)
        self._call_lines = append(self._call_lines, to_nullable(call_line))
        self._call_columns = append(self._call_columns, to_nullable(call_column))
        self._declaration_files = append(self._declaration_files, NO_VALUE)
        self._declaration_lines = append(self._declaration_lines, NO_VALUE)
        return len(self._parents) - 1

    def set_declaration(self, file: i64, line: i64) -> None:
        """Set where the function of the last scope is declared."""
        self._declaration_files[len(self._parents) - 1] = file
        self._declaration_lines[len(self._parents) - 1] = to_nullable(line)

    def set_ranges(self, starts: vec[i64], ends: vec[i64], first: i64, last: i64) -> None:
        """Set the last scope's ranges to the non-empty slice `first:last` of `starts` and `ends`."""
        scope: i64 = len(self._parents) - 1
        lowest = starts[first]
        for row in range(first, last):
            lowest = min(lowest, starts[row])
        text = self._ranges.text
        for row in range(first, last):
            if row > first:
                text.append(ord(";"))
            write_number(text, starts[row] - lowest)
            text.append(ord(","))
            write_number(text, ends[row] - starts[row])
            if self._parents[scope] == NO_VALUE:
                self._function_ranges = append(
                    append(append(self._function_ranges, scope), starts[row]), ends[row]
                )
        self._scope_addresses = append(self._scope_addresses, lowest)
        self._ranges.finish_row()

    def set_spans(self, spans: list[list[int]]) -> None:
        """Set the last scope's ranges from `spans`, a list of [start, end] pairs."""
        starts, ends = vec[i64]([span[0] for span in spans]), vec[i64]([span[1] for span in spans])
        self.set_ranges(starts, ends, 0, len(spans))

    def start_sequence(self) -> None:
        self._is_new_sequence = True

    def add_earlier(self, file: i64, line: i64, column: i64) -> None:
        """Record a source position that the next line range overrides."""
        self._earlier = append(append(append(self._earlier, file), line), column)

    def add_line(
        self, start: i64, end: i64, file: i64, line: i64, column: i64, discriminator: i64, scope: i64
    ) -> None:
        last: i64 = len(self._addresses) - 1
        if self._is_new_sequence:
            self._sequence_starts = append(self._sequence_starts, last + 1)
            self._is_new_sequence = False
        elif (
            self._lines[last] == to_nullable(line)
            and self._columns[last] == to_nullable(column)
            and self._scopes[last] == scope
            and self._files[last] == file
            and self._discriminators[last] == to_nullable(discriminator)
            and self._addresses[last] + self._sizes[last] == start
            and self._earlier_ends[last] == len(self._earlier)
        ):
            self._sizes[last] += end - start
            return
        self._addresses = append(self._addresses, start)
        self._sizes = append(self._sizes, end - start)
        self._files = append(self._files, file)
        self._lines = append(self._lines, to_nullable(line))
        self._columns = append(self._columns, to_nullable(column))
        self._discriminators = append(self._discriminators, to_nullable(discriminator))
        self._scopes = append(self._scopes, scope)
        self._earlier_ends = append(self._earlier_ends, len(self._earlier))

    def build_chunk(self) -> SourceChunk:
        lines = LineColumns(
            self._addresses,
            self._sizes,
            self._files,
            self._lines,
            self._columns,
            self._discriminators,
            self._scopes,
            self._earlier_ends,
            self._earlier,
            self._sequence_starts,
        )
        scopes = ScopeColumns(
            self._parents,
            self._scope_names,
            self._call_files,
            self._call_lines,
            self._call_columns,
            self._scope_addresses,
            self._ranges.build_column(),
            self._function_ranges,
            self._declaration_files,
            self._declaration_lines,
        )
        return SourceChunk(
            self._paths.names, self._md5s, self.names.names, lines, scopes, self._directory_lengths
        )
