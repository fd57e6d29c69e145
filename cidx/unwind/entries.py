"""The entries of .eh_frame (LSB 5.0, 10.6) and .debug_frame (DWARF 5, 6.4.1). Addresses are signed."""

from typing import Final, NamedTuple, final

from mypy_extensions import i64

from cidx.core.cursor import CURSOR_ERRORS, Cursor, describe_cursor_error, read_c_string
from cidx.core.read_errors import DwarfFormatError

POINTER_BASE_MASK: Final = 0x70
_FORMAT_MASK: Final = 0x07
_SIGNED: Final = 0x08
_PC_RELATIVE: Final = 0x10
_LEB128: Final = 1
_LAST_FORMAT: Final = 4  # of 8 bytes
_INDIRECT: Final = 0x80
_MAX_CIE_SIZE: Final = 1024  # a CIE is stored and interpreted again for many FDEs


@final
class Cie:
    """A common information entry: what several functions share."""

    def __init__(self) -> None:
        self.code_alignment: i64 = 1
        self.data_alignment: i64 = 1
        self.return_register: i64 = 0
        self.pointer_encoding: i64 = 0
        self.has_augmentation_data = False
        self.is_signal_frame = False
        self.instructions = b""


@final
class Fde:
    """A frame description entry: the call-frame instructions for the code from `start` to `end`."""

    def __init__(self, start: i64, end: i64, cie: Cie, instructions: bytes) -> None:
        self.start, self.end, self.cie, self.instructions = start, end, cie, instructions


class FrameSection(NamedTuple):
    fdes: list[Fde]
    damage: tuple[int, str] | None  # the offset of the entry at which reading stopped, and the cause
    has_unsupported_cie: bool  # its FDEs are not in `fdes`


def read_pointer(cursor: Cursor, encoding: i64, address: i64, address_size: i64) -> i64:
    """Read a pointer in the DW_EH_PE `encoding`. `address` is the address of `cursor.data`."""
    base = address + cursor.offset if encoding & POINTER_BASE_MASK == _PC_RELATIVE else 0
    form = encoding & _FORMAT_MASK
    if form == _LEB128:
        return base + (cursor.read_sleb() if encoding & _SIGNED else cursor.read_uleb())
    width = address_size if form == 0 else i64(1) << form - 1
    value = base + (cursor.read_signed(width) if encoding & _SIGNED else cursor.read_unsigned(width))
    return value if address_size == 8 else value & 0xFFFF_FFFF


def read_block(cursor: Cursor) -> bytes:
    """Read a ULEB128 length and that many bytes."""
    size = cursor.read_uleb()
    cursor.skip(size)
    return cursor.data[cursor.offset - size : cursor.offset]


def _read_pointer_encoding(cursor: Cursor, augmentation: str, address_size: i64) -> i64:
    """Return the FDEs' pointer encoding from the augmentation data at `cursor`, or -1 if it is unknown."""
    for letter in augmentation[1:]:
        if letter == "R":
            encoding = cursor.read_byte()
            has_known_base = encoding & (POINTER_BASE_MASK | _INDIRECT) in (0, _PC_RELATIVE)
            return encoding if has_known_base and encoding & _FORMAT_MASK <= _LAST_FORMAT else -1
        if letter == "P":
            read_pointer(cursor, cursor.read_byte(), 0, address_size)
        elif letter == "L":
            cursor.read_byte()
        elif letter not in "BGS" and "R" in augmentation:  # the size of its data is unknown
            return -1
    return 0


def _read_cie(cursor: Cursor, end_offset: i64, address_size: i64) -> Cie | None:
    """Read the CIE whose version is at `cursor`. Return None if its encoding is unsupported."""
    cie = Cie()
    version = cursor.read_byte()
    augmentation = read_c_string(cursor.data, cursor.offset)
    cursor.skip_c_string()
    cie.has_augmentation_data = augmentation.startswith("z")
    cie.is_signal_frame = "S" in augmentation
    if augmentation == "eh":
        cursor.skip(address_size)
    elif not (cie.has_augmentation_data or augmentation in ("", "S") or augmentation.startswith("armcc")):
        return None
    if version >= 4 and (
        cursor.read_byte() != address_size or cursor.read_byte() != 0
    ):  # segment selector size
        return None
    cie.code_alignment = cursor.read_uleb()
    cie.data_alignment = cursor.read_sleb()
    cie.return_register = cursor.read_byte() if version == 1 else cursor.read_uleb()
    data_size: i64 = cursor.read_uleb() if cie.has_augmentation_data else 0
    data_offset = cursor.offset
    if cie.has_augmentation_data:
        cie.pointer_encoding = _read_pointer_encoding(cursor, augmentation, address_size)
    cursor.offset = data_offset
    cursor.skip(data_size)
    if cie.pointer_encoding < 0 or end_offset - cursor.offset > _MAX_CIE_SIZE:
        return None
    cie.instructions = cursor.data[cursor.offset : end_offset]
    return cie


def _read_fde(cursor: Cursor, end_offset: i64, cie: Cie, address: i64, address_size: i64) -> Fde:
    start = read_pointer(cursor, cie.pointer_encoding, address, address_size)
    end = start + read_pointer(cursor, cie.pointer_encoding & ~POINTER_BASE_MASK, 0, address_size)
    if cie.has_augmentation_data:
        cursor.skip(cursor.read_uleb())
    return Fde(start, end, cie, cursor.data[cursor.offset : end_offset])


def _read_section(cursor: Cursor, is_eh_frame: bool, address: i64, address_size: i64) -> FrameSection:
    entry_offset: i64 = 0
    fdes: list[Fde] = []
    cies: dict[int, Cie | None] = {}
    damage: tuple[int, str] | None = None
    try:
        while cursor.offset < len(cursor.data):
            entry_offset = cursor.offset
            length = cursor.read_initial_length()
            if length == 0:
                if is_eh_frame:
                    break
                continue
            body_offset = cursor.offset
            cursor.skip(length)
            end_offset, cursor.offset = cursor.offset, body_offset
            identifier = cursor.read_unsigned(4) if is_eh_frame else cursor.read_signed(cursor.offset_size)
            cie_offset = body_offset - identifier if is_eh_frame else identifier
            if identifier == (0 if is_eh_frame else -1):
                cies[entry_offset] = _read_cie(cursor, end_offset, address_size)
            elif cie_offset not in cies:
                raise DwarfFormatError("an FDE has no CIE")
            elif (cie := cies[cie_offset]) is not None:
                fde = _read_fde(cursor, end_offset, cie, address, address_size)
                if fde.start < fde.end:
                    fdes.append(fde)
            if cursor.offset > end_offset:
                raise DwarfFormatError("an entry is longer than its length field")
            cursor.offset = end_offset
    except CURSOR_ERRORS as error:
        damage = entry_offset, describe_cursor_error(error)
    return FrameSection(fdes, damage, None in cies.values())


def read_eh_frame(data: bytes, address: i64, address_size: i64, big_endian: bool) -> FrameSection:
    """Read the .eh_frame `data`, which is loaded at `address`."""
    return _read_section(Cursor(data, 0, big_endian), True, address, address_size)


def read_debug_frame(data: bytes, address_size: i64, big_endian: bool) -> FrameSection:
    return _read_section(Cursor(data, 0, big_endian), False, 0, address_size)


def find_eh_frame(header: bytes, address: i64, address_size: i64, big_endian: bool) -> i64:
    """Return the address of .eh_frame, given the first bytes of the .eh_frame_hdr at `address`."""
    return read_pointer(Cursor(header, 4, big_endian), header[1], address, address_size)
