"""Classification from instruction bits alone: the interface that each instruction set implements.

    classifier = create_classifier(Machine("t32"))  # from cidx.isa.registry; it loads no decoder
    traits = classifier.classify(code, offset, address)
    size, target = get_instruction_size(traits), classifier.target

The bits of `traits` are those of cidx.isa.model.
"""

from typing import Final

from librt.strings import read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BRANCH, CALL, INDIRECT, RETURN
from cidx.isa.model import (
    CONDITIONAL,
    DIRECT_JUMP,
    EXCEPTION_RETURN,
    EXPLICIT_RETURN,
    IMPLIED_RETURN,
    INDIRECT_JUMP,
    LINKS,
    OWN_CONDITION,
    SHOWS_TARGET,
    SIZE_MASK,
    SIZE_SHIFT,
)

TRUNCATED: Final = 0  # the traits if the code ends inside the instruction: size 0

# Traits that a sweep consumes. They are never stored in a form.
HAS_DATA_ADDRESS: Final = 0x1000000  # the last operand is the address of data, which `target` holds
MAY_BE_MISDECODED: Final = 0x2000000  # capstone may decode it as another instruction
UNPRINTABLE: Final = 0x4000000  # the text has relative addresses that cidx does not resolve

# Common combinations.
JUMPS: Final = BRANCH | DIRECT_JUMP | SHOWS_TARGET
CALLS: Final = CALL | DIRECT_JUMP | LINKS | SHOWS_TARGET
READS_PC: Final = DIRECT_JUMP | LINKS | SHOWS_TARGET  # a call to the next instruction, to get its address
JUMPS_INDIRECTLY: Final = INDIRECT | INDIRECT_JUMP
CALLS_INDIRECTLY: Final = CALL | INDIRECT_JUMP | LINKS
RETURNS_EXPLICITLY: Final = RETURN | INDIRECT_JUMP | EXPLICIT_RETURN
RETURNS_BY_IMPLICATION: Final = RETURN | INDIRECT_JUMP | IMPLIED_RETURN
RETURNS_FROM_EXCEPTION: Final = RETURN | INDIRECT_JUMP | EXCEPTION_RETURN
CONDITIONAL_BY_ENCODING: Final = CONDITIONAL | OWN_CONDITION


def get_instruction_size(traits: i64) -> i64:
    return (traits >> SIZE_SHIFT) & SIZE_MASK


def sign_extend(value: i64, width: i64) -> i64:
    """Return the low `width` bits of `value` as a two's complement number."""
    sign: i64 = i64(1) << (width - 1)
    return ((value & (sign + sign - 1)) ^ sign) - sign


class Classifier:
    """Finds the size and class of one instruction at a time. The base class reads 4-byte words."""

    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        self.big_endian = big_endian
        self.is_64_bit = address_bits == 64
        self.alignment: i64 = 4
        self.variable_length = False
        # Attributes of the last classified instruction:
        self.target: i64 = NO_VALUE
        self.prefix_size: i64 = 0  # leading bytes that a label or a line boundary may split off
        self.offset_size: i64 = 0  # trailing bytes that encode only the target
        self.context: i64 = 0  # decoder state from earlier instructions that affects the text

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        """Return the traits of the instruction at `offset` in isolation, or TRUNCATED. Set `target`."""
        self.target = NO_VALUE
        if offset + 4 > len(code):
            return TRUNCATED
        return self.classify_word(self.read_word(code, offset), address) | 4 << SIZE_SHIFT

    def classify_word(self, word: i64, address: i64) -> i64:
        raise NotImplementedError

    def classify_next(self, code: bytes, offset: i64, address: i64) -> i64:
        """Classify the next instruction of a sequential walk, adding traits that earlier ones imply."""
        return self.classify(code, offset, address)

    def get_setup_code(self) -> bytes:
        """Return code that puts a decoder in the `context` of the last instruction."""
        return b""

    def get_reset_code(self) -> bytes:
        """Return code that clears any decoder state that the last instruction leaves."""
        return b""

    def set_target(self, target: i64) -> None:
        self.target = target if self.is_64_bit else target & 0xFFFF_FFFF

    def read_halfword(self, code: bytes, offset: i64) -> i64:
        return i64(read_u16_be(code, offset)) if self.big_endian else i64(read_u16_le(code, offset))

    def read_word(self, code: bytes, offset: i64) -> i64:
        return i64(read_u32_be(code, offset)) if self.big_endian else i64(read_u32_le(code, offset))
