"""A64 address arithmetic, loads and stores (Arm ARM, C4.1: "A64 instruction set encoding")."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from cidx.core.enums import READ, WRITE
from cidx.isa.classifier import sign_extend
from cidx.isa.operands.effects import (
    ACCESS,
    ADD,
    COPY,
    LOAD_LITERAL,
    NO_REGISTER,
    SET_ADDRESS,
    SET_PAGE,
    EffectDecoder,
)

_ADR_FIELD: Final = 0x60FF_FFE0
_IMM19_FIELD: Final = 0x00FF_FFE0
_IMM12_FIELD: Final = 0x003F_FC00
_IMM9_FIELD: Final = 0x001F_F000
_IMM7_FIELD: Final = 0x003F_8000
_VECTOR: Final = 0x0400_0000
_LOADS: Final = 0x0040_0000
_FRAME_POINTER: Final = 29
_STACK_POINTER: Final = 31


def _writes_general_register(word: i64) -> bool:
    """Return whether the SIMD or floating-point instruction `word` is a conversion or a move to an integer."""
    if word & 0x5F20FC00 == 0x1E200000:
        return (word >> 16) & 7 not in (2, 3, 7)
    return word & 0x5F260000 == 0x1E000000 or word & 0xBFE0EC00 == 0x0E002C00


@final
class A64Effects(EffectDecoder):
    def __init__(self, big_endian: bool, pointer_size: i64) -> None:
        super().__init__(big_endian, pointer_size)
        self.call_results = 0x4003_0003  # x0, x1, x16, x17, x30
        self.caller_saved = 0x4007_FFFF

    def decode_instruction(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        word = i64(read_u32_le(code, offset))
        if word & 0x0A000000 == 0x08000000:
            self._decode_load_or_store(word, address)
        elif word & 0x1C000000 == 0x10000000:
            self._decode_immediate(word, address)
        elif word & 0xFFE0FFE0 == 0xAA0003E0:  # MOV
            self.set_result(COPY, word & 31, (word >> 16) & 31, 0, 0)
        elif word & 0x1C000000 == 0x14000000:
            if word & 0xFFE00000 == 0xD5200000:  # MRS, SYSL
                self.clobber(word & 31)
            elif word >> 24 == 0xD4:  # SVC
                self.clobber(0)
        elif word & 0x0E000000 == 0x0E000000:
            if _writes_general_register(word):
                self.clobber(word & 31)
        elif word & 0x1FE00000 != 0x1A400000:  # CCMP has flags in place of a destination
            self.clobber(word & 31)
        if self.destination == _STACK_POINTER:
            self.destination = NO_REGISTER

    def _decode_immediate(self, word: i64, address: i64) -> None:
        destination = word & 31
        if word & 0x1F000000 == 0x10000000:
            distance = sign_extend((word >> 3) & 0x1FFFFC | (word >> 29) & 3, 21)
            if word >> 31:
                page = (address & -4096) + distance * 4096
                self.set_result(SET_PAGE, destination, NO_REGISTER, page, _ADR_FIELD)
            elif address & 0xFF8 == 0xFF8 and (address + distance) & 0xFFF == 0:
                # GNU ld rewrites an ADRP at the end of a page, for Cortex-A53 erratum 843419.
                self.set_result(SET_PAGE, destination, NO_REGISTER, address + distance, _ADR_FIELD)
            else:
                self.set_result(SET_ADDRESS, destination, NO_REGISTER, address + distance, _ADR_FIELD)
        elif word & 0xBF800000 == 0x91000000:  # ADD, SUB
            constant = ((word >> 10) & 0xFFF) << (12 if word & 0x00400000 else 0)
            signed_constant = -constant if word & 0x40000000 else constant
            self.set_result(ADD, destination, (word >> 5) & 31, signed_constant, _IMM12_FIELD)
        else:
            self.clobber(destination)

    def _decode_load_or_store(self, word: i64, address: i64) -> None:
        register, base = word & 31, (word >> 5) & 31
        if word & 0x3A000000 == 0x38000000:
            self._decode_single_register(word)
        elif word & 0x3A000000 == 0x28000000:
            self._decode_pair(word)
        elif word & 0x3B000000 == 0x18000000:
            literal = address + sign_extend(word >> 5, 19) * 4
            self.set_access(LOAD_LITERAL, READ, NO_REGISTER, literal, _IMM19_FIELD)
            if not word & _VECTOR:
                self.clobber(register)
            if word >> 24 == 0x58:
                self.destination = register
        elif word & 0x3F000000 == 0x08000000:  # exclusive, ordered, and compare-and-swap
            is_swap = word & 0x00200000 != 0 and word & 0x80800000 != 0x80000000
            self.set_access(ACCESS, READ if word & _LOADS and not is_swap else WRITE, base, 0, 0)
            self.clobber((word >> 16) & 31)
            if word & _LOADS:
                self.clobber(register)
                self.clobber((word >> 10) & 31)
        elif word & _VECTOR:  # LD1 to ST4
            self.set_access(ACCESS, READ if word & _LOADS else WRITE, base, 0, 0)
            if word & 0x00800000:
                self.clobber(base)
        else:
            self.clobber(register)
            self.clobber(base)

    def _decode_single_register(self, word: i64) -> None:
        base, opcode, scale = (word >> 5) & 31, (word >> 22) & 3, word >> 30
        is_vector = word & _VECTOR != 0
        is_load = opcode & 1 != 0 if is_vector else opcode != 0
        kind: i64 = READ if is_load else WRITE
        mode = (word >> 10) & 3
        scale = 4 if is_vector and opcode & 2 else scale
        if word & 0x01000000 or not word & 0x00200C00:
            self._describe_frame_access(word, scale, False)
        if word & 0x01000000:
            self.set_access(ACCESS, kind, base, ((word >> 10) & 0xFFF) << scale, _IMM12_FIELD)
        elif not word & 0x00200000:
            if mode == 1:  # post-indexed
                self.set_access(ACCESS, kind, base, 0, 0)
            else:
                self.set_access(ACCESS, kind, base, sign_extend(word >> 12, 9), _IMM9_FIELD)
            if mode & 1:
                self.clobber(base)
        elif mode == 2:  # an element of the array at the base
            self.set_access(ACCESS, kind, base, 0, 0)
        elif mode == 0:  # an atomic operation, or LDAPR
            self.set_access(ACCESS, READ if word & 0x3FFFFC00 == 0x38BFC000 else WRITE, base, 0, 0)
            is_load = True
        else:  # LDRAA, LDRAB
            self.clobber(base)
            is_load = True
        if is_load and not is_vector:
            self.clobber(word & 31)

    def _describe_frame_access(self, word: i64, scale: i64, is_pair: bool) -> None:
        base = (word >> 5) & 31
        if base == _STACK_POINTER or base == _FRAME_POINTER:
            has_pointers = scale == 3 and not word & _VECTOR
            self.frame_access_size = (i64(2) if is_pair else i64(1)) << scale
            self.first_transferred = word & 31 if has_pointers else NO_REGISTER
            self.second_transferred = (word >> 10) & 31 if has_pointers and is_pair else NO_REGISTER

    def _decode_pair(self, word: i64) -> None:
        base, mode = (word >> 5) & 31, (word >> 23) & 3
        kind: i64 = READ if word & _LOADS else WRITE
        scale = 2 + (word >> 30 if word & _VECTOR else word >> 31)
        if mode == 1:
            self.set_access(ACCESS, kind, base, 0, 0)
        else:
            self.set_access(ACCESS, kind, base, sign_extend(word >> 15, 7) << scale, _IMM7_FIELD)
        if mode & 1:
            self.clobber(base)
        else:
            self._describe_frame_access(word, scale, True)
        if kind == READ and not word & _VECTOR:
            self.clobber(word & 31)
            self.clobber((word >> 10) & 31)
