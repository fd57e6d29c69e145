"""Decoding an inline site's binary annotations: a program that gives its address ranges and their lines."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.pdb.line_tables import LineRows

_END: Final = 0
_CODE_OFFSET: Final = 1
_CHANGE_CODE_OFFSET_BASE: Final = 2
_CHANGE_CODE_OFFSET: Final = 3
_CHANGE_CODE_LENGTH: Final = 4
_CHANGE_FILE: Final = 5
_CHANGE_LINE_OFFSET: Final = 6
_CHANGE_COLUMN_START: Final = 9
_CHANGE_CODE_OFFSET_AND_LINE_OFFSET: Final = 11
_CHANGE_CODE_LENGTH_AND_CODE_OFFSET: Final = 12
_LAST_OPCODE: Final = 13


def _decode_signed(operand: i64) -> i64:
    return -(operand >> 1) if operand & 1 else operand >> 1


@final
class AnnotationDecoder:
    """Adds the rows of inline sites to `rows`. `part_starts` has the function's entry, then its separated parts."""

    def __init__(self, data: bytes, part_starts: vec[i64], rows: LineRows) -> None:
        self._data = data
        self._part_starts = part_starts
        self._rows = rows
        self._offset: i64 = 0
        self._is_row_open = False  # the last row ends where the next one starts

    def decode(self, start: i64, end: i64, file: i64, line: i64) -> None:
        """Run the annotations from `start` to `end`, for an inlinee that begins at `file` and `line`."""
        self._offset = start
        self._is_row_open = False
        base = self._part_starts[0]
        address = base
        column: i64 = 0
        while self._offset < end:
            opcode = self._read_number()
            if opcode == _END:
                break
            operand = self._read_number()
            if opcode == _CHANGE_LINE_OFFSET:
                line += _decode_signed(operand)
            elif opcode == _CHANGE_CODE_OFFSET:
                address += operand
                self._start_row(address, file, line, column)
            elif opcode == _CHANGE_CODE_OFFSET_AND_LINE_OFFSET:
                address += operand & 0xF
                line += _decode_signed(operand >> 4)
                self._start_row(address, file, line, column)
            elif opcode == _CHANGE_CODE_LENGTH:
                address += operand
                self._end_row(address)
            elif opcode == _CHANGE_CODE_LENGTH_AND_CODE_OFFSET:
                # Unlike that of the opcode above, this length does not advance the address.
                address += self._read_number()
                self._start_row(address, file, line, column)
                self._end_row(address + operand)
            elif opcode == _CHANGE_FILE:
                file = operand
            elif opcode == _CHANGE_COLUMN_START:
                column = operand
            elif opcode == _CODE_OFFSET:
                address = base + operand
            elif opcode == _CHANGE_CODE_OFFSET_BASE:
                if operand >= len(self._part_starts) or self._part_starts[operand] == NO_VALUE:
                    break
                base = address = self._part_starts[operand]
                self._is_row_open = False
            elif opcode > _LAST_OPCODE:
                raise ValueError("an inline site has an unknown opcode")

    def _start_row(self, address: i64, file: i64, line: i64, column: i64) -> None:
        self._end_row(address)
        self._rows.add_row(address, address, file, line if file >= 0 else 0, column)
        self._is_row_open = True

    def _end_row(self, address: i64) -> None:
        if self._is_row_open:
            self._rows.ends[len(self._rows.ends) - 1] = address
            self._is_row_open = False

    def _read_number(self) -> i64:
        """Read a big-endian number of 1, 2 or 4 bytes, whose leading bits give its size."""
        value: i64 = self._data[self._offset]
        size: i64 = 1 if value < 0x80 else 2 if value < 0xC0 else 4
        if size > 1:
            value &= 0x3F if size == 2 else 0x1F
            for index in range(i64(1), size):
                value = value << 8 | self._data[self._offset + index]
        self._offset += size
        return value
