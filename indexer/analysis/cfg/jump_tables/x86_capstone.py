"""Decoding an x86 instruction for the jump table analysis with capstone, where iced-x86 is not installed."""

from typing import Any

from capstone import CS_ARCH_X86, CS_MODE_32, CS_MODE_64, Cs, x86_const

from cidx.core.addresses import to_signed, to_unsigned
from cidx.indexer.analysis.cfg.jump_tables.effect import NO_LOCATION, Effect
from cidx.indexer.analysis.cfg.jump_tables.x86_instruction import REGISTER_LOCATIONS, X86Instruction

_REGISTER_NAMES = [
    *([f"R{letter}X", f"E{letter}X", f"{letter}X", f"{letter}L", f"{letter}H"] for letter in "ACDB"),
    *([f"R{name}", f"E{name}", name, f"{name}L"] for name in ("SP", "BP", "SI", "DI")),
    *([f"R{number}{suffix}" for suffix in ("", "D", "W", "B")] for number in range(8, 16)),
]
_LOCATIONS = {
    getattr(x86_const, f"X86_REG_{name}"): location
    for location, names in zip(REGISTER_LOCATIONS, _REGISTER_NAMES, strict=True)
    for name in names
}
_HIGH_BYTES = {getattr(x86_const, f"X86_REG_{letter}H") for letter in "ACDB"}
_ALL_REGISTERS = sum(1 << location for location in REGISTER_LOCATIONS)
# capstone's access flags are unreliable, so a first operand counts as written unless it is known not to be.
_READ_ONLY = {"bt", "call", "cmp", "div", "idiv", "jmp", "mul", "nop", "push", "test"}
_READ_ONLY |= {"prefetchnta", "prefetcht0", "prefetcht1", "prefetcht2", "prefetchw"}
# The writes that capstone omits, with a bit for each register.
_OMITTED_WRITES = {"cmpxchg": 1 << 0, "rdpkru": 1 << 0 | 1 << 2, "syscall": 1 << 1 | 1 << 11}
_DECODERS = {32: Cs(CS_ARCH_X86, CS_MODE_32), 64: Cs(CS_ARCH_X86, CS_MODE_64)}
_DECODERS[32].detail = _DECODERS[64].detail = True


def decode_instruction(code: bytes, address: int, effect: Effect, bits: int = 64) -> X86Instruction:
    """Decode `code`, and store in `effect` what it writes and the address of its memory operand."""
    instruction = next(_DECODERS[bits].disasm(code, to_unsigned(address), 1), None)
    if instruction is None:
        effect.written, effect.sets_flags = _ALL_REGISTERS, True
        return X86Instruction("", NO_LOCATION, NO_LOCATION, 0, 0, None, False)
    mnemonic, operands = instruction.insn_name(), instruction.operands
    written = instruction.regs_access()[1]
    effect.sets_flags = x86_const.X86_REG_EFLAGS in written or mnemonic in (
        "cmpxchg",
        "syscall",
        "test",
        "xadd",
    )
    effect.written = _OMITTED_WRITES.get(mnemonic, 0)
    for register in written:
        if register in _LOCATIONS and mnemonic not in ("cmp", "test"):
            effect.written |= 1 << _LOCATIONS[register]
    first, second, *_ = [
        *(_get_location(instruction, operand, effect) for operand in operands[:2]),
        NO_LOCATION,
        NO_LOCATION,
    ]
    has_immediate = len(operands) == 2 and operands[1].type == x86_const.X86_OP_IMM
    return X86Instruction(
        "cmov" if mnemonic.startswith("cmov") else mnemonic.replace("movabs", "mov"),
        first,
        second,
        0 if first == NO_LOCATION else operands[0].size,
        0 if second == NO_LOCATION else operands[1].size,
        operands[1].imm if has_immediate else None,
        mnemonic not in _READ_ONLY and not (mnemonic == "imul" and len(operands) == 1),
    )


def _get_location(instruction: Any, operand: Any, effect: Effect) -> int:
    """Return the location that `operand` names, and store the address of a memory operand in `effect`."""
    if operand.type == x86_const.X86_OP_REG:
        return NO_LOCATION if operand.reg in _HIGH_BYTES else _LOCATIONS.get(operand.reg, NO_LOCATION)
    if operand.type != x86_const.X86_OP_MEM:
        return NO_LOCATION
    memory = operand.mem
    effect.base, effect.index = (
        _LOCATIONS.get(memory.base, NO_LOCATION),
        _LOCATIONS.get(memory.index, NO_LOCATION),
    )
    effect.shift = memory.scale.bit_length() - 1
    effect.is_pc_relative = memory.base == x86_const.X86_REG_RIP
    origin = instruction.address + instruction.size if effect.is_pc_relative else 0
    effect.offset = to_signed(to_unsigned(origin + memory.disp))
    return effect.get_memory_location()
