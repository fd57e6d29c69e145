"""Attribute forms: their widths and raw values (DWARF 5, 7.5.6)."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.cursor import Cursor
from cidx.core.read_errors import UnsupportedDwarfEncoding

ADDR: Final = 0x01
BLOCK2: Final = 0x03
BLOCK4: Final = 0x04
DATA2: Final = 0x05
DATA4: Final = 0x06
DATA8: Final = 0x07
STRING: Final = 0x08
BLOCK: Final = 0x09
BLOCK1: Final = 0x0A
DATA1: Final = 0x0B
FLAG: Final = 0x0C
SDATA: Final = 0x0D
STRP: Final = 0x0E
UDATA: Final = 0x0F
REF_ADDR: Final = 0x10
REF1: Final = 0x11
REF2: Final = 0x12
REF4: Final = 0x13
REF8: Final = 0x14
REF_UDATA: Final = 0x15
INDIRECT: Final = 0x16
SEC_OFFSET: Final = 0x17
EXPRLOC: Final = 0x18
FLAG_PRESENT: Final = 0x19
STRX: Final = 0x1A
ADDRX: Final = 0x1B
REF_SUP4: Final = 0x1C
STRP_SUP: Final = 0x1D
DATA16: Final = 0x1E
LINE_STRP: Final = 0x1F
REF_SIG8: Final = 0x20
IMPLICIT_CONST: Final = 0x21
LOCLISTX: Final = 0x22
RNGLISTX: Final = 0x23
REF_SUP8: Final = 0x24
STRX1: Final = 0x25
STRX4: Final = 0x28
ADDRX1: Final = 0x29
ADDRX4: Final = 0x2C
GNU_ADDR_INDEX: Final = 0x1F01
GNU_STR_INDEX: Final = 0x1F02
GNU_REF_ALT: Final = 0x1F20
GNU_STRP_ALT: Final = 0x1F21
LLVM_ADDRX_OFFSET: Final = 0x2001  # a ULEB128 address index, then a 4-byte offset

VARIABLE: Final = -1
_WIDTHS: Final = {
    **dict.fromkeys((FLAG_PRESENT, IMPLICIT_CONST), 0),
    **dict.fromkeys((DATA1, FLAG, REF1), 1),
    **dict.fromkeys((DATA2, REF2), 2),
    **dict.fromkeys((DATA4, REF4, REF_SUP4), 4),
    **dict.fromkeys((DATA8, REF8, REF_SIG8, REF_SUP8), 8),
    **{first + extra: 1 + extra for first in (STRX1, ADDRX1) for extra in range(4)},
    DATA16: 16,
}
_WIDTH_PLUS_ONE: Final = bytes([_WIDTHS.get(form, VARIABLE) + 1 for form in range(ADDRX4 + 1)])


@final
class Encoding:
    """The parameters of a unit that determine the widths of its forms."""

    def __init__(self, version: i64, address_size: i64, offset_size: i64) -> None:
        self.version = version
        self.address_size = address_size
        self.offset_size = offset_size

    def get_width(self, form: i64) -> i64:
        if form == STRP or form == SEC_OFFSET or form == LINE_STRP or form == STRP_SUP:
            return self.offset_size
        if form == ADDR:
            return self.address_size
        if form == REF_ADDR:
            return self.address_size if self.version == 2 else self.offset_size
        if 0 <= form <= ADDRX4:
            return i64(_WIDTH_PLUS_ONE[form]) - 1
        return self.offset_size if form == GNU_REF_ALT or form == GNU_STRP_ALT else VARIABLE


def read_form(cursor: Cursor, form: i64, width: i64) -> i64:
    """Read the raw value of `form`.

    For a string, a block, 16 bytes or an index with an offset, return its offset in `cursor.data`.
    """
    if 0 <= width <= 8:
        return cursor.read_unsigned(width)
    start = cursor.offset
    if form == STRING:
        cursor.skip_c_string()
    elif is_block(form):
        cursor.skip(read_block_length(cursor, form))
    elif form == SDATA:
        return cursor.read_sleb()
    elif _is_uleb(form):
        return cursor.read_uleb()
    elif form == DATA16:
        cursor.skip(width)
    elif form == LLVM_ADDRX_OFFSET:
        cursor.read_uleb()
        cursor.skip(4)
    else:
        raise UnsupportedDwarfEncoding(f"it uses the unknown form {form:#x}")
    return start


def read_block_length(cursor: Cursor, form: i64) -> i64:
    if form == EXPRLOC or form == BLOCK:
        return cursor.read_uleb()
    return cursor.read_unsigned(1 if form == BLOCK1 else 2 if form == BLOCK2 else 4)


def is_block(form: i64) -> bool:
    return form == EXPRLOC or form == BLOCK or form == BLOCK1 or form == BLOCK2 or form == BLOCK4


def is_constant(form: i64) -> bool:
    return form == DATA1 or DATA2 <= form <= DATA8 or form == IMPLICIT_CONST or form == UDATA or form == SDATA


def is_offset_reference(form: i64) -> bool:
    """Return whether `form` refers to an entry by its offset, in this file or the supplementary one."""
    return REF_ADDR <= form <= REF_UDATA or form == GNU_REF_ALT or form == REF_SUP4 or form == REF_SUP8


def is_string_offset(form: i64) -> bool:
    return form == STRP or form == LINE_STRP or form == STRP_SUP or form == GNU_STRP_ALT


def _is_uleb(form: i64) -> bool:
    if form == UDATA or form == REF_UDATA or form == LOCLISTX or form == RNGLISTX:
        return True
    return form == STRX or form == ADDRX or form == GNU_ADDR_INDEX or form == GNU_STR_INDEX


def is_address_index(form: i64) -> bool:
    return form == ADDRX or ADDRX1 <= form <= ADDRX4 or form == GNU_ADDR_INDEX


def is_string_index(form: i64) -> bool:
    return form == STRX or STRX1 <= form <= STRX4 or form == GNU_STR_INDEX
