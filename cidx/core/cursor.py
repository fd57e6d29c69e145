"""Reading DWARF's primitive encodings (DWARF 5, 7.4 to 7.6)."""

from typing import Final, final

from librt.strings import read_i64_be, read_i64_le, read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64

from cidx.core.read_errors import DwarfFormatError

DWARF64_ESCAPE: Final = 0xFFFF_FFFF
# The runtime bounds-checks reads, so a read past the end of a section raises IndexError.
CURSOR_ERRORS: Final = (ValueError, IndexError, OverflowError)


def describe_cursor_error(error: Exception) -> str:
    return str(error) if isinstance(error, DwarfFormatError) else "it runs past the end of its data"


def read_c_string(data: bytes, offset: i64) -> str:
    """Decode the NUL-terminated string at `offset` in `data`."""
    return data[offset : find_string_end(data, offset)].decode("utf-8", "backslashreplace")


def find_string_end(data: bytes, offset: i64) -> i64:
    if offset < 0:
        raise DwarfFormatError("a string offset is out of range")
    while data[offset] != 0:
        offset += 1
    return offset


@final
class Cursor:
    def __init__(self, data: bytes, offset: i64, big_endian: bool) -> None:
        self.data = data
        self.offset: i64 = 0
        self.big_endian = big_endian
        self.offset_size: i64 = 4
        self.skip(offset)

    def skip(self, count: i64) -> None:
        # A negative offset would read from the end, and a negative `count` could cause an infinite loop.
        if count < 0 or count > len(self.data) - self.offset:
            raise DwarfFormatError("an offset or a length is out of range")
        self.offset += count

    def read_byte(self) -> i64:
        value: i64 = self.data[self.offset]
        self.offset += 1
        return value

    def read_unsigned(self, size: i64) -> i64:
        """Read an unsigned integer of `size` bytes. An 8-byte value is returned in two's complement."""
        offset = self.offset
        self.offset = offset + size
        data = self.data
        if size == 4:
            return i64(read_u32_be(data, offset) if self.big_endian else read_u32_le(data, offset))
        if size == 1:
            return data[offset]
        if size == 2:
            return i64(read_u16_be(data, offset) if self.big_endian else read_u16_le(data, offset))
        if size == 8:
            return read_i64_be(data, offset) if self.big_endian else read_i64_le(data, offset)
        if size < 0 or size > 8:
            raise DwarfFormatError(f"an integer has the invalid size of {size} bytes")
        value: i64 = 0
        for index in range(size):
            value = value << 8 | data[offset + (index if self.big_endian else size - 1 - index)]
        return value

    def read_signed(self, size: i64) -> i64:
        unused_bits = 64 - 8 * size
        return self.read_unsigned(size) << unused_bits >> unused_bits

    def read_uleb(self) -> i64:
        byte = self.read_byte()
        value = byte & 0x7F
        shift: i64 = 7
        while byte & 0x80:
            byte = self.read_byte()
            if shift < 64:
                value |= (byte & 0x7F) << shift
            shift += 7
        return value

    def read_sleb(self) -> i64:
        start = self.offset
        value = self.read_uleb()
        unused_bits = 64 - 7 * (self.offset - start)
        return value << unused_bits >> unused_bits if unused_bits > 0 else value

    def skip_c_string(self) -> None:
        self.offset = find_string_end(self.data, self.offset) + 1

    def read_initial_length(self) -> i64:
        """Read a unit's length, and set `offset_size` to 4 or 8 according to its encoding."""
        length = self.read_unsigned(4)
        self.offset_size = 8 if length == DWARF64_ESCAPE else 4
        return self.read_unsigned(8) if length == DWARF64_ESCAPE else length
