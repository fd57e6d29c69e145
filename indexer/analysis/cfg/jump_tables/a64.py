"""The effects of A64 instructions, by the encodings of the Arm Architecture Reference Manual, C4.1."""

from typing import Final

from mypy_extensions import i64

from cidx.indexer.analysis.cfg.jump_tables.effect import (
    AT_MOST,
    BELOW,
    COPY,
    LIMITED,
    SELECT,
    STACK_POINTER,
    SUM,
    Effect,
)
from cidx.isa.classifier import sign_extend

_ZERO_REGISTER: Final = 31
_CONDITIONS: Final = {0b1001: AT_MOST, 0b1000: -AT_MOST, 0b0011: BELOW, 0b0010: -BELOW}  # LS, HI, LO, HS


def decode_a64_effect(code: bytes, address: int) -> Effect:
    word: i64 = int.from_bytes(code, "little")
    effect = Effect()
    if word & 0x1C00_0000 == 0x1000_0000:
        _decode_immediate_operation(word, address, effect)
    elif word & 0x0E00_0000 == 0x0A00_0000:
        _decode_register_operation(word, effect)
    elif word & 0x0A00_0000 == 0x0800_0000:
        _decode_load_store(word, effect)
    elif word & 0xFF00_0000 == 0x5400_0000:  # B.cond
        effect.condition = _CONDITIONS.get(word & 15, 0)
    elif word & 0xFFFF_FC1F == 0xD61F_0000:  # BR
        effect.source = _get_field(word, 5, 5)
    elif word & 0xFFF0_0000 == 0xD530_0000 or _is_move_from_vector(word):  # MRS
        _mark_written(effect, word & 31)
    elif word & 0x5F20_3C00 == 0x1E20_2000 or word & 0x5F20_0C00 == 0x1E20_0400:  # FCMP, FCCMP
        effect.sets_flags = True
    return effect


def _get_field(word: i64, lowest: i64, bits: i64) -> i64:
    return (word >> lowest) & ((i64(1) << bits) - 1)


def _mark_written(effect: Effect, register: i64) -> None:
    if register != _ZERO_REGISTER:
        effect.destination = register
        effect.written |= i64(1) << register


def _is_move_from_vector(word: i64) -> bool:
    if word & 0x5F20_FC00 == 0x1E20_0000:  # between floating point and integer: not SCVTF, UCVTF or FMOV in
        opcode = _get_field(word, 16, 3)
        return opcode != 2 and opcode != 3 and opcode != 7
    return word & 0xBFE0_EC00 == 0x0E00_2C00  # SMOV, UMOV


def _decode_immediate_operation(word: i64, address: i64, effect: Effect) -> None:
    group = _get_field(word, 23, 3)
    operation = _get_field(word, 29, 2)
    source = _get_field(word, 5, 5)
    bits: i64 = 64 if word >> 31 else 32
    _mark_written(effect, word & 31)
    if group <= 1:  # ADR, ADRP
        distance = sign_extend(word >> 5, 19) << 2 | operation
        effect.kind = SUM
        effect.offset = (address & ~0xFFF) + (distance << 12) if word >> 31 else address + distance
        effect.is_pc_relative = True
    elif group == 2:  # ADD, ADDS, SUB, SUBS
        value = _get_field(word, 10, 12) << (12 * _get_field(word, 22, 1))
        effect.kind, effect.base, effect.offset = SUM, source, -value if operation & 2 else value
        effect.sets_flags = operation & 1 != 0
        if operation == 3:
            effect.compared, effect.limit = source, value
        elif word & 31 == STACK_POINTER and not effect.sets_flags:
            effect.written |= i64(1) << STACK_POINTER
            effect.releases_stack = operation == 0
    elif group == 4:  # AND, ORR, EOR, ANDS
        effect.sets_flags = operation == 3
        ones = _get_field(word, 10, 6) + 1
        if (operation == 0 or operation == 3) and _get_field(word, 22, 1) == word >> 31 and ones < 32:
            _apply_low_bit_mask(effect, source, ones if _get_field(word, 16, 6) == 0 else 0)
    elif group == 5 and operation == 2:  # MOVZ
        effect.kind, effect.offset = SUM, _get_field(word, 5, 16) << (16 * _get_field(word, 21, 2))
    elif group == 6 and operation != 1:  # SBFM, UBFM
        rotation = _get_field(word, 16, 6)
        top = _get_field(word, 10, 6)
        if rotation == 0 and (top == 7 or top == 15 or top == 31):
            effect.kind, effect.source, effect.width = COPY, source, (top + 1) >> 3
            effect.signed = operation == 0
        elif rotation <= top and operation == 2:
            effect.kind, effect.limit = LIMITED, (i64(1) << (top - rotation + 1)) - 1
        elif rotation > top and bits - rotation <= 3:
            effect.kind, effect.index, effect.shift = SUM, source, bits - rotation


