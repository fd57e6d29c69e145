"""The effects of x86-64 and i386 instructions."""

from cidx.core.addresses import to_signed, to_unsigned
from cidx.indexer.analysis.cfg.jump_tables.effect import (
    AT_MOST,
    BELOW,
    COPY,
    LIMITED,
    NO_LOCATION,
    SELECT,
    STACK_POINTER,
    SUM,
    Effect,
)
from cidx.indexer.analysis.cfg.jump_tables.x86_instruction import REGISTER_LOCATIONS, X86Instruction
from cidx.isa.decoders.capstone import has_iced

if has_iced():
    from cidx.indexer.analysis.cfg.jump_tables.x86_iced import decode_instruction
else:
    from cidx.indexer.analysis.cfg.jump_tables.x86_capstone import decode_instruction

_CONDITIONS = {"jbe": AT_MOST, "ja": -AT_MOST, "jb": BELOW, "jae": -BELOW}
_COPIES = {"mov": False, "movzx": False, "movsx": True, "movsxd": True}


def decode_x86_effect(code: bytes, address: int, bits: int = 64) -> Effect:
    effect = Effect()
    instruction = decode_instruction(code, address, effect, bits)
    mnemonic, first, second = instruction.mnemonic, instruction.first, instruction.second
    effect.condition = _CONDITIONS.get(mnemonic, 0)
    if instruction.writes_first:
        effect.destination = first

    if mnemonic in ("pop", "leave"):
        effect.releases_stack = True
    elif mnemonic == "cdqe":
        effect.kind, effect.width, effect.signed = COPY, 4, True
        effect.destination = effect.source = REGISTER_LOCATIONS[0]
    elif first == NO_LOCATION:
        pass
    elif mnemonic == "jmp":
        effect.source, effect.width = first, bits // 8
    elif instruction.immediate is not None:
        _decode_immediate_operation(instruction, to_signed(to_unsigned(instruction.immediate)), effect)
    elif second == NO_LOCATION:
        pass
    elif mnemonic in _COPIES:
        effect.kind, effect.source, effect.signed = COPY, second, _COPIES[mnemonic]
        effect.width = instruction.second_width
    elif mnemonic == "lea":
        effect.kind = SUM
    elif mnemonic == "add":
        _set_sum(effect, first, second, 0, 0)
    elif mnemonic == "xor" and first == second:
        effect.kind = LIMITED
    elif mnemonic == "cmov":
        effect.kind = SELECT
    return effect


def _decode_immediate_operation(instruction: X86Instruction, value: int, effect: Effect) -> None:
    mnemonic, location, bits = instruction.mnemonic, instruction.first, 8 * instruction.first_width
    unsigned = to_signed(value & ((1 << bits) - 1))
    if mnemonic in ("cmp", "sub"):
        effect.compared, effect.limit = location, unsigned
    elif mnemonic == "mov":
        _set_sum(effect, NO_LOCATION, NO_LOCATION, 0, unsigned)
    elif mnemonic == "add":
        _set_sum(effect, location, NO_LOCATION, 0, value)
        effect.releases_stack = location == STACK_POINTER and value > 0
    elif mnemonic == "shl" and value <= 3:
        _set_sum(effect, NO_LOCATION, location, value, 0)
    elif mnemonic == "and":
        effect.kind, effect.limit = LIMITED, unsigned
    elif mnemonic == "shr" and 0 < value < bits:
        effect.kind, effect.limit = LIMITED, (1 << (bits - value)) - 1


def _set_sum(effect: Effect, base: int, index: int, shift: int, offset: int) -> None:
    effect.kind, effect.base, effect.index, effect.shift, effect.offset = SUM, base, index, shift, offset
