"""Evaluating a DWARF expression whose value is a constant address (DWARF 5, 2.5.1)."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding

OP_ADDR: Final = 0x03
OP_CONST1U: Final = 0x08
OP_CONST8S: Final = 0x0F
OP_CONSTU: Final = 0x10
OP_CONSTS: Final = 0x11
OP_MINUS: Final = 0x1C
OP_PLUS: Final = 0x22
OP_PLUS_UCONST: Final = 0x23
OP_LIT0: Final = 0x30
OP_LIT31: Final = 0x4F
OP_ADDRX: Final = 0xA1
OP_GNU_ADDR_INDEX: Final = 0xFB


def is_tombstone(address: i64, address_size: i64) -> bool:
    """Return whether `address` is -1 or -2, which linkers write for discarded code."""
    all_ones: i64 = -1 if address_size == 8 else (i64(1) << 8 * address_size) - 1
    return address == all_ones or address == all_ones - 1


def evaluate_address(cursor: Cursor, length: i64, address_size: i64, read_index: Callable[[int], int]) -> i64:
    """Evaluate the `length` bytes at `cursor`. `read_index` returns an entry of .debug_addr."""
    end = cursor.offset + length
    stack: list[i64] = []
    while cursor.offset < end:
        opcode = cursor.read_byte()
        if opcode == OP_ADDR or opcode == OP_ADDRX or opcode == OP_GNU_ADDR_INDEX:
            address = (
                cursor.read_unsigned(address_size)
                if opcode == OP_ADDR
                else i64(read_index(cursor.read_uleb()))
            )
            if is_tombstone(address, address_size):  # adding an offset would wrap into live code
                return address
            stack.append(address)
        elif opcode == OP_PLUS or opcode == OP_MINUS or opcode == OP_PLUS_UCONST:
            operand = cursor.read_uleb() if opcode == OP_PLUS_UCONST else _pop_operand(stack)
            stack.append(_pop_operand(stack) + (-operand if opcode == OP_MINUS else operand))
        else:
            stack.append(_read_constant(cursor, opcode))
    if cursor.offset != end:
        raise DwarfFormatError(f"an address expression overruns its length of {length} bytes")
    return _pop_operand(stack)


def _pop_operand(stack: list[i64]) -> i64:
    if not stack:
        raise DwarfFormatError("an address expression underflows its stack")
    return stack.pop()


def _read_constant(cursor: Cursor, opcode: i64) -> i64:
    if OP_CONST1U <= opcode <= OP_CONST8S:  # 1, 2, 4 and 8 bytes, each unsigned and then signed
        size = i64(1) << ((opcode - OP_CONST1U) >> 1)
        return cursor.read_signed(size) if opcode & 1 else cursor.read_unsigned(size)
    if opcode == OP_CONSTU:
        return cursor.read_uleb()
    if opcode == OP_CONSTS:
        return cursor.read_sleb()
    if OP_LIT0 <= opcode <= OP_LIT31:
        return opcode - OP_LIT0
    raise UnsupportedDwarfEncoding(f"an address expression has the unsupported operation {opcode:#x}")
