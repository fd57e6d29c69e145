"""AMD GPU code. Opcodes and lengths change with every generation, so both come from the decoder's text."""

import re
from collections.abc import Callable
from typing import Final, final

from librt.strings import read_i16_le, read_u32_le
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, BRANCH, CALL, DATA, PLAIN, RETURN, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS_INDIRECTLY,
    RETURNS_BY_IMPLICATION,
    sign_extend,
)
from cidx.isa.instruction_texts import format_data_directive
from cidx.isa.model import (
    DIRECT_JUMP,
    FLOW_MASK,
    IMPLIED_RETURN,
    INDIRECT_JUMP,
    LINKS,
    MAX_ROW_SIZE,
    PADDING,
    SIZE_SHIFT,
)
from cidx.isa.splitter import RowBuilder

ISA: Final = "amdgcn"
MAX_INSTRUCTION_SIZE: Final = 20
MAX_CACHE_SIZE: Final = 100_000
NO_REGISTER: Final = -1
FIRST_CALLEE_SAVED: Final = 32
EXEC_LO: Final = b"\x7e"

SCALAR_REGISTERS: Final = re.compile(r"s\[?(\d+)(?::(\d+)\])?(?: |$)")
NUMBER: Final = re.compile(r"-?\d+|0x[0-9a-f]+")
WRITES_SECOND_OPERAND: Final = re.compile(r"v_(\w+_co_|addc|subb|div_scale|mad_[iu]64|(add|sub|subrev)_u32)")

# An instruction's role in computing an address from the program counter.
NO_ROLE: Final = 0
GETS_PC: Final = 1
EXTENDS_SIGN: Final = 2
ADDS_LOW: Final = 3
ADDS_HIGH: Final = 4
ROLES: Final = {
    "s_getpc_b64": GETS_PC,
    "s_get_pc_i64": GETS_PC,
    "s_sext_i32_i16": EXTENDS_SIGN,
    "s_add_u32": ADDS_LOW,
    "s_add_co_u32": ADDS_LOW,
    "s_addc_u32": ADDS_HIGH,
    "s_add_co_ci_u32": ADDS_HIGH,
}


def _classify_text(mnemonic: str, operands: str) -> i64:
    if mnemonic == "s_branch":
        return BRANCH | DIRECT_JUMP
    if mnemonic in ("s_cbranch_g_fork", "s_cbranch_join"):
        return JUMPS_INDIRECTLY | CONDITIONAL_BY_ENCODING
    if mnemonic.startswith(("s_cbranch_", "s_subvector_loop_")):
        return BRANCH | DIRECT_JUMP | CONDITIONAL_BY_ENCODING
    if mnemonic.startswith("s_call_"):
        return CALL | DIRECT_JUMP | LINKS
    if mnemonic in ("s_swappc_b64", "s_swap_pc_i64"):
        return CALLS_INDIRECTLY
    if mnemonic in ("s_setpc_b64", "s_set_pc_i64"):
        return RETURNS_BY_IMPLICATION if operands == "s[30:31]" else JUMPS_INDIRECTLY
    if mnemonic.startswith(("s_endpgm", "s_rfe_")):
        return RETURN
    if mnemonic == "s_code_end" or mnemonic == "v_illegal":
        return TRAP | PADDING
    if mnemonic == "s_trap" and operands == "2":  # the handler ends the wave; other trap ids resume
        return TRAP
    if mnemonic.startswith("s_barrier"):
        return BARRIER
    if mnemonic.startswith(("s_wait", "s_sleep")):
        return WAIT
    return PADDING if mnemonic == "s_nop" else PLAIN


def _parse_registers(operand: str) -> tuple[i64, i64]:
    """Return the first and last scalar register that `operand` names, or NO_REGISTER for both."""
    match = SCALAR_REGISTERS.match(operand)
    if match is None:
        return NO_REGISTER, NO_REGISTER
    return int(match[1]), int(match[2] or match[1])


@final
class Instruction:
    def __init__(self, size: i64, mnemonic: str, operands: str) -> None:
        self.size = size
        self.mnemonic = mnemonic
        self.operands = operands
        self.traits: i64 = _classify_text(mnemonic, operands) | min(size, i64(MAX_ROW_SIZE)) << SIZE_SHIFT
        self.role: i64 = ROLES.get(mnemonic, NO_ROLE)
        self.form: i64 = 0
        self.form_owner: object = None  # the identity of the sweep in which `form` is valid

    def get_operand(self, index: i64) -> str:
        operands = self.operands.split(", ")
        return operands[index] if -len(operands) <= index < len(operands) else ""


@final
class PointerTracker:
    """Tracks the scalar register pairs that hold an address computed from the program counter."""

    def __init__(self) -> None:
        self.values: dict[int, int] = {}  # keyed by the pair's lower register

    def update(self, instruction: Instruction, address: i64) -> None:
        flow = instruction.traits & FLOW_MASK
        first, last = _parse_registers(instruction.get_operand(0))
        if instruction.role == GETS_PC and first != NO_REGISTER:
            self.values[first] = address + 4
        elif flow == CALL:
            self._invalidate(0, FIRST_CALLEE_SAVED - 1)
        elif flow != PLAIN and flow != WAIT and flow != BARRIER:
            self.values.clear()
        elif not self._apply_addition(instruction, first):
            self._invalidate(first, last)
            if WRITES_SECOND_OPERAND.match(instruction.mnemonic):
                first, last = _parse_registers(instruction.get_operand(1))
                self._invalidate(first, last)

    def _apply_addition(self, instruction: Instruction, register: i64) -> bool:
        role = instruction.role
        pair = register if role == ADDS_LOW else register - 1
        if (
            role == NO_ROLE
            or pair not in self.values
            or instruction.get_operand(0) != instruction.get_operand(1)
        ):
            return False
        if role == EXTENDS_SIGN:
            return True
        if not NUMBER.fullmatch(instruction.get_operand(2)):
            return False
        addend: i64 = int(instruction.get_operand(2), 0) & 0xFFFF_FFFF
        value: i64 = self.values[pair]
        self.values[pair] = value + (addend if role == ADDS_LOW else sign_extend(addend, 32) << 32)
        return True

    def _invalidate(self, first: i64, last: i64) -> None:
        if first != NO_REGISTER:
            for pair in range(first - 1, last + 1):
                self.values.pop(pair, None)


