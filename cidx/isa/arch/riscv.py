"""RISC-V classes (unprivileged specification: "Control Transfer Instructions" and the C extension)."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, BRANCH, CALL, DATA, PLAIN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS,
    JUMPS_INDIRECTLY,
    RETURNS_BY_IMPLICATION,
    RETURNS_FROM_EXCEPTION,
    TRUNCATED,
    Classifier,
    get_instruction_size,
    sign_extend,
)
from cidx.isa.model import (
    DATA_BARRIER,
    FLOW_MASK,
    IMPLIED_RETURN,
    INSTRUCTION_BARRIER,
    LINKS,
    PADDING,
    SIZE_SHIFT,
    WAITS_FOR_EVENT,
)

AUIPC: Final = 0x17
JAL: Final = 0x6F
JALR: Final = 0x67
CONDITIONAL_BRANCH: Final = 0x63
FENCE: Final = 0x0F
NOP: Final = 0x00000013
PAUSE: Final = 0x0100000F
ECALL: Final = 0x00000073
EBREAK: Final = 0x00100073
UNIMP: Final = 0xC0001073
SRET: Final = 0x10200073
MRET: Final = 0x30200073
WFI: Final = 0x10500073


def move_bits(value: i64, low: i64, count: i64, shift: i64) -> i64:
    """Return `count` bits of `value` from bit `low`, shifted to bit `shift`."""
    return ((value >> low) & ((i64(1) << count) - 1)) << shift


def _classify_register_jump(link: i64, base: i64) -> i64:
    """Classify JALR. Only ra and t0 are link registers, so a PLT stub's link in t1 is not a call."""
    if link == 1 or link == 5:
        return CALLS_INDIRECTLY
    if link == 0 and (base == 1 or base == 5):
        return RETURNS_BY_IMPLICATION
    return JUMPS_INDIRECTLY


@final
class RiscV(Classifier):
    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        super().__init__(big_endian, address_bits)
        self.alignment = 2
        self.variable_length = True
        self._previous_word: i64 = 0  # the last 4-byte instruction of the walk
        self._previous_end: i64 = NO_VALUE

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        self.target = NO_VALUE
        if offset + 2 > len(code):
            return TRUNCATED
        halfword = self.read_halfword(code, offset)
        if halfword & 3 != 3:
            return self._classify_compressed(halfword, address) | 2 << SIZE_SHIFT
        if halfword & 0x7F == 0x7F:  # 80 bits or more: no such instruction is defined
            return DATA | 2 << SIZE_SHIFT
        size: i64 = 4 if halfword & 0x1F != 0x1F else 6 if halfword & 0x20 == 0 else 8
        if offset + size > len(code):
            return TRUNCATED
        return self.classify_word(self.read_word(code, offset), address) | size << SIZE_SHIFT

    def classify_next(self, code: bytes, offset: i64, address: i64) -> i64:
        traits = self.classify(code, offset, address)
        if get_instruction_size(traits) != 4:
            return traits
        word, previous_word = self.read_word(code, offset), self._previous_word
        base = (word >> 15) & 31
        is_paired = address == self._previous_end and base != 0 and previous_word & 0xFFF == base << 7 | AUIPC
        self._previous_word, self._previous_end = word, address + 4
        if not is_paired or word & 0x707F != JALR:
            return traits
        self.set_target(
            (address - 4 + sign_extend(previous_word & -4096, 32) + sign_extend(word >> 20, 12)) & -2
        )
        return traits & ~(FLOW_MASK | IMPLIED_RETURN) | (CALL if traits & LINKS else BRANCH)

    def classify_word(self, word: i64, address: i64) -> i64:
        opcode, function = word & 0x7F, (word >> 12) & 7
        if opcode == JAL:
            displacement = (
                move_bits(word, 31, 1, 20)
                | word & 0xFF000
                | move_bits(word, 20, 1, 11)
                | move_bits(word, 21, 10, 1)
            )
            self.set_target(address + sign_extend(displacement, 21))
            return CALLS if word & 0xF80 else JUMPS
        if opcode == CONDITIONAL_BRANCH and function & 6 != 2:
            high = move_bits(word, 31, 1, 12) | move_bits(word, 7, 1, 11)
            self.set_target(
                address + sign_extend(high | move_bits(word, 25, 6, 5) | move_bits(word, 8, 4, 1), 13)
            )
            return JUMPS | CONDITIONAL_BY_ENCODING
        if opcode == JALR and function == 0:
            return _classify_register_jump((word >> 7) & 31, (word >> 15) & 31)
        if opcode == FENCE and function < 2 and word != PAUSE:
            return BARRIER | (INSTRUCTION_BARRIER if function else DATA_BARRIER)
        if word == NOP:
            return PADDING
        if word == ECALL:
            return SYSCALL
        if word == EBREAK or word == UNIMP:
            return TRAP
        if word == SRET or word == MRET:
            return RETURNS_FROM_EXCEPTION
        return WAIT | WAITS_FOR_EVENT if word == WFI else PLAIN

    def _classify_compressed(self, halfword: i64, address: i64) -> i64:
        kind = halfword & 0xE003
        if kind == 0xA001 or (kind == 0x2001 and not self.is_64_bit):  # C.J, C.JAL
            high = (
                move_bits(halfword, 12, 1, 11)
                | move_bits(halfword, 8, 1, 10)
                | move_bits(halfword, 9, 2, 8)
                | move_bits(halfword, 6, 1, 7)
            )
            low = (
                move_bits(halfword, 7, 1, 6)
                | move_bits(halfword, 2, 1, 5)
                | move_bits(halfword, 11, 1, 4)
                | move_bits(halfword, 3, 3, 1)
            )
            self.set_target(address + sign_extend(high | low, 12))
            return JUMPS if kind == 0xA001 else CALLS
        if kind == 0xC001 or kind == 0xE001:  # C.BEQZ, C.BNEZ
            high = move_bits(halfword, 12, 1, 8) | move_bits(halfword, 5, 2, 6) | move_bits(halfword, 2, 1, 5)
            self.set_target(
                address + sign_extend(high | move_bits(halfword, 10, 2, 3) | move_bits(halfword, 3, 2, 1), 9)
            )
            return JUMPS | CONDITIONAL_BY_ENCODING
        if halfword == 0x9002:  # C.EBREAK
            return TRAP
        if halfword & 0xE07F == 0x8002 and halfword & 0xF80:  # C.JR, C.JALR
            return _classify_register_jump((halfword >> 12) & 1, (halfword >> 7) & 31)
        if halfword == 0:
            return TRAP | PADDING
        return PADDING if halfword == 1 else PLAIN
