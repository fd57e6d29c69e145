"""Reading single DWARF units of an object on demand, with the results that a whole build would give."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cidx.core.columns import BoxedColumn, from_bytes
from cidx.indexer.analysis.lines.overlap import (
    LAST_LOW_TOMBSTONE,
    NumberedChunk,
    OverlapResolver,
    list_sequences,
)
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.binary.blobs import InputFile
from cidx.indexer.binary.lazy_blob import open_lazily, prefetch_blobs
from cidx.indexer.formats.dwarf.unit_ranges import NO_UNIT, PARTIAL_OVERLAP, UnitRanges
from cidx.indexer.model.objects import NO_DEBUG, DebugSections, Options, ProbeResult
from cidx.indexer.model.source_chunk import SourceChunk
from cidx.indexer.pipeline.inputs import load_debug_sections, open_inputs, read_symbols
from cidx.indexer.pipeline.unit_reading import DwarfInput, UnitReader, list_code_ranges
from cidx.indexer.storage.identity import list_object_files, select_debug_source

_MIN_SCAN_SIZE = 1 << 20
# A unit can refer to any part of these sections.
_SHARED_SECTIONS = ("abbrev", "str", "rnglists", "ranges", "str_offsets", "addr")
# About this many searches of the symbols take as long as building their table.
_MAX_SYMBOL_SEARCHES = 100


class WholeObjectRequired(Exception):
    """The answer depends on more than one unit, or on data that is not DWARF."""


class UnitLines(NamedTuple):
    """The part of a unit's `SourceChunk` that a symbolizer needs. Each column is the bytes of an integer column."""

    paths: list[str]
    names: list[str]
    # Disjoint and ascending: address, size, file, line, column, discriminator and scope.
    line_columns: list[bytes]
    # Parent, name, call file, call line, call column, lowest address, declaration file and declaration line.
    scope_columns: list[bytes]
    has_several_ranges: bytes  # one byte for each scope
    directory_lengths: list[int]  # for each path


class ScanState(NamedTuple):
    """What scanning units has found, which another process can resume from."""

    next_offset: int = 0
    uses_line_tables: bool = False
    ranges: bytes = b""  # those of the scanned units, as `UnitRanges.get_triples` returns them


def _to_bytes(column: BoxedColumn) -> bytes:
    return bytes(memoryview(column))


def _select_lines(chunk: SourceChunk) -> UnitLines:
    resolver = OverlapResolver(SymbolTable([], [], []), True)  # no sequence starts at a tombstone
    sequences = resolver.select_sequences(list_sequences(NumberedChunk(chunk)))
    slices = [slice(sequence.first, sequence.last) for sequence in sequences if sequence.copy == 0]
    lines, scopes = chunk.lines, chunk.scopes
    line_columns: list[BoxedColumn] = [
        *(lines.addresses, lines.sizes, lines.files, lines.lines),
        *(lines.columns, lines.discriminators, lines.scopes),
    ]
    scope_columns = [
        *(scopes.parents, scopes.names, scopes.call_files, scopes.call_lines, scopes.call_columns),
        *(scopes.addresses, scopes.declaration_files, scopes.declaration_lines),
    ]
    return UnitLines(
        chunk.paths,
        chunk.names,
        [b"".join(map(memoryview(column).__getitem__, slices)) for column in line_columns],
        [_to_bytes(column) for column in scope_columns],
        bytes([";" in ranges for ranges in scopes.ranges]),
        list(chunk.directory_lengths),
    )


class UnitFinder:
    """Finds the unit of an address from the cheapest data that decides it.

    That is .debug_aranges, then the root entries of the units that it omits, and last the line tables, which can
    describe code that no unit claims.
    """

    def __init__(
        self,
        reader: UnitReader,
        state: ScanState,
        before_scan: Callable[[], None],
        save_state: Callable[[ScanState], None],
    ) -> None:
        self._reader, self._before_scan, self._save_state = reader, before_scan, save_state
        self._start_scan(state)

    def _start_scan(self, state: ScanState) -> None:
        self.state = state
        self._ranges = UnitRanges(self._reader.code_starts, self._reader.code_ends)
        if not state.uses_line_tables:
            self._ranges.read_aranges(self._reader.file)
        self._listed_count = len(self._ranges.get_triples())
        self._ranges.add_triples(from_bytes(state.ranges))

    def _scan_through(self, last_offset: int) -> None:
        self._before_scan()
        next_offset, uses_line_tables, _ = self.state
        next_offset = self._ranges.scan_units(self._reader.file, next_offset, last_offset, uses_line_tables)
        ranges = _to_bytes(self._ranges.get_triples()[self._listed_count :])
        self.state = ScanState(next_offset, uses_line_tables, ranges)
        self._save_state(self.state)

    def find_unit(self, address: int) -> int | None:
        """Return the offset of the first unit that claims `address`."""
        while True:
            offset, next_offset = self._ranges.find_unit(address), self.state.next_offset
            if offset == PARTIAL_OVERLAP:
                raise WholeObjectRequired
            if 0 <= offset < next_offset:
                return offset
            if not self._ranges.is_code(address) or next_offset >= self._reader.file.get_section("info").size:
                return None
            self._scan_through(max(2 * next_offset, _MIN_SCAN_SIZE) if offset == NO_UNIT else offset)

    def measure_units(self, addresses: list[int]) -> dict[int, int]:
        """Estimate the size of each unit that has any of `addresses`, by offset. Listed units need no scan."""
        info_size = self._reader.file.get_section("info").size
        if not self._listed_count and self.state.next_offset < info_size:
            self._scan_through(info_size)
        offsets = sorted(set(memoryview(self._ranges.get_triples())[::3]))
        requested_offsets = set(map(self._ranges.find_unit, addresses))
        return {
            start: end - start for start, end in pairwise([*offsets, info_size]) if start in requested_offsets
        }

    def refine(self, address: int) -> bool:
        """Switch to the line tables, and return True, if they may have a line for `address` that no unit claims."""
        if self.state.uses_line_tables or not self._ranges.is_code(address):
            return False
        self._start_scan(ScanState(uses_line_tables=True))
        return True


