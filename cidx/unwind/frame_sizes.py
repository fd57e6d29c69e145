"""The stack frame size of each FDE: the largest distance from the stack pointer to the canonical frame address.

A build runs this on every function, so unlike `rules` it follows only the CFA rule and skips the register rules.
"""

from typing import Final, NamedTuple, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import CURSOR_ERRORS, Cursor
from cidx.unwind.entries import Cie, Fde

# DW_CFA_* (DWARF 5, 7.24)
_ADVANCE_LOC1: Final = 0x02
_ADVANCE_LOC4: Final = 0x04
_UNDEFINED: Final = 0x07
_REMEMBER_STATE: Final = 0x0A
_RESTORE_STATE: Final = 0x0B
_DEF_CFA: Final = 0x0C
_DEF_CFA_REGISTER: Final = 0x0D
_DEF_CFA_OFFSET: Final = 0x0E
_DEF_CFA_SF: Final = 0x12
_DEF_CFA_OFFSET_SF: Final = 0x13
_ADVANCE_LOC: Final = 0x40
_OFFSET: Final = 0x80
# The operands of the other instructions: a number of bytes, or n for a LEB128 and b for a block.
_SKIPPED_OPERANDS: Final = {
    **dict.fromkeys([0x00, 0x2C, 0x2D], b""),
    **{0x02: b"1", 0x03: b"2", 0x04: b"4"},
    **dict.fromkeys([0x06, 0x08, 0x2E], b"n"),
    **dict.fromkeys([0x05, 0x09, 0x11, 0x14, 0x15, 0x2F], b"nn"),
    **dict.fromkeys([0x10, 0x16], b"nb"),
}
_MIN_PROBED_SIZE: Final = 4096
_MAX_FRAME_SIZE: Final = 1 << 40


class StackRegisters(NamedTuple):
    """DWARF register numbers."""

    stack_pointer: int
    # While a prologue probes a large frame page by page, one of these holds the final stack pointer.
    probe_limits: tuple[int, ...] = ()
    caller_area_size: int = 0  # bytes below the CFA that belong to the caller's frame


STACK_REGISTERS: Final = {
    "x86-64": StackRegisters(7, (11,)),
    "i386": StackRegisters(4),
    "a64": StackRegisters(31, (9, 12)),
    "s390x": StackRegisters(15, (), 160),
    **dict.fromkeys(["a32", "t32"], StackRegisters(13)),
    **dict.fromkeys(["riscv32", "riscv64"], StackRegisters(2)),
    **dict.fromkeys(["ppc32", "ppc64"], StackRegisters(1)),
    **dict.fromkeys(["mips32", "mips64"], StackRegisters(29)),
}


@final
class _CfaTracker:
    def __init__(self, registers: StackRegisters) -> None:
        self._stack_pointer: i64 = registers.stack_pointer
        self._probe_limits = registers.probe_limits
        self._caller_area_size: i64 = registers.caller_area_size
        self._cursor = Cursor(b"", 0, False)  # only single bytes and LEB128 numbers are read
        self._register: i64 = -1
        self._offset: i64 = 0
        self._max_offset: i64 = 0
        self._remembered = vec[i64]()

    def measure_frame(self, fde: Fde) -> i64:
        self._register, self._offset, self._max_offset = -1, 0, 0
        if len(self._remembered) > 0:
            self._remembered = vec[i64]()
        try:
            is_known = self._execute(fde.cie.instructions, fde.cie) and self._execute(
                fde.instructions, fde.cie
            )
        except CURSOR_ERRORS:
            return NO_VALUE
        if not is_known or not self._finish_row() or self._max_offset < self._caller_area_size:
            return NO_VALUE
        return self._max_offset - self._caller_area_size

    def _finish_row(self) -> bool:
        """Return whether the current rule gives the distance from the stack pointer."""
        self._max_offset = max(self._max_offset, self._offset)
        if not 0 <= self._offset < _MAX_FRAME_SIZE:
            return False
        return self._register == self._stack_pointer or (
            self._offset >= _MIN_PROBED_SIZE and self._register in self._probe_limits
        )

    def _execute(self, instructions: bytes, cie: Cie) -> bool:
        """Return False as soon as `instructions` show that the frame size is not known."""
        cursor = self._cursor
        cursor.data, cursor.offset = instructions, 0
        while cursor.offset < len(instructions):
            opcode = cursor.read_byte()
            starts_row = opcode & 0xC0 == _ADVANCE_LOC or _ADVANCE_LOC1 <= opcode <= _ADVANCE_LOC4
            if starts_row and not self._finish_row():
                return False
            if opcode & 0xC0 == _OFFSET:
                cursor.read_uleb()
            elif 0 < opcode < _ADVANCE_LOC and not self._execute_extended(opcode, cie):
                return False
        return True

    def _execute_extended(self, opcode: i64, cie: Cie) -> bool:
        cursor = self._cursor
        if opcode == _DEF_CFA or opcode == _DEF_CFA_SF or opcode == _DEF_CFA_REGISTER:
            self._register = cursor.read_uleb()
        if opcode == _DEF_CFA or opcode == _DEF_CFA_OFFSET:
            self._offset = cursor.read_uleb()
        elif opcode == _DEF_CFA_SF or opcode == _DEF_CFA_OFFSET_SF:
            self._offset = cursor.read_sleb() * cie.data_alignment
        elif opcode == _REMEMBER_STATE:
            self._remembered = append(append(self._remembered, self._register), self._offset)
        elif opcode == _RESTORE_STATE:
            self._remembered, self._offset = pop(self._remembered)
            self._remembered, self._register = pop(self._remembered)
        elif opcode == _UNDEFINED:  # an outermost frame does not describe its stack pointer
            return cursor.read_uleb() != cie.return_register
        elif opcode != _DEF_CFA_REGISTER:
            return self._skip_operands(opcode)
        return True

    def _skip_operands(self, opcode: i64) -> bool:
        """Return False for DW_CFA_def_cfa_expression, and for an `opcode` whose operands are not known."""
        operands = _SKIPPED_OPERANDS.get(opcode)
        if operands is None:
            return False
        for operand in operands:
            if operand == ord("n"):
                self._cursor.read_uleb()
            else:
                self._cursor.skip(self._cursor.read_uleb() if operand == ord("b") else operand - ord("0"))
        return True


def measure_frames(fdes: list[Fde], registers: StackRegisters) -> list[tuple[int, int, int]]:
    """Return the start, end and frame size of each of `fdes`. The size is NO_VALUE if it is dynamic or unknown."""
    tracker = _CfaTracker(registers)
    return [(fde.start, fde.end, tracker.measure_frame(fde)) for fde in fdes]
