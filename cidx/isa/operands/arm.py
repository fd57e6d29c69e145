"""A32 and T32 address arithmetic, loads and stores (Arm ARM, F3 and F4: the instruction set encodings)."""

from typing import Final, final

from librt.strings import read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64

from cidx.core.enums import READ, WRITE
from cidx.isa.operands.effects import (
    ACCESS,
    ACCESS_FROM_PC,
    ADD,
    ADD_PC,
    COPY,
    LOAD_LITERAL,
    NO_REGISTER,
    SET_ADDRESS,
    SET_HIGH_HALF,
    SET_NUMBER,
    EffectDecoder,
)

_PC: Final = 15
_LOADS: Final = 0x0010_0000
_WRITES_BACK: Final = 0x0020_0000
_ADDS_OFFSET: Final = 0x0080_0000
_PRE_INDEXED: Final = 0x0100_0000
_A32_IMM16_FIELD: Final = 0x000F_0FFF
# T32's fields are masks of the bytes in memory, where the first halfword is the low one.
_T32_IMM16_FIELD: Final = 0x70FF_040F
_T32_IMM12_FIELD: Final = 0x70FF_0400
_T32_OFFSET_FIELD: Final = 0x0FFF_0000


def decode_a32_imm16(word: i64) -> i64:
    """Return the constant of a MOVW or a MOVT."""
    return (word >> 4) & 0xF000 | word & 0xFFF


def decode_t32_imm16(word: i64) -> i64:
    """As `decode_a32_imm16`. The first halfword is the high one of `word`."""
    return (word >> 4) & 0xF000 | (word >> 15) & 0x800 | (word >> 4) & 0x700 | word & 0xFF


class _ArmEffects(EffectDecoder):
    def __init__(self, big_endian: bool, pointer_size: i64) -> None:
        super().__init__(big_endian, pointer_size)
        self.call_results = 0x5003  # r0, r1, ip, lr
        self.caller_saved = 0x500F

    def set_sum(self, destination: i64, base: i64, constant: i64, pc: i64, field_mask: i64) -> None:
        if base == _PC:
            self.set_result(SET_ADDRESS, destination, NO_REGISTER, pc + constant, field_mask)
        else:
            self.set_result(ADD, destination, base, constant, field_mask)

    def set_offset_access(self, is_load: bool, base: i64, constant: i64, pc: i64, field_mask: i64) -> None:
        if base == _PC and is_load:
            self.set_access(LOAD_LITERAL, READ, NO_REGISTER, pc + constant, field_mask)
        else:
            self.set_access(ACCESS, READ if is_load else WRITE, base, constant, field_mask)

    def set_indexed_access(self, word: i64, offset: i64, pc: i64, field_mask: i64) -> None:
        """Describe an access whose base and whose P, U, W and L bits are where A32 has them."""
        base = (word >> 16) & 15
        constant = 0 if not word & _PRE_INDEXED else offset if word & _ADDS_OFFSET else -offset
        self.set_offset_access(word & _LOADS != 0, base, constant, pc, field_mask)
        if word & _WRITES_BACK or not word & _PRE_INDEXED:
            self.clobber(base)

    def decode_multiple(self, word: i64) -> None:
        base = (word >> 16) & 15
        if word & (_PRE_INDEXED | _ADDS_OFFSET) == _ADDS_OFFSET:
            self.set_access(ACCESS, READ if word & _LOADS else WRITE, base, 0, 0)
        if word & _LOADS:
            self.clobbered |= word & 0xFFFF
        if word & _WRITES_BACK:
            self.clobber(base)

    def decode_coprocessor(self, word: i64, pc: i64) -> None:
        if word & 0x0F200E00 == 0x0D000A00:  # VLDR, VSTR
            self.set_indexed_access(word, (word & 0xFF) * 4, pc, 0)
        elif not word & 0x02000000:
            self.clobber((word >> 16) & 15)
            if word & 0x0FF00000 == 0x0C500000:  # MRRC, VMOV
                self.clobber((word >> 12) & 15)
        elif word & 0x01100010 == 0x00100010:  # MRC, VMOV
            self.clobber((word >> 12) & 15)


