"""Reading CodeView's records, which begin with a 16-bit length and a 16-bit kind."""

from typing import Final, final

from librt.strings import read_u16_le, read_u32_le
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import read_c_string

HEADER_SIZE: Final = 4
MODULE_SIGNATURE_SIZE: Final = 4

# The kinds of symbol records, by their names in Microsoft's cvinfo.h.
S_END: Final = 0x0006
S_THUNK32: Final = 0x1102
S_LDATA32: Final = 0x110C
S_GDATA32: Final = 0x110D
S_PUB32: Final = 0x110E
S_LPROC32: Final = 0x110F
S_GPROC32: Final = 0x1110
S_TRAMPOLINE: Final = 0x112C
S_SEPCODE: Final = 0x1132
S_LPROC32_ID: Final = 0x1146
S_GPROC32_ID: Final = 0x1147
S_INLINESITE: Final = 0x114D
S_INLINESITE_END: Final = 0x114E
S_INLINESITE2: Final = 0x115D


def read_u16(data: bytes, offset: i64) -> i64:
    return i64(read_u16_le(data, offset))


def read_u32(data: bytes, offset: i64) -> i64:
    return i64(read_u32_le(data, offset))


def is_procedure(kind: i64) -> bool:
    return kind == S_LPROC32 or kind == S_GPROC32 or kind == S_LPROC32_ID or kind == S_GPROC32_ID


@final
class RecordCursor:
    """Steps through the records of `data` from `start` to `end`. Fields are read by offset in the record's body."""

    def __init__(self, data: bytes, start: i64, end: i64) -> None:
        self.data = data
        self.kind: i64 = 0
        self.body: i64 = 0
        self.record_end = start
        self._end = end

    def advance(self) -> bool:
        """Move to the next record, and return whether there is one."""
        start = self.record_end
        if start + HEADER_SIZE > self._end:
            return False
        self.kind = read_u16(self.data, start + 2)
        self.body = start + HEADER_SIZE
        self.record_end = start + 2 + read_u16(self.data, start)
        if not self.body <= self.record_end <= self._end:
            raise ValueError("a record's length is out of range")
        return True

    def read_u16(self, offset: i64) -> i64:
        return read_u16(self.data, self.body + offset)

    def read_u32(self, offset: i64) -> i64:
        return read_u32(self.data, self.body + offset)

    def read_name(self, offset: i64) -> str:
        return read_c_string(self.data[self.body + offset : self.record_end], 0)


@final
class AddressMap:
    """Converts a section number and an offset to an address."""

    def __init__(self, starts: list[int], sizes: list[int]) -> None:
        self._starts = vec[i64](starts)
        self._sizes = vec[i64](sizes)

    def get_address(self, section: i64, offset: i64, size: i64) -> i64:
        """Return NO_VALUE unless `size` bytes there are in the section. Discarded code has section 0."""
        if 0 < section <= len(self._starts) and offset + size <= self._sizes[section - 1]:
            return self._starts[section - 1] + offset
        return NO_VALUE


@final
class Procedure:
    """The fields of the procedure record at `record`."""

    def __init__(self, record: RecordCursor, addresses: AddressMap) -> None:
        self.size = record.read_u32(12)
        self.address = addresses.get_address(record.read_u16(32), record.read_u32(28), self.size)
        self.name = record.read_name(35)
        self.is_global = record.kind == S_GPROC32 or record.kind == S_GPROC32_ID
