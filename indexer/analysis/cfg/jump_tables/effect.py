"""The effect of one instruction, as far as the jump table analysis needs it.

A location is a general register, identified by its number, or a memory operand, by a key that no register
has.
"""

from typing import Final, final

from mypy_extensions import i64

NO_LOCATION: Final = -1
STACK_POINTER: Final = 31  # on every machine
FRAME_POINTER: Final = 29

# How an instruction computes its destination.
OPAQUE: Final = 0
COPY: Final = 1  # from `source`, extended from `width` bytes
SUM: Final = 2  # base + (index << shift) + offset, the index extended from `width` bytes
LIMITED: Final = 3  # a value from 0 to `limit`
SELECT: Final = 4  # one of two operands, by the flags

# The unsigned bound that a taken branch implies for the last compared value; negated if the fall-through does.
AT_MOST: Final = 1
BELOW: Final = 2

_MEMORY: Final = 0x8000


@final
class Effect:
    def __init__(self) -> None:
        self.kind: i64 = OPAQUE
        self.destination: i64 = NO_LOCATION
        self.source: i64 = NO_LOCATION  # of a COPY, or of an indirect jump
        self.base: i64 = NO_LOCATION  # with the next three, a SUM or the address of a memory operand
        self.index: i64 = NO_LOCATION
        self.shift: i64 = 0
        self.offset: i64 = 0
        self.width: i64 = 8
        self.signed = False
        self.limit: i64 = 0
        self.compared: i64 = NO_LOCATION  # the location that the flags compare with `limit`
        self.condition: i64 = 0
        self.written: i64 = 0  # a bit for each register
        self.sets_flags = False
        self.releases_stack = False
        self.is_pc_relative = False  # the effect depends on the instruction's address

    def get_memory_location(self) -> i64:
        """Return the location of the memory operand at base + (index << shift) + offset."""
        key = (self.offset & 0xFF_FFFF_FFFF) << 16 | _MEMORY
        return key | self.shift << 12 | (self.index + 1) << 6 | (self.base + 1)

    def is_modified(self, location: i64) -> bool:
        """Return whether the instruction modifies `location`. Different memory operands are assumed not to alias."""
        if not is_memory(location):
            return (self.written >> location) & 1 != 0
        address_registers = (i64(1) << (location & 63) | i64(1) << ((location >> 6) & 63)) >> 1
        return location == self.destination or self.written & address_registers != 0


def is_memory(location: i64) -> bool:
    return location >= _MEMORY


def is_stack_slot(location: i64) -> bool:
    registers = location & 0xFFF
    return is_memory(location) and (registers == STACK_POINTER + 1 or registers == FRAME_POINTER + 1)
