"""How an instruction uses its target, which decides what the target stands for in a fingerprint."""

import re
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import to_signed
from cidx.core.enums import ADDRESS, CALL, INDIRECT, INFERRED, READ
from cidx.isa.model import FLOW_MASK, DecodedRows
from cidx.isa.operands.text import get_access_size

# A use is one integer: the size of a read (0 if the target may be a whole string or table), and flags.
SIZE_MASK: Final = 0xFF
IS_DERIVED: Final = 0x100  # the instruction adds a fixed offset to an address that another has computed
IS_COMPARED: Final = 0x200  # the address is first used in a comparison, as the end of an array is
MAY_BE_JUMP_TABLE: Final = 0x400
IS_SCALED_JUMP_TABLE: Final = 0x800  # A64: the entries have the read's size, and count instructions
IS_ADDRESS: Final = 0x1000  # the instruction does not access the target

_COMPARISONS: Final = frozenset({"cmp", "sub", "subs", "ccmp"})
# Registers that do not survive a call. x86's are without the letter that gives their size.
_CALLER_SAVED: Final = frozenset(
    ["ax", "cx", "dx", "si", "di", "r8", "r9", *[f"x{index}" for index in range(9)]]
)
_MAX_COMPARISON_DISTANCE: Final = 48
_MAX_JUMP_DISTANCE: Final = 6
_X86_INDEX: Final = re.compile(r"\[(r\w+)(?:\*(\d))? \+ 0x")
_X86_NEGATIVE_SOURCE: Final = re.compile(r", (0xffffffff[0-9a-f]{8}|-0x[0-9a-f]{1,8}|-\d)$")
_A64_INDEXED_LOADS: Final = {"ldrb": 1, "ldrh": 2, "ldrsb": 1, "ldrsh": 2, "ldr": 4, "ldrsw": 4}


def _mentions_register(operands: str, register: str) -> bool:
    index: i64 = operands.find(register)
    while index >= 0:
        end = index + len(register)
        if end == len(operands) or not ord("0") <= ord(operands[end]) <= ord("9"):
            return True
        index = operands.find(register, end)
    return False


@final
class UseClassifier:
    def __init__(self, decoded: DecodedRows, isa: str) -> None:
        self._isa = isa
        self._is_a64 = isa == "a64"
        self._is_x86 = isa in ("x86-64", "i386")
        self._forms: vec[i64] = decoded.forms
        self._traits: vec[i64] = decoded.form_traits
        self._mnemonics = decoded.form_mnemonics
        self._operands = decoded.form_operands

    def classify(self, row: i64, end_row: i64, kind: i64, has_field: bool) -> i64:
        """Return the use of a reference of `kind` by `row`, in a function range that ends before `end_row`."""
        use: i64 = 0 if has_field else IS_DERIVED
        form = self._forms[row]
        if kind & ~INFERRED == ADDRESS:
            is_compared = has_field and (self._is_x86 or self._is_a64) and self._is_compared(row, end_row)
            return use | IS_ADDRESS | (IS_COMPARED if is_compared else 0)
        if self._is_a64 and not has_field and self._precedes_jump(row, end_row):
            size: i64 = _A64_INDEXED_LOADS.get(self._mnemonics[form], 0)
            return use | IS_SCALED_JUMP_TABLE | size if size and ", [x" in self._operands[form] else use
        if kind & ~INFERRED == READ:
            use |= get_access_size(self._isa, self._mnemonics[form], self._operands[form])
        return use

    def find_initial_offset(self, row: i64, first_row: i64) -> i64:
        """Return the negative offset at which an x86 loop starts to index the target of `row`, or 0.

        clang indexes an array from its end, which is also the address of whatever follows it.
        """
        operand = _X86_INDEX.search(self._operands[self._forms[row]]) if self._is_x86 else None
        if operand is None:
            return 0
        register = operand[1]
        for previous_row in range(row - 1, max(first_row, row - _MAX_COMPARISON_DISTANCE) - 1, -1):
            form = self._forms[previous_row]
            if self._mnemonics[form] == "mov" and self._operands[form].startswith(register):
                source = _X86_NEGATIVE_SOURCE.search(self._operands[form])
                return to_signed(int(source[1], 0)) * int(operand[2] or 1) if source else 0
        return 0

    def _precedes_jump(self, row: i64, end_row: i64) -> bool:
        """Return whether an `adr` and then an indirect jump follow `row` closely."""
        has_base = False
        for next_row in range(max(row - 2, i64(0)), min(end_row, row + _MAX_JUMP_DISTANCE)):
            form = self._forms[next_row]
            has_base = has_base or self._mnemonics[form] == "adr"
            if next_row > row and self._traits[form] & FLOW_MASK == INDIRECT:
                return has_base
        return False

    def _is_compared(self, row: i64, end_row: i64) -> bool:
        form = self._forms[row]
        if self._mnemonics[form] in _COMPARISONS:
            return True
        operands = self._operands[form]
        register = operands[: operands.find(",")]
        if len(register) > 4:  # a store
            return False
        if self._is_x86:
            register = register.removesuffix("d") if register[1:2].isdigit() else register[1:]
        for next_row in range(row + 1, min(end_row, row + _MAX_COMPARISON_DISTANCE) if register else row):
            form = self._forms[next_row]
            if self._traits[form] & FLOW_MASK == CALL and register in _CALLER_SAVED:
                return False
            if _mentions_register(self._operands[form], register):
                return self._mnemonics[form] in _COMPARISONS
        return False
