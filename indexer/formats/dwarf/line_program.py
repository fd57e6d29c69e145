"""Running a line program (DWARF 5, 6.2.5)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.cursor import Cursor
from cidx.indexer.formats.dwarf.line_header import LineHeader

EXTENDED: Final = 0
COPY: Final = 1
ADVANCE_PC: Final = 2
ADVANCE_LINE: Final = 3
SET_FILE: Final = 4
SET_COLUMN: Final = 5
CONST_ADD_PC: Final = 8
FIXED_ADVANCE_PC: Final = 9
SET_ISA: Final = 12  # the last standard opcode

END_SEQUENCE: Final = 1
SET_ADDRESS: Final = 2
DEFINE_FILE: Final = 3
SET_DISCRIMINATOR: Final = 4
NVIDIA_INLINED_CALL: Final = 0x90

NO_ROW: Final = -1

_LINE_MASK: Final = 0xFFFF_FFFF  # clang counts lines modulo 2^32


@final
class Sequence:
    """The rows from `first_row` to `end_row` (exclusive), whose addresses ascend and are below `end`."""

    def __init__(self, origin: i64, start: i64, end: i64, first_row: i64, end_row: i64) -> None:
        self.origin = origin  # the address that the linker wrote: for discarded code, a tombstone
        self.start = start
        self.end = end
        self.first_row = first_row
        self.end_row = end_row


@final
class LineProgram:
    """The rows and sequences of one table."""

    def __init__(self, header: LineHeader) -> None:
        self.header = header
        self.sequences: list[Sequence] = []
        self.addresses = vec[i64]()
        self.files = vec[i64]()
        self.lines = vec[i64]()
        self.columns = vec[i64]()
        self.discriminators = vec[i64]()
        # A triple for each change of NVIDIA's inlining state: first row, call site row and name offset.
        self.inlining = vec[i64]()
        self._site_base_row: i64 = 0  # the row after the last end_sequence
        self._first_row: i64 = 0
        self._origin: i64 = 0
        self._address: i64 = 0
        self._file: i64 = 1
        self._line: i64 = 1
        self._column: i64 = 0
        self._discriminator: i64 = 0

    def run(self) -> None:
        header = self.header
        cursor = Cursor(header.data, header.program, header.file.big_endian)
        while cursor.offset < len(header.data):
            opcode = cursor.read_byte()
            if opcode >= header.opcode_base:
                adjusted_opcode = opcode - header.opcode_base
                operation_advance = adjusted_opcode // header.line_range
                self._address += operation_advance * header.instruction_length
                self._line += header.line_base + adjusted_opcode - operation_advance * header.line_range
                self._add_row()
            elif opcode == EXTENDED:
                self._apply_extended(cursor)
            else:
                self._apply_standard(cursor, opcode)
        if self._first_row < len(self.addresses):
            header.skipped["a sequence without DW_LNE_end_sequence"] = None

    def _apply_standard(self, cursor: Cursor, opcode: i64) -> None:
        header = self.header
        if opcode == SET_COLUMN:
            self._column = cursor.read_uleb()
        elif opcode == COPY:
            self._add_row()
        elif opcode == ADVANCE_LINE:
            self._line += cursor.read_sleb()
        elif opcode == SET_FILE:
            self._file = cursor.read_uleb()
        elif opcode == ADVANCE_PC:
            self._address += cursor.read_uleb() * header.instruction_length
        elif opcode == CONST_ADD_PC:
            self._address += (255 - header.opcode_base) // header.line_range * header.instruction_length
        elif opcode == FIXED_ADVANCE_PC:
            self._address += cursor.read_unsigned(2)
        else:
            if opcode > SET_ISA:
                header.skipped[f"the unknown standard opcode {opcode:#x}"] = None
            operand_count: i64 = header.data[header.operand_counts + opcode]
            while operand_count > 0:
                cursor.read_uleb()
                operand_count -= 1

    def _apply_extended(self, cursor: Cursor) -> None:
        length = cursor.read_uleb()
        start = cursor.offset
        opcode = cursor.read_byte() if length > 0 else i64(0)
        if opcode == SET_DISCRIMINATOR:
            self._discriminator = cursor.read_uleb()
        elif opcode == SET_ADDRESS:
            self._address = cursor.read_unsigned(length - 1)
            if self._first_row == len(self.addresses):
                self._origin = self._address
        elif opcode == END_SEQUENCE:
            self._finish_sequence(self._address)
            self._site_base_row = len(self.addresses)
            if len(self.inlining) > 0:
                self._set_inlining(0, 0)
            self._origin = 0
            self._address = 0
            self._file = 1
            self._line = 1
            self._column = 0
            self._discriminator = 0
        elif opcode == DEFINE_FILE:
            self.header.files.read_legacy_entry(cursor, True)
        elif opcode == NVIDIA_INLINED_CALL and length > 2:
            self._set_inlining(cursor.read_uleb(), cursor.read_uleb())
        elif length > 0:
            self.header.skipped[f"the unknown extended opcode {opcode:#x}"] = None
        cursor.offset = start
        cursor.skip(length)

    def _set_inlining(self, site: i64, name: i64) -> None:
        """Record a change of inlining. `site` is a 1-based row of the sequence, or 0 outside inlined code."""
        row = self._site_base_row + site - 1 if site != 0 else i64(NO_ROW)
        self.inlining = append(append(append(self.inlining, len(self.addresses)), row), name)

    def _add_row(self) -> None:
        count: i64 = len(self.addresses)
        if count > self._first_row and self._address < self.addresses[count - 1]:
            # Addresses must ascend within a sequence. The end of the previous row is unknown.
            self._finish_sequence(self.addresses[count - 1])
            self._origin = self._address
        self.addresses = append(self.addresses, self._address)
        self.files = append(self.files, self._file)
        self.lines = append(self.lines, self._line & _LINE_MASK)
        self.columns = append(self.columns, self._column)
        self.discriminators = append(self.discriminators, self._discriminator)
        self._discriminator = 0

    def _finish_sequence(self, end: i64) -> None:
        first_row = self._first_row
        end_row: i64 = len(self.addresses)
        self._first_row = end_row
        while end_row > first_row and self.addresses[end_row - 1] >= end:
            end_row -= 1
        if end_row > first_row:
            self.sequences.append(Sequence(self._origin, self.addresses[first_row], end, first_row, end_row))
