"""z/Architecture classes (Principles of Operation, chapter 7 and appendix B)."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, PLAIN, SYSCALL, TRAP
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    HAS_DATA_ADDRESS,
    JUMPS,
    JUMPS_INDIRECTLY,
    READS_PC,
    RETURNS_BY_IMPLICATION,
    TRUNCATED,
    UNPRINTABLE,
    Classifier,
    sign_extend,
)
from cidx.isa.model import PADDING, SHOWS_TARGET, SIZE_SHIFT

RETURN_REGISTER: Final = 14
ANY_CONDITION: Final = 15


def _apply_condition_mask(traits: i64, mask: i64) -> i64:
    if mask == 0:
        return PADDING | traits & SHOWS_TARGET
    return traits if mask == ANY_CONDITION else traits | CONDITIONAL_BY_ENCODING


def _classify_register_branch(register: i64) -> i64:
    return RETURNS_BY_IMPLICATION if register == RETURN_REGISTER else JUMPS_INDIRECTLY


def _classify_two_bytes(opcode: i64, first: i64, second: i64) -> i64:
    if opcode == 0x0A:
        return SYSCALL
    if opcode == 0:
        return TRAP | PADDING if first == 0 and second == 0 else TRAP
    if opcode == 0x07:  # BCR; register 0 means no branch
        if second == 0:
            return BARRIER if first >= 14 else PADDING
        return _apply_condition_mask(_classify_register_branch(second), first)
    if second == 0:
        return PLAIN
    if opcode == 0x05 or opcode == 0x0C or opcode == 0x0D:  # BALR, BASSM, BASR
        return CALLS_INDIRECTLY
    if opcode == 0x06:  # BCTR
        return JUMPS_INDIRECTLY | CONDITIONAL_BY_ENCODING
    return JUMPS_INDIRECTLY if opcode == 0x0B else PLAIN  # BSM


@final
class S390x(Classifier):
    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        super().__init__(big_endian, address_bits)
        self.alignment = 2
        self.variable_length = True

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        self.target = NO_VALUE
        if offset + 2 > len(code):
            return TRUNCATED
        halfword = self.read_halfword(code, offset)
        size: i64 = 2 if halfword < 0x4000 else 4 if halfword < 0xC000 else 6
        if offset + size > len(code):
            return TRUNCATED
        if size == 2:
            traits = _classify_two_bytes(halfword >> 8, (halfword >> 4) & 15, halfword & 15)
        elif size == 4:
            traits = self.classify_word(self.read_word(code, offset), address)
        else:
            traits = self._classify_six_bytes(halfword, self.read_word(code, offset + 2), address)
        return traits | size << SIZE_SHIFT

    def classify_word(self, word: i64, address: i64) -> i64:
        opcode, first, second = word >> 24, (word >> 20) & 15, (word >> 16) & 15
        if opcode == 0xA7 and (second == 4 or second == 5):  # BRC, BRAS
            return self._classify_relative(second == 5, first, address, sign_extend(word, 16) * 2, 4)
        if (opcode == 0xA7 and second & 14 == 6) or opcode & 0xFE == 0x84:  # on a count or an index
            self.set_target(address + sign_extend(word, 16) * 2)
            return JUMPS | CONDITIONAL_BY_ENCODING
        if opcode == 0x47:  # BC
            return _apply_condition_mask(JUMPS_INDIRECTLY, first)
        if opcode == 0x45 or opcode == 0x4D:  # BAL, BAS
            return CALLS_INDIRECTLY
        if opcode == 0x46 or opcode & 0xFE == 0x86 or (word >> 16 == 0xB946 and word & 15):
            return JUMPS_INDIRECTLY | CONDITIONAL_BY_ENCODING  # BCT, BXH, BXLE, BCTGR
        return PLAIN

    def _classify_six_bytes(self, halfword: i64, trailing_word: i64, address: i64) -> i64:
        opcode = halfword >> 8
        first = (halfword >> 4) & 15
        second = halfword & 15
        last_byte = trailing_word & 0xFF
        displacement = sign_extend(trailing_word, 32) * 2
        if opcode == 0xC0 and (second == 4 or second == 5):  # BRCL, BRASL
            return self._classify_relative(second == 5, first, address, displacement, 6)
        if (opcode == 0xC0 and second == 0) or opcode == 0xC4 or opcode == 0xC6:  # LARL; "relative long"
            self.set_target(address + displacement)
            return HAS_DATA_ADDRESS
        if opcode == 0xCC and second == 6:  # BRCTH
            self.set_target(address + displacement)
            return JUMPS | CONDITIONAL_BY_ENCODING
        if opcode == 0xC5 or opcode == 0xC7:  # BPRP, BPP
            return UNPRINTABLE
        if opcode == 0xEC:
            is_compare = last_byte & 0x7E == 0x64 or last_byte & 0x7E == 0x76 or last_byte & 0x7C == 0x7C
            if is_compare and last_byte & 0x80:
                return (
                    _classify_register_branch(trailing_word >> 28 if trailing_word & 0x0FFF0000 == 0 else 0)
                    | CONDITIONAL_BY_ENCODING
                )
            if is_compare or last_byte & 0xFE == 0x44:
                self.set_target(address + sign_extend(trailing_word >> 16, 16) * 2)
                return JUMPS | CONDITIONAL_BY_ENCODING
        if opcode == 0xE3 and last_byte == 0x47:  # BIC
            return _apply_condition_mask(JUMPS_INDIRECTLY, first)
        if (opcode == 0xE3 and last_byte == 0x46) or (opcode == 0xEB and last_byte & 0xFE == 0x44):
            return JUMPS_INDIRECTLY | CONDITIONAL_BY_ENCODING  # BCTG, BXHG, BXLEG
        return PLAIN

    def _classify_relative(self, links: bool, mask: i64, address: i64, displacement: i64, size: i64) -> i64:
        self.set_target(address + displacement)
        if links:
            return READS_PC if displacement == size else CALLS
        if displacement == 2:  # compilers trap by jumping into the jump itself
            return TRAP | SHOWS_TARGET if mask == ANY_CONDITION else SHOWS_TARGET | CONDITIONAL_BY_ENCODING
        return _apply_condition_mask(JUMPS, mask)
