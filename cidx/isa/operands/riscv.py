"""RISC-V address arithmetic, loads and stores (unprivileged specification: RV32I, RV64I, A, F and C)."""

from typing import Final, final

from librt.strings import read_u16_le, read_u32_le
from mypy_extensions import i64

from cidx.core.enums import READ, WRITE
from cidx.isa.arch.riscv import AUIPC, CONDITIONAL_BRANCH, ECALL, move_bits
from cidx.isa.classifier import sign_extend
from cidx.isa.operands.effects import ACCESS, ADD, COPY, NO_REGISTER, SET_NUMBER, SET_PAGE, EffectDecoder

GLOBAL_POINTER: Final = 3
_FIRST_ARGUMENT: Final = 10
_LOAD: Final = 0x03
_LOAD_FLOAT: Final = 0x07
_IMMEDIATE: Final = 0x13
_STORE: Final = 0x23
_STORE_FLOAT: Final = 0x27
_ATOMIC: Final = 0x2F
_LUI: Final = 0x37
_FLOAT: Final = 0x53
_LOAD_RESERVED: Final = 2
_I_FIELD: Final = 0xFFF0_0000
_S_FIELD: Final = 0xFE00_0F80
_U_FIELD: Final = 0xFFFF_F000
_CI_FIELD: Final = 0x107C
_CL_FIELD: Final = 0x1C60


@final
class RiscVEffects(EffectDecoder):
    def __init__(self, big_endian: bool, pointer_size: i64) -> None:
        super().__init__(big_endian, pointer_size)
        self.call_results = 0x0C62  # ra, t0, t1, a0, a1
        self.caller_saved = 0xF003_FCE2

    def decode_instruction(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        if size == 2:
            self._decode_compressed(i64(read_u16_le(code, offset)))
        else:
            self._decode_word(i64(read_u32_le(code, offset)), address)
        if self.destination == 0:
            self.destination = NO_REGISTER

    def _decode_word(self, word: i64, address: i64) -> None:
        opcode, function = word & 0x7F, (word >> 12) & 7
        destination, base, constant = (word >> 7) & 31, (word >> 15) & 31, sign_extend(word >> 20, 12)
        has_offset = opcode & 4 == 0 or 1 <= function <= 4  # a vector load or store has none
        if opcode == AUIPC:
            page = address + sign_extend(word & _U_FIELD, 32)
            self.set_result(SET_PAGE, destination, NO_REGISTER, page, _U_FIELD)
        elif opcode == _LUI:
            self.set_result(SET_NUMBER, destination, NO_REGISTER, sign_extend(word & _U_FIELD, 32), _U_FIELD)
        elif opcode == _IMMEDIATE and function == 0:
            self.set_result(ADD, destination, base, constant, _I_FIELD)
        elif opcode == _LOAD or opcode == _LOAD_FLOAT:
            self.set_access(ACCESS, READ, base, constant if has_offset else 0, _I_FIELD if has_offset else 0)
            if opcode == _LOAD:
                self.clobber(destination)
        elif opcode == _STORE or opcode == _STORE_FLOAT:
            constant = constant & -32 | destination
            self.set_access(ACCESS, WRITE, base, constant if has_offset else 0, _S_FIELD if has_offset else 0)
        elif opcode == _ATOMIC:
            self.set_access(ACCESS, READ if word >> 27 == _LOAD_RESERVED else WRITE, base, 0, 0)
            self.clobber(destination)
        elif opcode == _FLOAT:
            if word >> 27 in (0x14, 0x18, 0x1C):  # a comparison, or a conversion or a move to an integer
                self.clobber(destination)
        elif word == ECALL:
            self.clobber(_FIRST_ARGUMENT)
        elif opcode != CONDITIONAL_BRANCH and opcode & 0x70 != 0x40:  # nor a fused multiply-add
            self.clobber(destination)

    def _decode_compressed(self, halfword: i64) -> None:
        quadrant, function = halfword & 3, halfword >> 13
        register, source = (halfword >> 7) & 31, (halfword >> 2) & 31
        constant = sign_extend(move_bits(halfword, 12, 1, 5) | source, 6)
        if quadrant == 0:
            self._decode_compressed_access(halfword, function)
        elif quadrant == 1:
            if function == 0:  # C.ADDI
                self.set_result(ADD, register, register, constant, _CI_FIELD)
            elif function == 3 and register != 2:  # C.LUI
                self.set_result(SET_NUMBER, register, NO_REGISTER, constant << 12, _CI_FIELD)
            elif function == 4:
                self.clobber(8 + (register & 7))
            elif function < 4:
                self.clobber(register)
        elif function == 4 and source != 0 and not halfword & 0x1000:  # C.MV
            self.set_result(COPY, register, source, 0, 0)
        elif function in (0, 2, 3) or (function == 4 and source != 0):
            self.clobber(register)

    def _decode_compressed_access(self, halfword: i64, function: i64) -> None:
        width = function & 3
        if width != 0:
            is_word = width == 2 or (width == 3 and self.pointer_size == 4)
            low_bits = (
                move_bits(halfword, 6, 1, 2) | move_bits(halfword, 5, 1, 6)
                if is_word
                else move_bits(halfword, 5, 2, 6)
            )
            offset = move_bits(halfword, 10, 3, 3) | low_bits
            self.set_access(
                ACCESS, READ if function < 4 else WRITE, 8 + (halfword >> 7 & 7), offset, _CL_FIELD
            )
        if function <= 4 and function != 1:
            self.clobber(8 + (halfword >> 2 & 7))
