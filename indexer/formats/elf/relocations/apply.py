"""Applying a relocatable object's relocations to the bytes of a section."""

from typing import Final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, u8

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError
from cidx.indexer.formats.elf.tables import RelocationColumns

# An action is one of these operations plus the field's width in bytes.
SET: Final = 0x10
ADD: Final = 0x20
SUBTRACT: Final = 0x30
SET_RELATIVE: Final = 0x40
SET_ULEB: Final = 0x50
SUBTRACT_ULEB: Final = 0x60
A64_ADR: Final = 0x70
A64_PAGE: Final = 0x80
A64_LOW_12: Final = 0x90
_WIDTH_MASK: Final = 0xF


def _read_field(data: BytesWriter, offset: i64, width: i64, big_endian: bool) -> i64:
    value: i64 = 0
    for index in range(width):
        value = value << 8 | i64(data[offset + (index if big_endian else width - 1 - index)])
    return value


def _write_field(data: BytesWriter, offset: i64, width: i64, big_endian: bool, value: i64) -> None:
    for index in range(width):
        data[offset + (width - 1 - index if big_endian else index)] = u8(value >> 8 * index & 0xFF)


def _write_uleb(data: BytesWriter, offset: i64, value: i64) -> None:
    """Write `value` as a ULEB128 at `offset`, in the number of bytes that the assembler reserved."""
    while i64(data[offset]) & 0x80:
        data[offset] = int(value & 0x7F | 0x80)
        value >>= 7
        offset += 1
    data[offset] = int(value & 0x7F)


def _encode_adr(word: i64, distance: i64) -> i64:
    return word & 0x9F00_001F | (distance & 3) << 29 | (distance >> 2 & 0x7FFFF) << 5


def apply_relocations(
    section: bytes,
    address: i64,
    relocations: RelocationColumns,
    symbol_values: vec[i64],
    actions: dict[int, int],
    big_endian: bool,
) -> bytes:
    """Return `section` with `relocations` applied. A type not in `actions` affects nothing that cidx reads."""
    data = BytesWriter()
    data.write(section)
    minuend: i64 = 0
    last_type: i64 = -1
    action: i64 = 0
    for row in range(i64(len(relocations.places))):
        if relocations.types[row] != last_type:
            last_type = relocations.types[row]
            action = actions.get(last_type, 0)
        if action == 0:
            continue
        offset = relocations.places[row]
        width = action & _WIDTH_MASK
        operation = action - width
        if not 0 <= offset <= len(section) - width:
            raise DwarfFormatError("a relocation lies outside its section")
        is_big_endian_field = big_endian and operation < A64_ADR
        addend = relocations.addends[row]
        old_value = (
            i64(0)
            if operation == SET and addend != NO_VALUE
            else _read_field(data, offset, width, is_big_endian_field)
        )
        value = symbol_values[relocations.symbols[row]] + (old_value if addend == NO_VALUE else addend)
        if operation == SET_ULEB:
            minuend = value
        elif operation == SUBTRACT_ULEB:
            _write_uleb(data, offset, (minuend or Cursor(section, offset, False).read_uleb()) - value)
        else:
            _write_field(
                data,
                offset,
                width,
                is_big_endian_field,
                _compute_field(operation, old_value, value, address + offset),
            )
    return data.getvalue()


def _compute_field(operation: i64, old_value: i64, value: i64, place: i64) -> i64:
    if operation == SET:
        return value
    if operation == ADD:
        return old_value + value
    if operation == SUBTRACT:
        return old_value - value
    if operation == SET_RELATIVE:
        return value - place
    if operation == A64_ADR:
        return _encode_adr(old_value, value - place)
    if operation == A64_PAGE:
        return _encode_adr(old_value, (value >> 12) - (place >> 12))
    return old_value & 0xFFC0_03FF | (value & 0xFFF) << 10
