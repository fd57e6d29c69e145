"""The pointers that dyld changes, as the opcodes of LC_DYLD_INFO list them (<mach-o/loader.h>)."""

from collections.abc import Iterator
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK, to_signed
from cidx.core.cursor import Cursor, read_c_string
from cidx.core.errors import BadInput
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.formats.macho import file
from cidx.indexer.formats.macho.file import POINTER_SIZE, MachOFile, MachOSegment
from cidx.indexer.formats.macho.symbols import strip_symbol_prefix

REBASE, BIND = "REBASE", "BIND"
_BIND_TABLES = {BIND: file.BINDS, "LAZY_BIND": file.LAZY_BINDS, "WEAK_BIND": file.WEAK_BINDS}

# An opcode is the high half of its byte, and an immediate operand the low half.
_DONE = 0x0
_REBASE_SET_TYPE = 0x1
_REBASE_SET_SEGMENT = 0x2
_REBASE_ADD_OFFSET = 0x3
_REBASE_ADD_POINTERS = 0x4
_REBASE_IMMEDIATE_TIMES = 0x5
_REBASE_TIMES = 0x6
_REBASE_AND_SKIP = 0x7
_REBASE_TIMES_SKIPPING = 0x8
_BIND_SET_LIBRARY_IMMEDIATE = 0x1
_BIND_SET_LIBRARY = 0x2
_BIND_SET_SPECIAL_LIBRARY = 0x3
_BIND_SET_SYMBOL = 0x4
_BIND_SET_TYPE = 0x5
_BIND_SET_ADDEND = 0x6
_BIND_SET_SEGMENT = 0x7
_BIND_ADD_OFFSET = 0x8
_BIND_ONCE = 0x9
_BIND_AND_SKIP = 0xA
_BIND_AND_SKIP_POINTERS = 0xB
_BIND_TIMES_SKIPPING = 0xC


class Fixup(NamedTuple):
    """A row of `relocations`."""

    address: int
    type: str
    symbol: str  # "" if it has none
    addend: int | None  # None if it is stored at `address`


class _Position:
    """The location in a segment that the opcodes of one table advance."""

    def __init__(self, macho: MachOFile) -> None:
        self._segments = macho.segments
        self._segment: MachOSegment | None = None
        self._offset = 0
        self._remaining_count = macho.blob.size // POINTER_SIZE  # a repeat count can have any value

    def move_to(self, segment_index: int, offset: int) -> None:
        self._segment, self._offset = self._segments[segment_index], offset

    def advance(self, distance: int) -> None:
        self._offset = self._offset + distance & ADDRESS_MASK

    def take_addresses(self, count: int, skipped_size: int) -> Iterator[int]:
        """Yield the addresses of `count` pointers, each followed by `skipped_size` bytes, and advance past them."""
        self._remaining_count -= count & ADDRESS_MASK
        if self._remaining_count < 0:
            raise BadInput("there are more of them than the file has pointers")
        for _ in range(count):
            if self._segment is None or not 0 <= self._offset < self._segment.size:
                raise BadInput("one lies outside its segment")
            yield to_signed(self._segment.address + self._offset & ADDRESS_MASK)
            self.advance(POINTER_SIZE + skipped_size)


def _iter_rebases(macho: MachOFile) -> Iterator[Fixup]:
    table = macho.read_dyld_info(file.REBASES)
    cursor, position = Cursor(table, 0, False), _Position(macho)
    while cursor.offset < len(table):
        opcode, immediate = divmod(cursor.read_byte(), 16)
        count = skipped_size = 0
        if opcode == _DONE:
            break
        if opcode == _REBASE_SET_SEGMENT:
            position.move_to(immediate, cursor.read_uleb())
        elif opcode == _REBASE_ADD_OFFSET:
            position.advance(cursor.read_uleb())
        elif opcode == _REBASE_ADD_POINTERS:
            position.advance(immediate * POINTER_SIZE)
        elif opcode == _REBASE_IMMEDIATE_TIMES:
            count = immediate
        elif opcode == _REBASE_TIMES:
            count = cursor.read_uleb()
        elif opcode == _REBASE_AND_SKIP:
            count, skipped_size = 1, cursor.read_uleb()
        elif opcode == _REBASE_TIMES_SKIPPING:
            count, skipped_size = cursor.read_uleb(), cursor.read_uleb()
        elif opcode != _REBASE_SET_TYPE:
            raise UnsupportedEncoding(f"the rebase opcode {opcode << 4:#x} is unknown")
        for address in position.take_addresses(count, skipped_size) if count else ():
            yield Fixup(address, REBASE, "", None)


def _iter_binds(macho: MachOFile, fixup_type: str) -> Iterator[Fixup]:
    table = macho.read_dyld_info(_BIND_TABLES[fixup_type])
    cursor, position = Cursor(table, 0, False), _Position(macho)
    name, addend = "", 0
    while cursor.offset < len(table):
        opcode, immediate = divmod(cursor.read_byte(), 16)
        count = skipped_size = 0
        if opcode == _DONE:
            if _BIND_TABLES[fixup_type] != file.LAZY_BINDS:  # where it ends only one entry
                break
        elif opcode == _BIND_SET_LIBRARY:
            cursor.read_uleb()
        elif opcode == _BIND_SET_SYMBOL:
            name = strip_symbol_prefix(read_c_string(table, cursor.offset))
            cursor.skip_c_string()
        elif opcode == _BIND_SET_ADDEND:
            addend = cursor.read_sleb()
        elif opcode == _BIND_SET_SEGMENT:
            position.move_to(immediate, cursor.read_uleb())
        elif opcode == _BIND_ADD_OFFSET:
            position.advance(cursor.read_uleb())
        elif opcode == _BIND_ONCE:
            count = 1
        elif opcode == _BIND_AND_SKIP:
            count, skipped_size = 1, cursor.read_uleb()
        elif opcode == _BIND_AND_SKIP_POINTERS:
            count, skipped_size = 1, immediate * POINTER_SIZE
        elif opcode == _BIND_TIMES_SKIPPING:
            count, skipped_size = cursor.read_uleb(), cursor.read_uleb()
        elif opcode not in (_BIND_SET_LIBRARY_IMMEDIATE, _BIND_SET_SPECIAL_LIBRARY, _BIND_SET_TYPE):
            raise UnsupportedEncoding(f"the bind opcode {opcode << 4:#x} is unknown")
        for address in position.take_addresses(count, skipped_size) if count else ():
            yield Fixup(address, fixup_type, name, addend)


def iter_opcode_fixups(macho: MachOFile) -> Iterator[Fixup]:
    yield from _iter_rebases(macho)
    for fixup_type in _BIND_TABLES:
        yield from _iter_binds(macho, fixup_type)
