"""A64 classes (Arm ARM, C4.1: "A64 instruction set encoding")."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.enums import BARRIER, PLAIN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    HAS_DATA_ADDRESS,
    JUMPS,
    JUMPS_INDIRECTLY,
    RETURNS_EXPLICITLY,
    RETURNS_FROM_EXCEPTION,
    Classifier,
    sign_extend,
)
from cidx.isa.model import (
    DATA_BARRIER,
    INSTRUCTION_BARRIER,
    OWN_CONDITION,
    PADDING,
    STARTS_TRANSACTION,
    WAITS_FOR_EVENT,
)

NOP: Final = 0xD503201F
WFE: Final = 0xD503205F
WFI: Final = 0xD503207F


@final
class A64(Classifier):
    def classify_word(self, word: i64, address: i64) -> i64:
        if word & 0x1C000000 == 0x14000000:
            return self._classify_branch_or_system(word, address)
        if word & 0x1F000000 == 0x10000000:  # ADR, ADRP
            displacement = sign_extend((word >> 3) & 0x1FFFFC | (word >> 29) & 3, 21)
            self.set_target((address & -4096) + displacement * 4096 if word >> 31 else address + displacement)
            return HAS_DATA_ADDRESS
        if word & 0x3B000000 == 0x18000000:  # a load of a literal
            self.set_target(address + sign_extend(word >> 5, 19) * 4)
            return HAS_DATA_ADDRESS
        if word >> 16 == 0:  # UDF
            return TRAP | PADDING if word == 0 else TRAP
        return PLAIN

    def _classify_branch_or_system(self, word: i64, address: i64) -> i64:
        if word & 0x7C000000 == 0x14000000:  # B, BL
            self.set_target(address + sign_extend(word, 26) * 4)
            return CALLS if word >> 31 else JUMPS
        if word >> 24 == 0x54:  # B.cond, BC.cond; conditions 14 and 15 always hold
            self.set_target(address + sign_extend(word >> 5, 19) * 4)
            return JUMPS | OWN_CONDITION if word & 0xE == 0xE else JUMPS | CONDITIONAL_BY_ENCODING
        if word & 0x7C000000 == 0x34000000:  # CBZ, CBNZ, TBZ, TBNZ
            self.set_target(address + sign_extend(word >> 5, 14 if word & 0x02000000 else 19) * 4)
            return JUMPS | CONDITIONAL_BY_ENCODING
        if word & 0x7E000000 == 0x74000000 and _is_compare_and_branch(word):
            self.set_target(address + sign_extend(word >> 5, 9) * 4)
            return JUMPS | CONDITIONAL_BY_ENCODING
        if word & 0xFFC0001F == 0x5500001F:  # RETAASPPC, RETABSPPC
            return RETURNS_EXPLICITLY
        if word & 0xFE1F0000 == 0xD61F0000:
            return _classify_register_branch(word)
        return _classify_system(word)


def _is_compare_and_branch(word: i64) -> bool:
    """Return whether `word` is an allocated CB<cc>, CBB<cc> or CBH<cc> encoding (FEAT_CMPBR)."""
    if (word >> 22) & 3 == 2:
        return False
    return word & 0x4000 == 0 if word & 0x01000000 else word & 0xC000 == 0 or word & 0x80008000 == 0x8000


def _classify_register_branch(word: i64) -> i64:
    operation = (word >> 21) & 0xF
    authenticated = word & 0xF800 == 0x0800
    if not authenticated and (word & 0xFC1F != 0 or operation >= 8):
        return PLAIN
    if operation & 7 == 0:
        return JUMPS_INDIRECTLY
    if operation & 7 == 1:
        return CALLS_INDIRECTLY
    if operation == 2:
        return RETURNS_EXPLICITLY
    if operation == 4 and (word >> 5) & 31 == 31:
        return RETURNS_FROM_EXCEPTION
    return PLAIN


def _classify_system(word: i64) -> i64:
    if word == NOP:
        return PADDING
    if word == WFE or word == WFI or word & 0xFFFFFFC0 == 0xD5031000:  # also WFET, WFIT
        return WAIT | WAITS_FOR_EVENT
    if word & 0xFFFFF0FF == 0xD50330DF:
        return BARRIER | INSTRUCTION_BARRIER
    if word & 0xFFFFF0DF == 0xD503309F or word & 0xFFFFF3FF == 0xD503323F:  # DSB, DMB; DSB nXS
        return BARRIER | DATA_BARRIER
    if word == 0xD50330FF:  # SB
        return BARRIER
    if word & 0xFFFFFFE0 == 0xD5233060:
        return STARTS_TRANSACTION
    if word & 0xFFE0001C == 0xD4000000 and word & 3 != 0:  # SVC, HVC, SMC
        return SYSCALL
    if word & 0xFFE0001F == 0xD4200000:  # BRK; execution resumes after HLT, which semihosting uses
        return TRAP
    return PLAIN
