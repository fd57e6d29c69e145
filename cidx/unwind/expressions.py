"""Evaluating the DWARF expressions of call-frame rules (DWARF 5, 2.5.1), on 64-bit little-endian machines."""

import operator
from collections.abc import Callable

from cidx.core.addresses import ADDRESS_MASK, to_signed
from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding

# DW_OP_*
_DEREF, _CONST1U, _CONST8S, _CONSTU, _CONSTS = 0x06, 0x08, 0x0F, 0x10, 0x11
_DUP, _DROP, _OVER, _PICK, _SWAP, _ROT = range(0x12, 0x18)
_PLUS_UCONST, _BRA, _SKIP, _LIT0, _REG0, _BREG0, _REGX = 0x23, 0x28, 0x2F, 0x30, 0x50, 0x70, 0x90
_BREGX, _DEREF_SIZE, _NOP = 0x92, 0x94, 0x96
_MAX_STEPS = 1000


def _divide(dividend: int, divisor: int) -> int:
    """Divide, rounding toward zero."""
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


# These take signed operands.
_UNARY_OPERATIONS: dict[int, Callable[[int], int]] = {0x19: abs, 0x1F: operator.neg, 0x20: operator.invert}
_BINARY_OPERATIONS: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1B: _divide,
    0x1C: operator.sub,
    0x1D: lambda value, modulus: (value & ADDRESS_MASK) % (modulus & ADDRESS_MASK),
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda value, count: value << min(count & ADDRESS_MASK, 64),
    0x25: lambda value, count: (value & ADDRESS_MASK) >> min(count & ADDRESS_MASK, 64),
    0x26: lambda value, count: value >> min(count & ADDRESS_MASK, 64),
    0x27: operator.xor,
    0x29: operator.eq,
    0x2A: operator.ge,
    0x2B: operator.gt,
    0x2C: operator.le,
    0x2D: operator.lt,
    0x2E: operator.ne,
}

RegisterReader = Callable[[int], int]  # takes a DWARF register number
MemoryReader = Callable[[int, int], int]  # takes an address and a size in bytes


def _compute_value(
    opcode: int, cursor: Cursor, stack: list[int], read_register: RegisterReader, read_memory: MemoryReader
) -> int:
    """Pop the operands of `opcode` from `stack`, and return the value that it pushes."""
    if _LIT0 <= opcode < _REG0:
        return opcode - _LIT0
    if _REG0 <= opcode < _BREG0:
        return read_register(opcode - _REG0)
    if _BREG0 <= opcode < _REGX or opcode == _BREGX:
        return read_register(cursor.read_uleb() if opcode == _BREGX else opcode - _BREG0) + cursor.read_sleb()
    if _CONST1U <= opcode <= _CONST8S:
        size = 1 << (opcode - _CONST1U) // 2
        return cursor.read_signed(size) if opcode & 1 else cursor.read_unsigned(size)
    if opcode in (_CONSTU, _CONSTS):
        return cursor.read_uleb() if opcode == _CONSTU else cursor.read_sleb()
    if opcode in (_DEREF, _DEREF_SIZE):
        return read_memory(stack.pop(), 8 if opcode == _DEREF else cursor.read_byte())
    if opcode in (_DUP, _OVER, _PICK):
        return stack[-1 - (0 if opcode == _DUP else 1 if opcode == _OVER else cursor.read_byte())]
    if opcode == _SWAP:
        return stack.pop(-2)
    if opcode == _PLUS_UCONST:
        return stack.pop() + cursor.read_uleb()
    if opcode in _UNARY_OPERATIONS:
        return _UNARY_OPERATIONS[opcode](to_signed(stack.pop()))
    if opcode in _BINARY_OPERATIONS:
        right = to_signed(stack.pop())
        return _BINARY_OPERATIONS[opcode](to_signed(stack.pop()), right)
    raise UnsupportedDwarfEncoding(f"the expression operation {opcode:#x} is unsupported")


def evaluate_expression(
    expression: bytes, stack: list[int], read_register: RegisterReader, read_memory: MemoryReader
) -> int:
    """Return the unsigned value of `expression`, given its initial `stack`. Raise DwarfFormatError if it is invalid."""
    cursor = Cursor(expression, 0, False)
    try:
        for _ in range(_MAX_STEPS):
            if cursor.offset == len(expression):
                return stack[-1]
            opcode = cursor.read_byte()
            if opcode in (_SKIP, _BRA):
                distance = cursor.read_signed(2)
                if opcode == _SKIP or stack.pop():
                    cursor = Cursor(expression, cursor.offset + distance, False)
            elif opcode == _DROP:
                stack.pop()
            elif opcode == _ROT:
                stack[-3], stack[-2], stack[-1] = stack[-1], stack[-3], stack[-2]
            elif opcode != _NOP:
                stack.append(_compute_value(opcode, cursor, stack, read_register, read_memory) & ADDRESS_MASK)
    except (IndexError, ZeroDivisionError) as error:
        raise DwarfFormatError("an expression lacks an operand, or divides by zero") from error
    raise DwarfFormatError(f"an expression takes over {_MAX_STEPS} steps")