@final
class AmdWalker:
    """Decodes code for one GPU model, and caches instructions across sweeps."""

    def __init__(self) -> None:
        self._decoded_cache: dict[bytes, Instruction] = {}
        self._undecodable_cache: dict[bytes, Instruction] = {}  # keyed by the decoder's whole input

    def walk(
        self, rows: RowBuilder, code: bytes, address: i64, decode: Callable[[bytes], tuple[int, str]]
    ) -> None:
        length: i64 = len(code)
        offset = min(-address & 3, length)
        rows.add_data(code[:offset], address, ISA, False)
        pointers = PointerTracker()
        while offset + 4 <= length:
            instruction = self._decode_instruction(code, offset, decode)
            if instruction.form_owner is not rows.identity:
                instruction.form_owner = rows.identity
                instruction.form = _intern_form(rows, instruction, instruction.traits)
            instruction_address = address + offset
            form = instruction.form
            target: i64 = NO_VALUE
            if instruction.traits & DIRECT_JUMP:
                target = instruction_address + 4 + 4 * i64(read_i16_le(code, offset))
            elif instruction.traits & INDIRECT_JUMP:
                target = pointers.values.get(_parse_registers(instruction.get_operand(-1))[0], NO_VALUE)
                if target != NO_VALUE and instruction.traits & LINKS == 0:  # a far jump or a tail call
                    form = _intern_form(
                        rows, instruction, instruction.traits & ~(FLOW_MASK | IMPLIED_RETURN) | BRANCH
                    )
            rows.add_form(instruction_address, form, target)
            if instruction.size > MAX_ROW_SIZE:  # the last address registers of an image instruction
                rows.add_data(
                    code[offset + MAX_ROW_SIZE : offset + instruction.size],
                    instruction_address + MAX_ROW_SIZE,
                    ISA,
                    False,
                )
            if instruction.role == GETS_PC or len(pointers.values) > 0:
                pointers.update(instruction, instruction_address)
            offset += instruction.size
        rows.add_data(code[offset:], address + offset, ISA, False)

    def _decode_instruction(
        self, code: bytes, offset: i64, decode: Callable[[bytes], tuple[int, str]]
    ) -> Instruction:
        for end in range(offset + 4, min(offset + MAX_INSTRUCTION_SIZE, i64(len(code))) + 1, 4):
            cached = self._decoded_cache.get(code[offset:end])
            if cached is not None:
                return cached
        window = code[offset : offset + MAX_INSTRUCTION_SIZE]
        if window in self._undecodable_cache:
            return self._undecodable_cache[window]
        if len(self._decoded_cache) + len(self._undecodable_cache) > MAX_CACHE_SIZE:
            self._decoded_cache.clear()
            self._undecodable_cache.clear()
        word = i64(read_u32_le(window, 0))
        size, text = decode(window)
        if size == 0 and word & 0xFF0000FF == 0xD4000000:
            # LLVM 22 requires exec in the unused destination of v_cmpx, where earlier releases put 0.
            size, text = decode(EXEC_LO + window[1:])
            size = size if text.startswith("v_cmpx") else 0
        if word == 0 and text != "v_illegal":
            # Linker padding. Before gfx10 it decodes as a v_cndmask_b32 that exceeds the constant bus limit.
            mnemonic, operands = format_data_directive(window[:4], False)
            self._decoded_cache[window[:4]] = instruction = Instruction(4, mnemonic, operands)
            instruction.traits |= DATA
            return instruction
        if size == 0:
            size = 8 if _has_second_word(word) and len(window) >= 8 else 4
            mnemonic, operands = format_data_directive(window[:size], False)
            self._undecodable_cache[window] = instruction = Instruction(size, mnemonic, operands)
            return instruction
        mnemonic, _, operands = text.partition(" ")
        instruction = Instruction(size, mnemonic, operands)
        # Do not cache bytes that could be the prefix of a longer instruction at another address.
        if (size < len(window) or size == MAX_INSTRUCTION_SIZE) and not (
            size == 4 and _can_be_extended(word)
        ):
            self._decoded_cache[window[:size]] = instruction
        return instruction


def _intern_form(rows: RowBuilder, instruction: Instruction, traits: i64) -> i64:
    return rows.forms.intern(instruction.mnemonic, instruction.operands, traits, ISA)


def _has_second_word(word: i64) -> bool:
    """Return whether the encoding of `word` has 64 bits or more in every generation that uses it."""
    encoding = word >> 26
    return encoding >= 0x36 or encoding == 0x30 or encoding == 0x31 or encoding == 0x34 or word >> 24 == 0xD3


def _can_be_extended(word: i64) -> bool:
    """Return whether `word` is a vector instruction whose first source selects a DPP or SDWA word."""
    source = word & 0x1EF
    return word >> 31 == 0 and (source == 0xE9 or source == 0xEA)
