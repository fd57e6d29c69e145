"""Reading a batch of units into a SourceChunk. A damaged unit is skipped, and the others are read."""

from collections.abc import Callable
from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import BoxedColumn, count_at_most
from cidx.core.cursor import CURSOR_ERRORS, describe_cursor_error
from cidx.core.read_errors import UnsupportedDwarfEncoding
from cidx.indexer.formats.dwarf import entries
from cidx.indexer.formats.dwarf.headers import COMPILE, SKELETON, SPLIT_COMPILE, UnitHeader
from cidx.indexer.formats.dwarf.line_header import LineHeader
from cidx.indexer.formats.dwarf.line_program import LineProgram, Sequence
from cidx.indexer.formats.dwarf.line_ranges import ForeignFiles, LineRangeSplitter
from cidx.indexer.formats.dwarf.scopes import Function, ScopeReader
from cidx.indexer.formats.dwarf.sequence_matching import SequenceMatcher
from cidx.indexer.formats.dwarf.units import DwarfFile, Unit
from cidx.indexer.model.source_chunk import ChunkBuilder


@final
class DwarfReader:
    def __init__(
        self,
        file: DwarfFile,
        code_starts: BoxedColumn,
        code_ends: BoxedColumn,
        find_split: Callable[[Unit], Unit | None],
    ) -> None:
        self.output = ChunkBuilder()
        self.error_messages: list[str] = []
        self._file = file
        self._code_starts: vec[i64] = code_starts
        self._code_ends: vec[i64] = code_ends
        self._find_split = find_split
        self._scope_reader = ScopeReader(self.output.names)
        self._foreign_files = ForeignFiles(self.output)

    def read_units(self, offsets: list[int]) -> None:
        # Units can share a line table, as clang's do after LTO to assembly. It is then read once.
        table_offset: i64 = -1
        directory = ""
        functions: list[Function] = []
        for offset in offsets:
            try:
                header = UnitHeader(self._file.get_section("info"), offset, self._file.big_endian)
                if header.kind == SPLIT_COMPILE:
                    raise UnsupportedDwarfEncoding("it is a split unit outside .debug_info.dwo")
                if header.kind != COMPILE and header.kind != SKELETON:
                    continue
                unit = Unit(self._file, header, None)
                if unit.is_partial or not unit.root.has(entries.STMT_LIST):
                    continue
                unit_table_offset = unit.root.get_number(entries.STMT_LIST, -1)
                unit_functions = self._read_functions(unit)
                unit_directory = unit.read_string(unit.root, entries.COMP_DIR)
            except CURSOR_ERRORS as error:
                self.error_messages.append(
                    f"the unit at .debug_info+{offset:#x} was left out: {describe_cursor_error(error)}"
                )
                continue
            if unit_table_offset != table_offset:
                self.read_table(table_offset, directory, functions)
                table_offset = unit_table_offset
                directory = unit_directory
                functions = []
            functions += unit_functions
        self.read_table(table_offset, directory, functions)
        self.error_messages += [
            f"values in .debug_info were left out: {cause}" for cause in self._scope_reader.unsupported
        ]

    def _read_functions(self, unit: Unit) -> list[Function]:
        """Return the functions of `unit`, or `[]` if they use an unsupported encoding, so its lines are kept."""
        try:
            split = self._find_split(unit) if unit.root.has(entries.DWO_NAME) else None
            return self._scope_reader.read_functions(split or unit)
        except UnsupportedDwarfEncoding as error:
            location = f".debug_info+{unit.header.offset:#x}"
            self.error_messages.append(f"the scopes of the unit at {location} were left out: {error}")
            return []

    def read_table(self, offset: i64, compile_directory: str, functions: list[Function]) -> None:
        if offset < 0:
            return
        try:
            program = LineProgram(LineHeader(self._file, offset, compile_directory))
            program.run()
            live_sequences = [sequence for sequence in program.sequences if self._clip_to_code(sequence)]
            splitter = LineRangeSplitter(program, self.output, self._foreign_files)
            functions_by_sequence = SequenceMatcher(functions, program).match_functions(live_sequences)
            for index, sequence in enumerate(live_sequences):
                splitter.add_sequence(sequence, functions_by_sequence[index])
            self.error_messages += program.header.describe_skipped()
        except CURSOR_ERRORS as error:
            self.error_messages.append(
                f"the lines at .debug_line+{offset:#x} were left out: {describe_cursor_error(error)}"
            )

    def _find_code_end(self, address: i64) -> i64:
        """Return the end of the code range that contains `address`, or `address` if no range does."""
        row = count_at_most(self._code_starts, address) - 1
        return max(self._code_ends[row], address) if row >= 0 else address

    def _clip_to_code(self, sequence: Sequence) -> bool:
        """Clip `sequence` to the code. Return False if it starts outside the code, as a discarded function does."""
        if self._find_code_end(sequence.origin) == sequence.origin or sequence.start < sequence.origin:
            return False
        if self._find_code_end(sequence.end - 1) < sequence.end:
            sequence.end = min(sequence.end, self._find_code_end(sequence.start))
        return sequence.start < sequence.end
