"""Unit headers, and the offsets of .debug_info units and .debug_line tables (DWARF 5, 7.5.1)."""

import re
from collections.abc import Iterator
from typing import Final, final

from mypy_extensions import i64

from cidx.core.cursor import CURSOR_ERRORS, Cursor
from cidx.core.read_errors import DwarfFormatError
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.dwarf.forms import Encoding

COMPILE: Final = 1
TYPE: Final = 2
SKELETON: Final = 4
SPLIT_COMPILE: Final = 5
SPLIT_TYPE: Final = 6
_MAX_HEADER_SIZE: Final = 40
# The bytes that follow the length of a 32-bit unit header, in either byte order.
_HEADER_PATTERN: Final = re.compile(
    rb"(?=....(?:(?:\x05\0|\0\x05)[\x01-\x06]|(?:[\x02-\x04]\0|\0[\x02-\x04])....)[\x04\x08])", re.DOTALL
)


@final
class UnitHeader:
    def __init__(self, info: Blob, offset: i64, big_endian: bool) -> None:
        cursor = Cursor(info.read(offset, _MAX_HEADER_SIZE), 0, big_endian)
        length = cursor.read_initial_length()
        self.offset = offset
        self.size: i64 = cursor.offset + length
        version = cursor.read_unsigned(2)
        self.kind: i64 = cursor.read_byte() if version >= 5 else COMPILE
        address_size = cursor.read_byte() if version >= 5 else 0
        self.abbrev_offset: i64 = cursor.read_unsigned(cursor.offset_size)
        if version < 5:
            address_size = cursor.read_byte()
        self.dwo_id: i64 = (
            cursor.read_unsigned(8) if self.kind == SKELETON or self.kind == SPLIT_COMPILE else 0
        )
        if self.kind == TYPE or self.kind == SPLIT_TYPE:
            cursor.skip(8 + cursor.offset_size)
        self.first_entry: i64 = cursor.offset
        self.encoding = Encoding(version, address_size, cursor.offset_size)
        if not (2 <= version <= 5 and COMPILE <= self.kind <= SPLIT_TYPE and address_size in (2, 4, 8)):
            raise DwarfFormatError(
                "its header is not that of DWARF 2 to 5:"
                f" version {version}, unit type {self.kind:#x}, address size {address_size}"
            )
        if not self.first_entry <= self.size <= info.size - offset:
            raise DwarfFormatError("its length is out of range")


def _read_unit_end(info: Blob, offset: i64, big_endian: bool) -> i64:
    """Return the end offset of the unit at `offset`, or -1 if there is no valid header at `offset`."""
    try:
        return offset + UnitHeader(info, offset, big_endian).size
    except CURSOR_ERRORS:
        return -1


def _find_next_valid_unit(info: Blob, after: i64, big_endian: bool) -> i64:
    """Return the first offset past `after` of a valid unit followed by another or by the end of `info`."""
    for match in _HEADER_PATTERN.finditer(info.read_all(), after + 1):
        end = _read_unit_end(info, match.start(), big_endian)
        if end == info.size or (end > 0 and _read_unit_end(info, end, big_endian) > 0):
            return match.start()
    return info.size


def iter_unit_offsets(info: Blob, big_endian: bool) -> Iterator[int]:
    """Yield the offset of each unit, including damaged units, so that the reader reports each of them."""
    previous: i64 = 0
    offset: i64 = 0
    while offset < info.size:
        end = _read_unit_end(info, offset, big_endian)
        if end < 0:
            if info.size - offset < _MAX_HEADER_SIZE and not any(info.read(offset, _MAX_HEADER_SIZE)):
                break  # padding
            # The damage may be in this header or in the previous unit's length.
            end = _find_next_valid_unit(info, previous, big_endian)
            if end < offset:
                offset = end
                continue
        yield offset
        previous = offset
        offset = end


def read_line_table_size(line: Blob, offset: i64, big_endian: bool) -> i64:
    cursor = Cursor(line.read(offset, 12), 0, big_endian)
    length = cursor.read_initial_length()
    if not 0 <= length <= line.size - offset - cursor.offset:
        raise DwarfFormatError("its line table's length is out of range")
    return cursor.offset + length


def list_line_table_offsets(line: Blob, big_endian: bool) -> list[int]:
    """Return the offset of each table in `line`, for an object that has lines but no compile units."""
    offsets: list[int] = []
    offset: i64 = 0
    while offset + 4 < line.size:
        offsets.append(offset)
        try:
            offset += read_line_table_size(line, offset, big_endian)
        except CURSOR_ERRORS:
            break
    return offsets