@final
class A32Effects(_ArmEffects):
    def decode_instruction(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        word = i64(read_u32_be(code, offset)) if self.big_endian else i64(read_u32_le(code, offset))
        group, pc = (word >> 25) & 7, address + 8
        if word >> 28 == 15:
            if word >> 24 == 0xF4:  # VLD1 to VST4
                self.clobber((word >> 16) & 15)
        elif group <= 1:
            self._decode_data_processing(word, pc)
        elif group <= 3:
            self._decode_word_or_byte_access(word, pc)
        elif group == 4:
            self.decode_multiple(word)
        elif word & 0x0F000000 == 0x0F000000:  # SVC
            self.clobber(0)
        elif group >= 6:
            self.decode_coprocessor(word, pc)

    def _decode_data_processing(self, word: i64, pc: i64) -> None:
        destination, base = (word >> 12) & 15, (word >> 16) & 15
        operation = word & 0x0FF00000
        if operation == 0x03000000:
            self.set_result(SET_NUMBER, destination, NO_REGISTER, decode_a32_imm16(word), _A32_IMM16_FIELD)
        elif operation == 0x03400000:
            high_half = decode_a32_imm16(word) << 16
            self.set_result(SET_HIGH_HALF, destination, destination, high_half, _A32_IMM16_FIELD)
        elif operation == 0x02800000 or operation == 0x02400000:  # ADD, SUB
            rotation = (word >> 7) & 30
            constant = ((word & 0xFF) >> rotation | (word & 0xFF) << (32 - rotation)) & 0xFFFF_FFFF
            self.set_sum(destination, base, constant if operation == 0x02800000 else -constant, pc, 0xFFF)
        elif word & 0x0FFF0FF0 == 0x008F0000:
            self.set_result(ADD_PC, destination, word & 15, pc, 0)
        elif word & 0x0FFF0FF0 == 0x01A00000:
            self.set_result(COPY, destination, word & 15, 0, 0)
        elif word & 0x02000090 == 0x90 and word & 0x60:
            self._decode_halfword_or_pair_access(word, pc)
        elif word & 0x02000090 == 0x90 or word & 0x03900090 == 0x01000080:  # multiplications and exclusives
            self.clobber(destination)
            self.clobber(destination | 1)
            self.clobber(base)
        elif word & 0x01900000 != 0x01100000:  # not a comparison
            self.clobber(destination)

    def _decode_halfword_or_pair_access(self, word: i64, pc: i64) -> None:
        register = (word >> 12) & 15
        loads_pair = word & (_LOADS | 0x60) == 0x40
        offset = (word >> 4) & 0xF0 | word & 15 if word & 0x00400000 else 0
        self.set_indexed_access(word | _LOADS if loads_pair else word, offset, pc, 0xF0F if offset else 0)
        if loads_pair:
            self.clobber(register + 1)
        if loads_pair or word & _LOADS:
            self.clobber(register)

    def _decode_word_or_byte_access(self, word: i64, pc: i64) -> None:
        register, base = (word >> 12) & 15, (word >> 16) & 15
        if word & 0x02000010 == 0x02000010:  # a media instruction
            self.clobber(register)
            if word & 0x01800000 == 0x01000000:  # a multiplication or a division
                self.clobber(base)
            return
        is_plain_sum = word & 0x03800FF0 == 0x03800000
        if not word & 0x02000000:
            self.set_indexed_access(word, word & 0xFFF, pc, 0xFFF)
            if self.operation == LOAD_LITERAL and not word & 0x00400000:
                self.destination = register
        elif base != _PC:
            self.set_indexed_access(word, 0, pc, 0)
            self.index = word & 15 if is_plain_sum else NO_REGISTER
        elif is_plain_sum:
            self.set_access(ACCESS_FROM_PC, READ if word & _LOADS else WRITE, word & 15, pc, 0)
        if word & _LOADS:
            self.clobber(register)


@final
class T32Effects(_ArmEffects):
    def decode_instruction(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        halfword = self._read_halfword(code, offset)
        if size == 2:
            self._decode_narrow(halfword, address + 4)
        else:
            self._decode_wide(halfword << 16 | self._read_halfword(code, offset + 2), (address + 4) & -4)

    def _read_halfword(self, code: bytes, offset: i64) -> i64:
        return i64(read_u16_be(code, offset)) if self.big_endian else i64(read_u16_le(code, offset))

    def _decode_narrow(self, halfword: i64, pc: i64) -> None:
        group, low_register, high_register = halfword >> 11, halfword & 7, (halfword >> 8) & 7
        if halfword & 0xFFC0 == 0:  # MOVS
            self.set_result(COPY, low_register, (halfword >> 3) & 7, 0, 0)
        elif group <= 3:
            self.clobber(low_register)
        elif group <= 7:
            if group != 5:  # CMP
                self.clobber(high_register)
        elif group == 8:
            self._decode_register_operation(halfword, pc)
        elif group == 9:
            self.set_offset_access(True, _PC, (halfword & 0xFF) * 4, pc & -4, 0xFF)
            self.destination = high_register
            self.clobber(high_register)
        elif group <= 17:
            self._decode_narrow_access(halfword)
        elif group == 20:
            self.set_sum(high_register, _PC, (halfword & 0xFF) * 4, pc & -4, 0xFF)
        elif group == 19 or group == 21:  # LDR and ADD with sp
            self.clobber(high_register)
        elif halfword & 0xFE00 == 0xBC00:  # POP
            self.clobbered = halfword & 0xFF
        elif halfword & 0xF700 == 0xB200:  # an extension or a byte reversal
            self.clobber(low_register)
        elif group == 24 or group == 25:
            self.set_access(ACCESS, READ if group == 25 else WRITE, high_register, 0, 0)
            self.clobbered = halfword & 0xFF if group == 25 else 0
            self.clobber(high_register)
        elif halfword >> 8 == 0xDF:  # SVC
            self.clobber(0)

    def _decode_register_operation(self, halfword: i64, pc: i64) -> None:
        destination, source = (halfword >> 4) & 8 | halfword & 7, (halfword >> 3) & 15
        if halfword < 0x4400:
            if (halfword >> 6) & 15 not in (8, 10, 11):  # TST, CMP, CMN
                self.clobber(halfword & 7)
        elif halfword >> 8 == 0x46:
            self.set_result(COPY, destination, source, 0, 0)
        elif halfword >> 8 == 0x44 and source == _PC:
            self.set_result(ADD_PC, destination, destination, pc, 0)
        elif halfword >> 8 == 0x44:
            self.clobber(destination)

    def _decode_narrow_access(self, halfword: i64) -> None:
        base, group = (halfword >> 3) & 7, halfword >> 12
        is_load = (halfword >> 9) & 7 >= 3 if group == 5 else halfword & 0x800 != 0
        kind: i64 = READ if is_load else WRITE
        if group == 5:
            self.set_access(ACCESS, kind, base, 0, 0)
            self.index = (halfword >> 6) & 7
        else:
            scale: i64 = 4 if group == 6 else 1 if group == 7 else 2
            self.set_access(ACCESS, kind, base, ((halfword >> 6) & 31) * scale, 0x07C0)
        if is_load:
            self.clobber(halfword & 7)

    def _decode_wide(self, word: i64, pc: i64) -> None:
        first_register, second_register = (word >> 12) & 15, (word >> 8) & 15
        if word & 0xFE400000 == 0xE8000000:
            self.decode_multiple(word)
        elif word & 0xFE400000 == 0xE8400000:
            is_pair = word & (_PRE_INDEXED | _WRITES_BACK) != 0
            if is_pair:
                self.set_indexed_access(word, (word & 0xFF) * 4, pc, 0x00FF_0000)
            else:  # an exclusive
                self.clobber(word & 15)
            if word & _LOADS or not is_pair:
                self.clobber(first_register)
                self.clobber(second_register)
        elif word & 0xEC000000 == 0xEC000000:
            self.decode_coprocessor(word, pc)
        elif word & 0xF8008000 == 0xF0000000:
            self._decode_wide_immediate(word, pc)
        elif word & 0xFE000000 == 0xF8000000:
            self._decode_wide_access(word, pc)
        elif word & 0xF8008000 != 0xF0008000 or word & 0xFFE0D000 == 0xF3E08000:  # not a branch, or MRS
            self.clobber(second_register)
            if word >> 23 == 0x1F7:  # a long multiplication
                self.clobber(first_register)

    def _decode_wide_immediate(self, word: i64, pc: i64) -> None:
        destination, base, constant = (word >> 8) & 15, (word >> 16) & 15, decode_t32_imm16(word)
        operation = word & 0xFBF00000
        if operation == 0xF2400000:
            self.set_result(SET_NUMBER, destination, NO_REGISTER, constant, _T32_IMM16_FIELD)
        elif operation == 0xF2C00000:
            self.set_result(SET_HIGH_HALF, destination, destination, constant << 16, _T32_IMM16_FIELD)
        elif operation == 0xF2000000 or (operation == 0xF1000000 and constant & 0xF00 == 0):
            self.set_sum(destination, base, constant & 0xFFF, pc, _T32_IMM12_FIELD)
        elif operation == 0xF2A00000:
            self.set_sum(destination, base, -(constant & 0xFFF), pc, _T32_IMM12_FIELD)
        else:
            self.clobber(destination)

    def _decode_wide_access(self, word: i64, pc: i64) -> None:
        register, base, is_load = (word >> 12) & 15, (word >> 16) & 15, word & _LOADS != 0
        if word & 0x01100000 == 0x01000000:  # VLD1 to VST4
            self.clobber(base)
        elif word & _ADDS_OFFSET or base == _PC:
            offset = word & 0xFFF if word & _ADDS_OFFSET else -(word & 0xFFF)
            self.set_offset_access(is_load, base, offset, pc, _T32_OFFSET_FIELD)
            if self.operation == LOAD_LITERAL and word & 0x00400000:
                self.destination = register
        elif word & 0x800:
            offset = 0 if not word & 0x400 else word & 0xFF if word & 0x200 else -(word & 0xFF)
            self.set_offset_access(is_load, base, offset, pc, 0x00FF_0000)
            if word & 0x100:
                self.clobber(base)
        else:
            self.set_offset_access(is_load, base, 0, pc, 0)
            self.index = NO_REGISTER if word & 0x30 else word & 15
        if is_load:
            self.clobber(register)
