"""PowerPC classes (Power ISA 3.1, book I, 2.4: "Branch Instructions")."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, PLAIN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS,
    JUMPS_INDIRECTLY,
    MAY_BE_MISDECODED,
    READS_PC,
    RETURNS_EXPLICITLY,
    RETURNS_FROM_EXCEPTION,
    TRUNCATED,
    Classifier,
    sign_extend,
)
from cidx.isa.model import PADDING, SIZE_SHIFT

LINK_BIT: Final = 1
ABSOLUTE_BIT: Final = 2
ALWAYS: Final = 0x14 << 21  # in the BO field: test neither the counter nor a condition
PREFIX_OPCODE: Final = 1
NOP: Final = 0x60000000
GROUP_ENDING_NOP: Final = 0x60420000


@final
class PowerPC(Classifier):
    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        super().__init__(big_endian, address_bits)
        self.variable_length = self.is_64_bit

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        self.target = NO_VALUE
        if offset + 4 > len(code):
            return TRUNCATED
        word = self.read_word(code, offset)
        # A prefixed instruction may not cross a 64-byte boundary.
        if self.is_64_bit and word >> 26 == PREFIX_OPCODE and address & 63 != 60 and offset + 8 <= len(code):
            return 8 << SIZE_SHIFT
        return self.classify_word(word, address) | 4 << SIZE_SHIFT

    def classify_word(self, word: i64, address: i64) -> i64:
        opcode, extended_opcode = word >> 26, (word >> 1) & 0x3FF
        condition: i64 = 0 if word & ALWAYS == ALWAYS else CONDITIONAL_BY_ENCODING
        if opcode == 18:
            return self._classify_direct_branch(word, address, sign_extend(word & -4, 26))
        if opcode == 16:
            return self._classify_direct_branch(word, address, sign_extend(word & -4, 16)) | (
                condition or MAY_BE_MISDECODED
            )
        if opcode == 19:
            if extended_opcode == 16 or extended_opcode == 528 or extended_opcode == 560:  # to LR, CTR, TAR
                if word & LINK_BIT:
                    return CALLS_INDIRECTLY | condition
                return (RETURNS_EXPLICITLY if extended_opcode == 16 else JUMPS_INDIRECTLY) | condition
            if (
                extended_opcode == 18
                or extended_opcode == 50
                or extended_opcode == 51
                or extended_opcode == 82
                or extended_opcode == 274
            ):
                return RETURNS_FROM_EXCEPTION  # rfid, rfi, rfci, rfscv, hrfid
            return BARRIER if extended_opcode == 150 else PLAIN  # isync
        if opcode == 31:
            if extended_opcode == 598 or extended_opcode == 854:  # sync, eieio
                return BARRIER
            if (extended_opcode == 4 or extended_opcode == 68) and (
                word >> 21
            ) & 31 == 31:  # tw, td on any outcome
                return TRAP
            return WAIT if extended_opcode == 30 else PLAIN
        if opcode == 17 and word & 3:
            return SYSCALL
        if word == 0:
            return TRAP | PADDING
        return PADDING if word == NOP or word == GROUP_ENDING_NOP else PLAIN

    def _classify_direct_branch(self, word: i64, address: i64, displacement: i64) -> i64:
        self.set_target(displacement if word & ABSOLUTE_BIT else address + displacement)
        if word & LINK_BIT == 0:
            return JUMPS
        return READS_PC if self.target == address + 4 else CALLS
