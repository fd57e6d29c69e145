"""MIPS classes (MIPS64 Architecture for Programmers, volume II-A, appendix A)."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.enums import BARRIER, PLAIN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS,
    JUMPS_INDIRECTLY,
    READS_PC,
    RETURNS_BY_IMPLICATION,
    RETURNS_FROM_EXCEPTION,
    Classifier,
    sign_extend,
)
from cidx.isa.model import (
    DELAYED,
    LIKELY,
    PADDING,
    SHOWS_TARGET,
)

RA: Final = 31
NAL: Final = 0x04100000
ERET: Final = 0x42000018
DERET: Final = 0x4200001F


def _classify_register_jump(register: i64) -> i64:
    return RETURNS_BY_IMPLICATION if register == RA else JUMPS_INDIRECTLY


def _classify_special(word: i64, rs: i64, rt: i64) -> i64:
    function = word & 63
    if function == 9 and (word >> 11) & 31:
        return CALLS_INDIRECTLY | DELAYED
    if function == 8 or function == 9:
        return _classify_register_jump(rs) | DELAYED
    if function == 12:
        return SYSCALL
    if function == 13 or (function == 0x34 and rs == rt):  # BREAK; TEQ of a register with itself
        return TRAP
    if function == 15:
        return BARRIER
    return PADDING if word == 0 or word == 0x00200825 else PLAIN  # GNU as also fills with `move at, at`


class Mips(Classifier):
    def classify_word(self, word: i64, address: i64) -> i64:
        opcode, rs, rt = word >> 26, (word >> 21) & 31, (word >> 16) & 31
        if opcode == 0:
            return _classify_special(word, rs, rt)
        if opcode == 1:
            return self._classify_regimm(word, address, rs, rt) if rt & 0xC == 0 else PLAIN
        if opcode == 2 or opcode == 3 or opcode == 0x1D:  # J, JAL, JALX
            self.set_target((address + 4) & -0x10000000 | (word & 0x3FFFFFF) << 2)
            return (JUMPS if opcode == 2 else CALLS) | DELAYED
        if opcode & 0x2C == 4 and (opcode & 2 == 0 or rt == 0):  # BEQ, BNE, BLEZ, BGTZ, and likely ones
            is_unconditional = opcode & 1 == 0 and rs == rt
            return self.classify_branch(word, 16, address, JUMPS | DELAYED, is_unconditional) | (
                LIKELY if opcode & 16 else 0
            )
        if (opcode == 17 or opcode == 18) and rs == 8:  # on a coprocessor's condition
            return self.classify_branch(word, 16, address, JUMPS | DELAYED, False) | (LIKELY if rt & 2 else 0)
        if opcode == 17 and (rs == 11 or rs == 15 or rs >= 24):  # on an MSA vector
            return self.classify_branch(word, 16, address, JUMPS | DELAYED, False)
        if word & ~0x40 == ERET or word == DERET:
            return RETURNS_FROM_EXCEPTION
        return WAIT if word & 0xFE00003F == 0x42000020 else PLAIN

    def _classify_regimm(self, word: i64, address: i64, rs: i64, rt: i64) -> i64:
        if word == NAL:
            return PLAIN
        is_unconditional = rs == 0 and rt & 1 == 1
        traits = self.classify_branch(
            word, 16, address, (CALLS if rt & 16 else JUMPS) | DELAYED, is_unconditional
        )
        if rt & 16 and rs == 0 and not is_unconditional:  # never taken: it only sets ra
            return SHOWS_TARGET
        if rt & 16 and is_unconditional and word & 0xFFFF == 1:
            return READS_PC
        return traits | LIKELY if rt & 2 else traits

    def classify_branch(
        self, word: i64, width: i64, address: i64, traits: i64, is_unconditional: bool
    ) -> i64:
        self.set_target(address + 4 + sign_extend(word, width) * 4)
        return traits if is_unconditional else traits | CONDITIONAL_BY_ENCODING


@final
class MipsRelease6(Mips):
    """MIPS release 6, which reassigns old opcodes to compact branches with no delay slot."""

    def classify_word(self, word: i64, address: i64) -> i64:
        opcode, rs, rt = word >> 26, (word >> 21) & 31, (word >> 16) & 31
        if opcode == 0x32 or opcode == 0x3A:  # BC, BALC
            return self.classify_branch(word, 26, address, JUMPS if opcode == 0x32 else CALLS, True)
        if opcode == 0x36 or opcode == 0x3E:
            if rs != 0:  # BEQZC, BNEZC
                return self.classify_branch(word, 21, address, JUMPS, False)
            return _classify_register_jump(rt) if opcode == 0x36 else CALLS_INDIRECTLY  # JIC, JIALC
        if opcode == 8 or opcode == 0x18:
            return self.classify_branch(word, 16, address, CALLS if rs == 0 and rt != 0 else JUMPS, False)
        if opcode & 0x2E == 6 and rt != 0:
            links = opcode < 8 and (rs == 0 or rs == rt)
            return self.classify_branch(word, 16, address, CALLS if links else JUMPS, False)
        if (opcode == 17 or opcode == 18) and (rs == 9 or rs == 13):  # BC1EQZ, BC1NEZ, BC2EQZ, BC2NEZ
            return self.classify_branch(word, 16, address, JUMPS | DELAYED, False)
        if opcode == 0x1D or opcode & 0x3C == 0x14:  # DAUI; the removed branch-likely opcodes
            return PLAIN
        return super().classify_word(word, address)
