"""Abbreviation tables, and skipping or reading one debugging information entry (DWARF 5, 7.5.3)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import make_filled_column
from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.indexer.formats.dwarf.forms import (
    IMPLICIT_CONST,
    INDIRECT,
    SEC_OFFSET,
    VARIABLE,
    Encoding,
    is_constant,
    read_form,
)

# The attributes that cidx reads, each with its slot in an Entry.
NAME: Final = 1
LINKAGE_NAME: Final = 2
ORIGIN: Final = 3  # DW_AT_abstract_origin or DW_AT_specification
LOW_PC: Final = 4
HIGH_PC: Final = 5
RANGES: Final = 6
CALL_FILE: Final = 7
CALL_LINE: Final = 8
CALL_COLUMN: Final = 9
DECL_FILE: Final = 10
DECL_LINE: Final = 11
STMT_LIST: Final = 12
COMP_DIR: Final = 13
STR_OFFSETS_BASE: Final = 14
ADDR_BASE: Final = 15
RNGLISTS_BASE: Final = 16
GNU_RANGES_BASE: Final = 17
DWO_NAME: Final = 18
GNU_DWO_ID: Final = 19
_SLOT_COUNT: Final = 20
_SLOTS: Final[dict[int, int]] = {
    0x03: NAME,
    0x10: STMT_LIST,
    0x11: LOW_PC,
    0x12: HIGH_PC,
    0x1B: COMP_DIR,
    0x31: ORIGIN,
    0x3A: DECL_FILE,
    0x3B: DECL_LINE,
    0x47: ORIGIN,
    0x55: RANGES,
    0x57: CALL_COLUMN,
    0x58: CALL_FILE,
    0x59: CALL_LINE,
    0x6E: LINKAGE_NAME,
    0x72: STR_OFFSETS_BASE,
    0x73: ADDR_BASE,
    0x74: RNGLISTS_BASE,
    0x76: DWO_NAME,
    0x2007: LINKAGE_NAME,  # DW_AT_MIPS_linkage_name, before DWARF 4
    0x2130: DWO_NAME,
    0x2131: GNU_DWO_ID,
    0x2132: GNU_RANGES_BASE,
    0x2133: ADDR_BASE,
}
_SLOT_BY_ATTRIBUTE: Final = bytes([_SLOTS.get(attribute, 0) for attribute in range(max(_SLOTS) + 1)])
_MAX_ATTRIBUTES: Final = 256


@final
class Entry:
    """A reusable buffer for one entry's attributes, as forms and raw values."""

    def __init__(self) -> None:
        self.slot_mask: i64 = 0
        self.forms = make_filled_column(_SLOT_COUNT, 0)
        self.values = make_filled_column(_SLOT_COUNT, 0)

    def has(self, slot: i64) -> bool:
        return self.slot_mask >> slot & 1 != 0

    def get_number(self, slot: i64, default: i64) -> i64:
        """Return the constant or section offset in `slot`, or `default` if the attribute is absent."""
        if not self.has(slot):
            return default
        if not (is_constant(self.forms[slot]) or self.forms[slot] == SEC_OFFSET):
            raise UnsupportedDwarfEncoding(self.describe_form(slot))
        return self.values[slot]

    def describe_form(self, slot: i64) -> str:
        """Return the error message for the attribute in `slot`, whose form is of an unsupported class."""
        attribute: int = _SLOT_BY_ATTRIBUTE.index(slot)
        return f"attribute {attribute:#x} has the unsupported form {self.forms[slot]:#x}"


@final
class Abbreviation:
    def __init__(self, tag: i64, has_children: bool, first_row: i64) -> None:
        self.tag = tag
        self.has_children = has_children
        self.first_row = first_row  # the range of its attributes in the table's columns
        self.end_row = first_row
        self.slot_mask: i64 = 0
        self.fixed_size: i64 = 0  # the size of each entry in bytes, or VARIABLE

    def has(self, slot: i64) -> bool:
        return self.slot_mask >> slot & 1 != 0


@final
class AbbreviationTable:
    def __init__(self, cursor: Cursor, encoding: Encoding) -> None:
        self.encoding = encoding
        self.sequential: list[Abbreviation] = []  # producers nearly always use consecutive codes from 1
        self.by_code: dict[int, Abbreviation] = {}
        self.slots = vec[i64]()
        self.forms = vec[i64]()
        self.widths = vec[i64]()
        self.constants = vec[i64]()
        while cursor.offset < len(cursor.data):
            code = cursor.read_uleb()
            if code == 0:
                break
            abbreviation = self._read_abbreviation(cursor)
            if code == len(self.sequential) + 1:
                self.sequential.append(abbreviation)
            else:
                self.by_code[code] = abbreviation

    def _read_abbreviation(self, cursor: Cursor) -> Abbreviation:
        abbreviation = Abbreviation(cursor.read_uleb(), cursor.read_byte() != 0, len(self.forms))
        while abbreviation.end_row - abbreviation.first_row < _MAX_ATTRIBUTES:
            attribute = cursor.read_uleb()
            form = cursor.read_uleb()
            if attribute == 0 and form == 0:
                return abbreviation
            slot = i64(_SLOT_BY_ATTRIBUTE[attribute]) if 0 <= attribute < len(_SLOT_BY_ATTRIBUTE) else i64(0)
            width = self.encoding.get_width(form)
            self.slots = append(self.slots, slot)
            self.forms = append(self.forms, form)
            self.widths = append(self.widths, width)
            self.constants = append(self.constants, cursor.read_sleb() if form == IMPLICIT_CONST else i64(0))
            abbreviation.end_row += 1
            abbreviation.slot_mask |= i64(1) << slot
            if width == VARIABLE or abbreviation.fixed_size == VARIABLE:
                abbreviation.fixed_size = VARIABLE
            else:
                abbreviation.fixed_size += width
        raise DwarfFormatError(f"an abbreviation has over {_MAX_ATTRIBUTES} attributes")

    def find(self, code: i64) -> Abbreviation:
        if 0 < code <= len(self.sequential):
            return self.sequential[code - 1]
        abbreviation = self.by_code.get(code)
        if abbreviation is None:
            raise DwarfFormatError(f"it uses the undefined abbreviation {code}")
        return abbreviation

    def skip(self, cursor: Cursor, abbreviation: Abbreviation) -> None:
        if abbreviation.fixed_size != VARIABLE:
            cursor.offset += abbreviation.fixed_size
            return
        for row in range(abbreviation.first_row, abbreviation.end_row):
            width = self.widths[row]
            if width != VARIABLE:
                cursor.offset += width
            elif self.forms[row] == INDIRECT:
                form = cursor.read_uleb()
                read_form(cursor, form, self.encoding.get_width(form))
            else:
                read_form(cursor, self.forms[row], width)

    def read(self, cursor: Cursor, abbreviation: Abbreviation, entry: Entry) -> None:
        entry.slot_mask = abbreviation.slot_mask
        for row in range(abbreviation.first_row, abbreviation.end_row):
            slot = self.slots[row]
            form = self.forms[row]
            width = self.widths[row]
            if form == INDIRECT:
                form = cursor.read_uleb()
                width = self.encoding.get_width(form)
            entry.forms[slot] = form
            entry.values[slot] = (
                self.constants[row] if form == IMPLICIT_CONST else read_form(cursor, form, width)
            )