class PartialObject:
    """An opened object, of which nothing large has been read. Its methods raise the readers' errors."""

    def __init__(self, probe_result: ProbeResult, options: Options) -> None:
        self._debug_file, self._options = select_debug_source(probe_result), options
        self._files = list_object_files(probe_result)
        self.inputs = open_inputs(self._files, probe_result, self._debug_file)
        self.format = str(probe_result.columns["format"]) if "format" in probe_result.columns else None
        self._remaining_search_count = _MAX_SYMBOL_SEARCHES
        self._is_prefetching = False

    @cached_property
    def symbol_table(self) -> SymbolTable:
        self._remaining_search_count = 0
        return read_symbols(self.inputs).table

    def get_symbols_around(self, address: int) -> SymbolTable:
        """Return a table that is equal to `symbol_table` for `address`, and may have no other symbols."""
        if self._remaining_search_count:
            self._remaining_search_count -= 1
            matches = [file.read_symbols_containing(address) for file in reversed(self.inputs.files)]
            if None not in matches:
                symbols = [symbol for match in matches for symbol in match or ()]
                table = SymbolTable(symbols, self.inputs.image.regions, [])
                row = table.find_covering_row(address)
                if row is not None and table.symbols[row].size:  # else its extent depends on its neighbours
                    return table
        return self.symbol_table

    @cached_property
    def _debug_sections(self) -> DebugSections | None:
        return load_debug_sections(self.inputs, self._options)

    def list_input_files(self) -> list[InputFile]:
        """Return the files that the lines and symbols are read from, except those of split units."""
        blobs = [file.source.compressed_blob for file in self._files]
        blobs += self._debug_sections.supplement.values() if self._debug_sections else []
        return list(
            dict.fromkeys(blob.blob.store for blob in blobs if isinstance(blob.blob.store, InputFile))
        )

    @property
    def unit_size(self) -> int:
        """The size of .debug_info in bytes, when it is decompressed."""
        info = self._debug_sections and self._debug_sections.own.get("info")
        return info.size if info else 0

    @cached_property
    def unit_reader(self) -> UnitReader | None:
        """None if the object has no lines."""
        image, debug, sections = self.inputs.image, self.inputs.debug, self._debug_sections
        code_ranges = list_code_ranges(image.regions)
        if self._debug_file.layers.debug_grade == NO_DEBUG or not code_ranges:
            return None
        has_code_at_tombstone = not image.is_relocatable and any(
            start <= LAST_LOW_TOMBSTONE and end > 0 for start, end in code_ranges
        )
        if sections is None or not {"info", "line"} <= sections.own.keys() or has_code_at_tombstone:
            raise WholeObjectRequired
        if sections.address_base or (debug and debug.get_source_chunks()):
            raise WholeObjectRequired
        own, supplement = (
            {name: open_lazily(section) for name, section in group.items()}
            for group in (sections.own, sections.supplement)
        )
        return UnitReader(
            DwarfInput(own, supplement, sections.big_endian, sections.search_paths, code_ranges)
        )

    def start_prefetch(self) -> None:
        """Decompress the shared sections in parallel with .debug_info, since a unit is about to be read."""
        if self.unit_reader and not self._is_prefetching:
            self._is_prefetching = True
            file = self.unit_reader.file
            prefetch_blobs(
                owner.get_section(name)
                for owner in (file, file.supplement)
                if owner
                for name in _SHARED_SECTIONS
            )

    def read_unit(self, offset: int) -> tuple[UnitLines, bool]:
        """Return the lines of the unit at `offset`, and whether a missing file could add to them."""
        assert self.unit_reader
        self.start_prefetch()
        chunk, problems = self.unit_reader.read_units([offset])
        return _select_lines(chunk), any(problem.kind == "missing" for problem in problems)
