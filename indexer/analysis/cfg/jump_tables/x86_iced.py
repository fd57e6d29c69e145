"""Decoding an x86 instruction for the jump table analysis with iced-x86."""

from iced_x86 import (
    ConditionCode,
    Decoder,
    Instruction,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from cidx.core.addresses import to_signed, to_unsigned
from cidx.indexer.analysis.cfg.jump_tables.effect import NO_LOCATION, Effect
from cidx.indexer.analysis.cfg.jump_tables.x86_instruction import REGISTER_LOCATIONS, X86Instruction

_LOCATIONS = {
    register: REGISTER_LOCATIONS[RegisterExt.full_register(register) - Register.RAX]  # type: ignore[arg-type]
    for register in range(Register.AL, Register.R15 + 1)
}
_HIGH_BYTES = {Register.AH, Register.BH, Register.CH, Register.DH}
_WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
_IMMEDIATES = range(OpKind.IMMEDIATE8, OpKind.IMMEDIATE32TO64 + 1)
_MNEMONICS = {number: name.lower() for name, number in vars(Mnemonic).items() if name.isupper()}
_INFO = InstructionInfoFactory()


def decode_instruction(code: bytes, address: int, effect: Effect, bits: int = 64) -> X86Instruction:
    """Decode `code`, and store in `effect` what it writes and the address of its memory operand."""
    instruction = Decoder(bits, code, ip=to_unsigned(address)).decode()
    info = _INFO.info(instruction)
    effect.sets_flags = instruction.rflags_modified != 0
    for used in info.used_registers():
        if used.access in _WRITES and used.register in _LOCATIONS:
            effect.written |= 1 << _LOCATIONS[used.register]
    first, second = _get_location(instruction, 0, effect), _get_location(instruction, 1, effect)
    has_immediate = instruction.op_count == 2 and instruction.op1_kind in _IMMEDIATES
    is_conditional_move = second != NO_LOCATION and instruction.condition_code != ConditionCode.NONE
    return X86Instruction(
        "cmov" if is_conditional_move else _MNEMONICS[instruction.mnemonic],
        first,
        second,
        0 if first == NO_LOCATION else _get_width(instruction, 0),
        0 if second == NO_LOCATION else _get_width(instruction, 1),
        instruction.immediate(1) if has_immediate else None,
        info.op0_access in _WRITES,
    )


def _get_location(instruction: Instruction, operand: int, effect: Effect) -> int:
    """Return the location that `operand` names, and store the address of a memory operand in `effect`."""
    if operand >= instruction.op_count:
        return NO_LOCATION
    kind = instruction.op_kind(operand)
    if kind == OpKind.REGISTER:
        register = instruction.op_register(operand)
        return NO_LOCATION if register in _HIGH_BYTES else _LOCATIONS.get(register, NO_LOCATION)
    if kind != OpKind.MEMORY:
        return NO_LOCATION
    effect.base = _LOCATIONS.get(instruction.memory_base, NO_LOCATION)
    effect.index = _LOCATIONS.get(instruction.memory_index, NO_LOCATION)
    effect.shift = instruction.memory_index_scale.bit_length() - 1
    effect.offset = to_signed(instruction.memory_displacement)
    effect.is_pc_relative = instruction.is_ip_rel_memory_operand
    return effect.get_memory_location()


def _get_width(instruction: Instruction, operand: int) -> int:
    if instruction.op_kind(operand) == OpKind.REGISTER:
        return RegisterExt.size(instruction.op_register(operand))
    return MemorySizeExt.size(instruction.memory_size)
