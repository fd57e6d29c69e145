"""Executing call-frame instructions (DWARF 5, 6.4.2), which give the rules that recover the caller's registers."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.unwind.entries import POINTER_BASE_MASK, Fde, read_block, read_pointer

# DW_CFA_*. The first three have an operand in their low six bits.
_ADVANCE_LOC, _OFFSET, _RESTORE = 0x40, 0x80, 0xC0
_NOP, _SET_LOC = 0x00, 0x01
_ADVANCE_SIZES = {0x02: 1, 0x03: 2, 0x04: 4}
_OFFSET_EXTENDED, _RESTORE_EXTENDED, _UNDEFINED, _SAME_VALUE, _REGISTER = range(0x05, 0x0A)
_REMEMBER_STATE, _RESTORE_STATE, _DEF_CFA, _DEF_CFA_REGISTER, _DEF_CFA_OFFSET = range(0x0A, 0x0F)
_DEF_CFA_EXPRESSION, _EXPRESSION, _OFFSET_EXTENDED_SF, _DEF_CFA_SF, _DEF_CFA_OFFSET_SF = range(0x0F, 0x14)
_VAL_OFFSET, _VAL_OFFSET_SF, _VAL_EXPRESSION = range(0x14, 0x17)
_NEGATE_RA_STATE_WITH_PC, _NEGATE_RA_STATE, _GNU_ARGS_SIZE, _GNU_NEGATIVE_OFFSET_EXTENDED = range(0x2C, 0x30)
_MAX_REGISTER = 255
_MAX_REMEMBERED_STATES = 64


class RegisterRule(NamedTuple):
    """`operand` is an offset from the CFA or a register number. A register without a rule keeps its value."""

    kind: Literal["undefined", "offset", "val_offset", "register", "expression", "val_expression"]
    operand: int = 0
    expression: bytes = b""


class CfaRule(NamedTuple):
    """The canonical frame address: the value of `expression` if there is one, or else a register plus `offset`."""

    register: int = -1
    offset: int = 0
    expression: bytes | None = None


class FrameRules(NamedTuple):
    """One row of the call-frame table. It applies from the end of the previous row to the address `end`."""

    end: int
    cfa: CfaRule
    registers: dict[int, RegisterRule]


class _Interpreter:
    def __init__(self, fde: Fde, address_size: int, big_endian: bool) -> None:
        self._cie, self._address_size, self._big_endian = fde.cie, address_size, big_endian
        self._address = fde.start
        self.cfa = CfaRule()
        self.registers: dict[int, RegisterRule] = {}
        self.initial_registers: dict[int, RegisterRule] = {}
        self._remembered: list[tuple[CfaRule, dict[int, RegisterRule]]] = []

    def iter_row_ends(self, instructions: bytes) -> Iterator[int]:
        """Execute `instructions`, and yield the address at which each row ends while its rules are current."""
        cursor = Cursor(instructions, 0, self._big_endian)
        while cursor.offset < len(instructions):
            opcode = cursor.read_byte()
            if opcode & 0xC0 == _ADVANCE_LOC:
                self._address += (opcode & 0x3F) * self._cie.code_alignment
            elif opcode in _ADVANCE_SIZES:
                self._address += cursor.read_unsigned(_ADVANCE_SIZES[opcode]) * self._cie.code_alignment
            elif opcode == _SET_LOC and not self._cie.pointer_encoding & POINTER_BASE_MASK:
                self._address = read_pointer(cursor, self._cie.pointer_encoding, 0, self._address_size)
            else:
                self._execute(opcode, cursor)
                continue
            yield self._address

    def _execute(self, opcode: int, cursor: Cursor) -> None:
        factor = self._cie.data_alignment
        if opcode & 0xC0 == _OFFSET:
            self.registers[opcode & 0x3F] = RegisterRule("offset", cursor.read_uleb() * factor)
        elif opcode & 0xC0 == _RESTORE:
            self._set_rule(opcode & 0x3F, self.initial_registers.get(opcode & 0x3F))
        elif opcode in (_NOP, _NEGATE_RA_STATE, _NEGATE_RA_STATE_WITH_PC):
            pass  # an unwinder that only strips AArch64 return addresses need not know which are signed
        elif opcode == _DEF_CFA:
            self.cfa = CfaRule(cursor.read_uleb(), cursor.read_uleb())
        elif opcode == _DEF_CFA_SF:
            self.cfa = CfaRule(cursor.read_uleb(), cursor.read_sleb() * factor)
        elif opcode == _DEF_CFA_REGISTER:
            self.cfa = CfaRule(cursor.read_uleb(), self.cfa.offset)
        elif opcode == _DEF_CFA_OFFSET:
            self.cfa = self.cfa._replace(offset=cursor.read_uleb())
        elif opcode == _DEF_CFA_OFFSET_SF:
            self.cfa = self.cfa._replace(offset=cursor.read_sleb() * factor)
        elif opcode == _DEF_CFA_EXPRESSION:
            self.cfa = self.cfa._replace(expression=read_block(cursor))
        elif opcode == _REMEMBER_STATE:
            if len(self._remembered) == _MAX_REMEMBERED_STATES:
                raise DwarfFormatError(f"DW_CFA_remember_state nests over {_MAX_REMEMBERED_STATES} deep")
            self._remembered.append((self.cfa, self.registers.copy()))
        elif opcode == _RESTORE_STATE:
            if not self._remembered:
                raise DwarfFormatError("DW_CFA_restore_state has no remembered state")
            self.cfa, self.registers = self._remembered.pop()
        elif opcode == _GNU_ARGS_SIZE:
            cursor.read_uleb()
        elif _OFFSET_EXTENDED <= opcode <= _VAL_EXPRESSION or opcode == _GNU_NEGATIVE_OFFSET_EXTENDED:
            register = cursor.read_uleb()
            self._set_rule(register, self._read_rule(opcode, register, cursor))
        else:
            raise UnsupportedDwarfEncoding(f"the call-frame instruction {opcode:#x} is unsupported")

    def _read_rule(self, opcode: int, register: int, cursor: Cursor) -> RegisterRule | None:
        if opcode == _SAME_VALUE:
            return None
        if opcode == _RESTORE_EXTENDED:
            return self.initial_registers.get(register)
        if opcode == _UNDEFINED:
            return RegisterRule("undefined")
        if opcode == _REGISTER:
            return RegisterRule("register", cursor.read_uleb())
        if opcode in (_EXPRESSION, _VAL_EXPRESSION):
            return RegisterRule(
                "expression" if opcode == _EXPRESSION else "val_expression", 0, read_block(cursor)
            )
        offset = cursor.read_sleb() if opcode in (_OFFSET_EXTENDED_SF, _VAL_OFFSET_SF) else cursor.read_uleb()
        return RegisterRule(
            "val_offset" if opcode in (_VAL_OFFSET, _VAL_OFFSET_SF) else "offset",
            (-offset if opcode == _GNU_NEGATIVE_OFFSET_EXTENDED else offset) * self._cie.data_alignment,
        )

    def _set_rule(self, register: int, rule: RegisterRule | None) -> None:
        if rule is None:
            self.registers.pop(register, None)
        elif 0 <= register <= _MAX_REGISTER:
            self.registers[register] = rule


def iter_frame_rules(fde: Fde, address_size: int = 8, big_endian: bool = False) -> Iterator[FrameRules]:
    """Yield the rows of `fde` in address order. Invalid instructions raise one of CURSOR_ERRORS."""
    interpreter = _Interpreter(fde, address_size, big_endian)
    for instructions in (fde.cie.instructions, fde.instructions):
        interpreter.initial_registers = interpreter.registers.copy()
        for end in interpreter.iter_row_ends(instructions):
            yield FrameRules(end, interpreter.cfa, interpreter.registers.copy())
    yield FrameRules(fde.end, interpreter.cfa, interpreter.registers)


def find_frame_rules(fde: Fde, address: int) -> FrameRules:
    """Return the row for `address`, which must be within `fde`, in a 64-bit little-endian object."""
    return next(rules for rules in iter_frame_rules(fde) if address < rules.end)
