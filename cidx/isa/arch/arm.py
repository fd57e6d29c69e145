"""A32 and T32 classes (Arm ARM, F3 and F4: the T32 and A32 instruction set encodings)."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, CALL, INDIRECT, PLAIN, RETURN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS,
    JUMPS_INDIRECTLY,
    RETURNS_BY_IMPLICATION,
    TRUNCATED,
    Classifier,
    get_instruction_size,
    sign_extend,
)
from cidx.isa.model import (
    CONDITIONAL,
    DATA_BARRIER,
    FLOW_MASK,
    INDIRECT_JUMP,
    INSTRUCTION_BARRIER,
    PADDING,
    SIZE_SHIFT,
    SWITCHES_ISA,
    WAITS_FOR_EVENT,
)

ALWAYS: Final = 14
MOV_LR_PC: Final = 0x01A0E00F
IT: Final = 0xBF00
T32_NOP: Final = 0xBF00
SEMIHOSTING_CALL: Final = 0xBEAB
IN_IT_BLOCK: Final = 0x10  # a flag in `context`, above the condition code
MAX_IT_BLOCK_LENGTH: Final = 4

RETURNS: Final = RETURN | INDIRECT_JUMP  # in an encoding that trace does not count as a return


def _classify_barrier(option: i64) -> i64:
    if option == 4 or option == 5:
        return BARRIER | DATA_BARRIER
    if option == 6:
        return BARRIER | INSTRUCTION_BARRIER
    return BARRIER if option == 7 else PLAIN  # SB


def _classify_coprocessor_barrier(word: i64) -> i64:
    """Classify the barriers of Armv6, which are writes to CP15."""
    if word & 0x0FFF0FFF == 0x0E070F95:
        return BARRIER | INSTRUCTION_BARRIER
    return BARRIER | DATA_BARRIER if word & 0x0FFF0FDF == 0x0E070F9A else PLAIN


def _classify_hint(number: i64) -> i64:
    if number == 0:
        return PADDING
    return WAIT | WAITS_FOR_EVENT if number == 2 or number == 3 else PLAIN


def _classify_load_multiple_with_pc(word: i64) -> i64:
    if word & 0x01BF2000 == 0x00BD0000:  # LDMIA sp!, without sp in the list
        return RETURNS_BY_IMPLICATION
    base = (word >> 16) & 15
    unwinds_frame = base == 13 or (base == 11 and word & 0x2000 != 0)
    return RETURNS if unwinds_frame or word & 0x00400000 else JUMPS_INDIRECTLY


@final
class A32(Classifier):
    def classify_next(self, code: bytes, offset: i64, address: i64) -> i64:
        traits = self.classify(code, offset, address)
        if traits & FLOW_MASK == INDIRECT and offset >= 4:
            # Before BLX existed, a call through a pointer set the link register explicitly.
            previous_word = self.read_word(code, offset - 4)
            if previous_word == MOV_LR_PC | self.read_word(code, offset) & 0xF0000000:
                return traits & ~FLOW_MASK | CALL
        return traits

    def classify_word(self, word: i64, address: i64) -> i64:
        condition = word >> 28
        if condition <= ALWAYS:
            traits = self._classify_conditional(word & 0x0FFFFFFF, address)
            return traits if condition == ALWAYS else traits | CONDITIONAL_BY_ENCODING
        if word & 0x0E000000 == 0x0A000000:  # BLX
            self.set_target(address + 8 + sign_extend(word, 24) * 4 + ((word >> 23) & 2))
            return CALLS | SWITCHES_ISA
        if word & 0x0E50FFFF == 0x08100A00:  # RFE
            return RETURNS
        return _classify_barrier((word >> 4) & 15) if word >> 8 == 0xF57FF0 else PLAIN

    def _classify_conditional(self, word: i64, address: i64) -> i64:
        group = word >> 25
        if group <= 1:
            return _classify_a32_data_processing(word)
        if group <= 3:
            if group == 3 and word & 0x10:
                return TRAP if word & 0x0FF000F0 == 0x07F000F0 else PLAIN  # UDF
            if word & 0x0050F000 != 0x0010F000:
                return PLAIN
            return RETURNS_BY_IMPLICATION if word & 0x0FFF0000 == 0x049D0000 else JUMPS_INDIRECTLY
        if group == 4:
            return _classify_load_multiple_with_pc(word) if word & 0x00108000 == 0x00108000 else PLAIN
        if group == 5:
            self.set_target(address + 8 + sign_extend(word, 24) * 4)
            return CALLS if word & 0x01000000 else JUMPS
        return SYSCALL if word >> 24 == 15 else _classify_coprocessor_barrier(word)


def _classify_a32_data_processing(word: i64) -> i64:
    if word == 0 or word == 0x01A00000:  # zero fill; MOV r0, r0
        return PADDING
    if word == 0x012FFF1E or word == 0x01A0F00E:  # BX lr; MOV pc, lr
        return RETURNS_BY_IMPLICATION
    if word >> 4 == 0x012FFF1 or word >> 4 == 0x012FFF2:  # BX, BXJ
        return JUMPS_INDIRECTLY
    if word >> 4 == 0x012FFF3:
        return CALLS_INDIRECTLY
    if word == 0x0160006E:  # ERET
        return RETURNS
    if word >> 8 == 0x0320F0:
        return _classify_hint(word & 0xFF)
    if word & 0x0FF000F0 == 0x01200070:  # BKPT
        return TRAP
    if word & 0x0FD000F0 == 0x01400070:  # HVC, SMC
        return SYSCALL
    has_result = word & 0x01800000 != 0x01000000 and word & 0x02000010 != 0x10
    if has_result and word & 0xF000 == 0xF000:
        return RETURNS if word & 0x00100000 else JUMPS_INDIRECTLY  # the S bit: an exception return
    return PLAIN


@final
class T32(Classifier):
    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        super().__init__(big_endian, address_bits)
        self.alignment = 2
        self.variable_length = True
        self._it_state: i64 = 0  # ITSTATE, for the instruction at `_next_address`
        self._next_address: i64 = NO_VALUE

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        self.target = NO_VALUE
        if offset + 2 > len(code):
            return TRUNCATED
        halfword = self.read_halfword(code, offset)
        if halfword < 0xE800:
            return self._classify_narrow(halfword, address) | 2 << SIZE_SHIFT
        if offset + 4 > len(code):
            return TRUNCATED
        return (
            self.classify_word(halfword << 16 | self.read_halfword(code, offset + 2), address)
            | 4 << SIZE_SHIFT
        )

    def classify_next(self, code: bytes, offset: i64, address: i64) -> i64:
        traits = self.classify(code, offset, address)
        if traits == TRUNCATED:
            return traits
        state = self._it_state if address == self._next_address else 0
        self._next_address = address + get_instruction_size(traits)
        self._it_state = 0 if state & 7 == 0 else state & 0xE0 | (state << 1) & 0x1F
        halfword = self.read_halfword(code, offset)
        if halfword & 0xFF00 == IT and halfword & 15:
            self._it_state = halfword & 0xFF
            state = 0
        self.context = IN_IT_BLOCK | min(state >> 4, i64(ALWAYS)) if state else 0
        return traits | CONDITIONAL if state and state >> 4 < ALWAYS else traits

    def get_setup_code(self) -> bytes:
        return self._encode_halfword(IT | (self.context & 15) << 4 | 8) if self.context else b""

    def get_reset_code(self) -> bytes:
        return self._encode_halfword(T32_NOP) * MAX_IT_BLOCK_LENGTH if self.context or self._it_state else b""

    def _encode_halfword(self, halfword: int) -> bytes:
        return halfword.to_bytes(2, "big" if self.big_endian else "little")

    def _classify_narrow(self, halfword: i64, address: i64) -> i64:
        high = halfword >> 8
        if high >= 0xE0:
            self.set_target(address + 4 + sign_extend(halfword, 11) * 2)
            return JUMPS
        if high >= 0xDE:
            return TRAP if high == 0xDE else SYSCALL
        if high >= 0xD0:
            self.set_target(address + 4 + sign_extend(halfword, 8) * 2)
            return JUMPS | CONDITIONAL_BY_ENCODING
        if high & 0xF5 == 0xB1:  # CBZ, CBNZ
            self.set_target(address + 4 + ((halfword >> 3) & 0x40 | (halfword >> 2) & 0x3E))
            return JUMPS | CONDITIONAL_BY_ENCODING
        if high == 0xBD or halfword == 0x4770 or halfword == 0x46F7:  # POP with pc; BX lr; MOV pc, lr
            return RETURNS_BY_IMPLICATION
        if halfword == 0x4774:  # BXNS lr
            return RETURNS
        if high == 0x47:
            return CALLS_INDIRECTLY if halfword & 0x80 else JUMPS_INDIRECTLY
        if halfword & 0xFD87 == 0x4487:  # ADD or MOV into pc
            return JUMPS_INDIRECTLY
        if halfword & 0xFF0F == 0xBF00:
            return _classify_hint((halfword >> 4) & 15)
        if high == 0xBE and halfword != SEMIHOSTING_CALL:
            return TRAP
        return PADDING if halfword == 0 or halfword == 0x46C0 else PLAIN  # zero fill; MOV r8, r8

    def classify_word(self, word: i64, address: i64) -> i64:
        if word & 0xF8008000 == 0xF0008000:
            return self._classify_branch_or_control(word, address)
        if word & 0xFFF0FFE0 == 0xE8D0F000:  # TBB, TBH
            return JUMPS_INDIRECTLY
        if word & 0xFE508000 == 0xE8108000 and (word >> 16) & 15 != 15:
            mode = (word >> 23) & 3
            return _classify_load_multiple_with_pc(word) if mode == 1 or mode == 2 else RETURNS  # else RFE
        if word & 0xFF70F000 == 0xF850F000:  # LDR pc
            return RETURNS_BY_IMPLICATION if word >> 8 == 0xF85DFB else JUMPS_INDIRECTLY
        return _classify_coprocessor_barrier(word) if word >> 28 == 14 else PLAIN

    def _classify_branch_or_control(self, word: i64, address: i64) -> i64:
        sign, j1, j2, low = (word >> 26) & 1, (word >> 13) & 1, (word >> 11) & 1, word & 0x7FF
        kind = word & 0x5000
        if kind == 0:
            if (word >> 22) & 15 >= ALWAYS:
                return _classify_t32_control(word)
            self.set_target(
                address
                + 4
                + sign_extend(sign << 19 | j2 << 18 | j1 << 17 | (word >> 5) & 0x1F800 | low, 20) * 2
            )
            return JUMPS | CONDITIONAL_BY_ENCODING
        high = sign << 2 | (j1 ^ sign ^ 1) << 1 | (j2 ^ sign ^ 1)
        displacement = 4 + sign_extend(high << 21 | (word >> 5) & 0x1FF800 | low, 24) * 2
        if kind != 0x4000:
            self.set_target(address + displacement)
            return CALLS if kind == 0x5000 else JUMPS
        if word & 1:
            return self._classify_loop(word, address, (low & 0x7FE | j2) * 2)
        self.set_target((address & -4) + displacement)
        return CALLS | SWITCHES_ISA

    def _classify_loop(self, word: i64, address: i64, displacement: i64) -> i64:
        """Classify Armv8.1-M's low-overhead loops: LE and LETP branch back; WLS and WLSTP skip the loop."""
        if word & 0xFF80F000 != 0xF000C000:
            return PLAIN
        self.set_target(address + 4 + (-displacement if (word >> 16) & 15 == 15 else displacement))
        return JUMPS if word >> 16 == 0xF02F else JUMPS | CONDITIONAL_BY_ENCODING


def _classify_t32_control(word: i64) -> i64:
    if word >> 8 == 0xF3AF80:
        return _classify_hint(word & 0xFF)
    if word >> 8 == 0xF3BF8F:
        return _classify_barrier((word >> 4) & 15)
    if word >> 8 == 0xF3DE8F:  # SUBS pc, lr; ERET
        return RETURNS
    if word & 0xFFF0FFFF == 0xF3C08F00:  # BXJ
        return JUMPS_INDIRECTLY
    if word & 0xFFF0F000 == 0xF7F0A000:  # UDF
        return TRAP
    return SYSCALL if word & 0xFFE0F000 == 0xF7E08000 else PLAIN  # HVC, SMC