def _apply_low_bit_mask(effect: Effect, source: i64, bit_count: i64) -> None:
    if bit_count == 8 or bit_count == 16:
        effect.kind, effect.source, effect.width = COPY, source, bit_count >> 3
    elif bit_count:
        effect.kind, effect.limit = LIMITED, (i64(1) << bit_count) - 1


def _decode_register_operation(word: i64, effect: Effect) -> None:
    sets_flags = _get_field(word, 29, 1) != 0
    if word & 0x1FE0_0000 == 0x1A40_0000:  # CCMP, CCMN
        effect.sets_flags = True
        return
    _mark_written(effect, word & 31)
    effect.sets_flags = _get_field(word, 29, 2) == 3 if word & 0x1F00_0000 == 0x0A00_0000 else sets_flags
    second_source = _get_field(word, 16, 5)
    if word & 0x7FE0_FFE0 == 0x2A00_03E0:  # MOV
        effect.kind, effect.source = LIMITED if second_source == _ZERO_REGISTER else COPY, second_source
    elif word & 0x7FE0_0C00 == 0x1A80_0000:  # CSEL
        effect.kind = SELECT
    elif word & 0x7FE0_0000 == 0x0B00_0000:  # ADD with a left shift
        effect.kind, effect.base, effect.index = SUM, _get_field(word, 5, 5), second_source
        effect.shift = _get_field(word, 10, 6)
    elif word & 0x7FE0_0000 == 0x0B20_0000:  # ADD with an extension
        effect.kind, effect.base, effect.index = SUM, _get_field(word, 5, 5), second_source
        effect.shift = _get_field(word, 10, 3)
        effect.width, effect.signed = i64(1) << _get_field(word, 13, 2), _get_field(word, 15, 1) != 0


def _decode_load_store(word: i64, effect: Effect) -> None:
    register = word & 31
    is_general = _get_field(word, 26, 1) == 0
    group = _get_field(word, 28, 2)
    effect.base = _get_field(word, 5, 5)
    if group == 3:
        _decode_single_transfer(word, effect)
    elif group == 2:  # pairs
        if _get_field(word, 22, 1) and is_general:
            _mark_written(effect, _get_field(word, 10, 5))
            _mark_written(effect, register)
        if _get_field(word, 23, 1):
            _apply_writeback(effect, sign_extend(word >> 15, 7))
    elif is_general:  # literal, exclusive and ordered
        _mark_written(effect, register)
        if group == 0:
            _mark_written(effect, _get_field(word, 16, 5))
            _mark_written(effect, _get_field(word, 10, 5))


def _decode_single_transfer(word: i64, effect: Effect) -> None:
    register = word & 31
    size = word >> 30
    operation = _get_field(word, 22, 2)
    mode = _get_field(word, 10, 2)
    is_plain = True
    if _get_field(word, 24, 1):
        effect.offset = _get_field(word, 10, 12) << size
    elif not _get_field(word, 21, 1):
        effect.offset = sign_extend(word >> 12, 9)
        if mode & 1:
            _apply_writeback(effect, effect.offset)
            is_plain = False
    elif mode == 2:
        effect.index, effect.shift = _get_field(word, 16, 5), size * _get_field(word, 12, 1)
    else:  # atomic or authenticated
        _mark_written(effect, register)
        return
    if _get_field(word, 26, 1) or (size == 3 and operation == 2):  # a vector register, or PRFM
        return
    if operation:
        _mark_written(effect, register)
        effect.source = effect.get_memory_location()
    else:
        effect.destination, effect.source = effect.get_memory_location(), register
    if is_plain and register != _ZERO_REGISTER:
        effect.kind, effect.width, effect.signed = COPY, i64(1) << size, operation >= 2


def _apply_writeback(effect: Effect, step: i64) -> None:
    effect.written |= i64(1) << effect.base
    effect.releases_stack = effect.base == STACK_POINTER and step > 0
