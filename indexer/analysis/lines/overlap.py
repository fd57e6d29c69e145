"""Resolving line sequences that cover the same addresses. The earlier unit's sequence takes precedence."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, count_at_most, gather_rows, make_filled_column
from cidx.core.demangle import has_cxx_external_linkage, is_mangled
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.objects import Symbol
from cidx.indexer.model.source_chunk import SourceChunk

LAST_LOW_TOMBSTONE: Final = 1


@final
class NumberedChunk:
    """A chunk, and the numbers that its files and scopes get in the whole object."""

    def __init__(self, chunk: SourceChunk) -> None:
        self.chunk = chunk
        self.files = vec[i64]()
        parents = chunk.scopes.parents
        self.scopes = make_filled_column(len(parents), NO_VALUE)
        self.roots = vec[i64](capacity=len(parents))
        for scope in range(i64(len(parents))):
            self.roots = append(
                self.roots, scope if parents[scope] == NO_VALUE else self.roots[parents[scope]]
            )


@final
class LineSequence:
    """The contiguous line ranges of a chunk from row `first` up to, but excluding, row `last`."""

    def __init__(self, numbered_chunk: NumberedChunk, first: i64, last: i64) -> None:
        chunk = numbered_chunk.chunk
        lines = chunk.lines
        self.numbered_chunk = numbered_chunk
        self.first = first
        self.last = last
        self.start: i64 = lines.addresses[first]
        self.end: i64 = lines.addresses[last - 1] + lines.sizes[last - 1]
        self.copy: i64 = 0  # from 1 if folded into another sequence
        scope = lines.scopes[first]
        name = i64(NO_VALUE) if scope == NO_VALUE else chunk.scopes.names[numbered_chunk.roots[scope]]
        self.function = "" if name == NO_VALUE else chunk.names[name]  # the sequence's first function
        file = lines.files[first]
        self.position = (
            "" if file == NO_VALUE else chunk.paths[file].rpartition("/")[2],
            int(lines.lines[first]),
        )

    def clip(self, low: i64, high: i64) -> bool:
        """Drop the rows that extend outside `low` to `high`, and return whether any remain."""
        lines = self.numbered_chunk.chunk.lines
        while self.first < self.last and lines.addresses[self.first] < low:
            self.first += 1
        while self.first < self.last and lines.addresses[self.last - 1] + lines.sizes[self.last - 1] > high:
            self.last -= 1
        if self.first < self.last:
            self.start = lines.addresses[self.first]
            self.end = lines.addresses[self.last - 1] + lines.sizes[self.last - 1]
        return self.first < self.last


def list_sequences(numbered_chunk: NumberedChunk) -> list[LineSequence]:
    """Return the line sequences of `numbered_chunk` in address order."""
    first_rows = numbered_chunk.chunk.lines.sequence_starts
    addresses = numbered_chunk.chunk.lines.addresses
    return [
        LineSequence(
            numbered_chunk,
            first_rows[row],
            first_rows[row + 1] if row + 1 < len(first_rows) else i64(len(addresses)),
        )
        for row in argsort_column(gather_rows(addresses, first_rows))
    ]


@final
class _CoveredRange:
    """An address range that a sequence covers, and the identities of the functions in it."""

    def __init__(self, end: i64) -> None:
        self.end = end
        self.copy_count: i64 = 0
        self.identities: set[object] = set()

    def try_add(self, sequence: LineSequence) -> bool:
        """Add `sequence` unless it is a duplicate or extends past `end`, and return whether it was added.

        GNU ld points every unit's copy of an inline function at the copy that it kept.
        """
        name = sequence.function
        is_shared = has_cxx_external_linkage(name)
        identity: object = sequence.position if not name else name if is_shared else (name, sequence.position)
        if identity in self.identities or sequence.end > self.end:
            return False
        self.identities.add(identity)
        self.identities.add(sequence.position)
        sequence.copy = self.copy_count
        self.copy_count += 1
        return True


def matches_function_name(symbol: Symbol, name: str) -> bool:
    """Return whether `symbol` is the function that DWARF calls `name`.

    Static C++ functions have no linkage name in gcc's DWARF, and clones have a suffix.
    """
    if symbol.name.partition(".")[0] == name:
        return True
    return is_mangled(symbol.name) and f"{len(name)}{name}" in symbol.name


@final
class OverlapResolver:
    """Processes the chunks of one object in order. The selected sequences with `copy` 0 are disjoint."""

    def __init__(self, table: SymbolTable, is_relocatable: bool) -> None:
        self._table = table
        self._is_relocatable = is_relocatable
        self._covered_ranges: dict[int, _CoveredRange] = {}
        self._starts = vec[i64]()  # of the ranges that earlier chunks cover, sorted
        self._ends = vec[i64]()
        self._tombstone_sequences: list[LineSequence] = []

    def select_sequences(self, candidates: list[LineSequence]) -> list[LineSequence]:
        """Return the sequences to keep of `candidates`, which are from one chunk and in address order."""
        sequences: list[LineSequence] = []
        for sequence in candidates:
            may_be_tombstone = 0 <= sequence.start <= LAST_LOW_TOMBSTONE and not self._is_relocatable
            (self._tombstone_sequences if may_be_tombstone else sequences).append(sequence)
        return self._add_sequences(sequences)

    def select_tombstone_sequence(self) -> list[LineSequence]:
        """Select the live sequence at tombstone address 0 or 1 by symbol name and size. Return `[]` if ambiguous."""
        index = count_at_most(self._starts, LAST_LOW_TOMBSTONE)
        limit = self._starts[index] if index < len(self._starts) else i64(NO_VALUE)
        for start in range(LAST_LOW_TOMBSTONE + 1):
            symbols = [self._table.symbols[row] for row in self._table.find_rows_at(start)]
            overlapping_sequences = [
                sequence
                for sequence in self._tombstone_sequences
                if sequence.start == start and sequence.end <= limit
            ]
            if symbols:
                overlapping_sequences = [
                    sequence for sequence in overlapping_sequences if _matches_any_symbol(sequence, symbols)
                ]
                overlapping_sequences = [
                    sequence
                    for sequence in overlapping_sequences
                    if sequence.end in {symbol.address + symbol.size for symbol in symbols}
                ] or overlapping_sequences
            overlapping_sequences = [
                sequence for sequence in overlapping_sequences if sequence.function
            ] or overlapping_sequences
            if len({sequence.position for sequence in overlapping_sequences}) == 1:
                return self._add_sequences(overlapping_sequences[:1])
        return []

    def _add_sequences(self, sequences: list[LineSequence]) -> list[LineSequence]:
        selected: list[LineSequence] = []
        starts = self._starts[:]
        ends = self._ends[:]
        covered_end: i64 = -NO_VALUE - 1
        for sequence in sequences:
            covered_range = self._covered_ranges.get(sequence.start)
            if covered_range is None:
                index = count_at_most(self._starts, sequence.start)
                low = max(covered_end, self._ends[index - 1]) if index > 0 else covered_end
                if not sequence.clip(
                    low, self._starts[index] if index < len(self._starts) else i64(NO_VALUE)
                ):
                    continue
                covered_range = self._covered_ranges[sequence.start] = _CoveredRange(sequence.end)
                covered_end = sequence.end
                starts = append(starts, sequence.start)
                ends = append(ends, sequence.end)
            if covered_range.try_add(sequence):
                selected.append(sequence)
        order = argsort_column(starts)
        self._starts = gather_rows(starts, order)
        self._ends = gather_rows(ends, order)
        return selected


def _matches_any_symbol(sequence: LineSequence, symbols: list[Symbol]) -> bool:
    return any(
        symbol.address + symbol.size <= sequence.end
        and (not sequence.function or matches_function_name(symbol, sequence.function))
        for symbol in symbols
    )
