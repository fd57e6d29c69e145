"""A decoder-independent x86-64 instruction, with the fields that the jump table analysis needs."""

from typing import NamedTuple

from cidx.indexer.analysis.cfg.jump_tables.effect import FRAME_POINTER, STACK_POINTER

# In encoding order, from rax to r15.
REGISTER_LOCATIONS = (0, 1, 2, 3, STACK_POINTER, FRAME_POINTER, *range(6, 16))


class X86Instruction(NamedTuple):
    mnemonic: str  # lower case; "cmov" for every conditional move
    first: int  # the location of the first operand, or NO_LOCATION
    second: int
    first_width: int  # in bytes
    second_width: int
    immediate: int | None  # the second of two operands
    writes_first: bool
