"""NVIDIA's machine code, as nvdisasm lists it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, BRANCH, CALL, INDIRECT, PLAIN, RETURN, TRAP, WAIT
from cidx.isa.model import CONDITIONAL, PADDING, SASS, SHOWS_TARGET, SIZE_SHIFT, DecodedRows
from cidx.isa.splitter import RowBuilder

INSTRUCTION_SIZE = 16
_FLOWS = {
    **dict.fromkeys(("BRA", "JMP"), BRANCH),
    **dict.fromkeys(("BRX", "BRXU", "JMX", "JMXU"), INDIRECT),
    **dict.fromkeys(("EXIT", "RET", "RTT", "KILL"), RETURN),
    **dict.fromkeys(("BAR", "BSYNC", "WARPSYNC", "MEMBAR", "ERRBAR"), BARRIER),
    **dict.fromkeys(("DEPBAR", "NANOSLEEP"), WAIT),
    "CALL": CALL,
}
_SECTION = re.compile(r'^\t\.section\t(.*),"\w*",@\S+$', re.MULTILINE)
# A label, or an instruction: its offset, predicate and opcode, operands and annotation.
_LINE = re.compile(
    r'^(?:(\S+):$| +/\*([0-9a-f]+)\*/ +((?:@\S+ )?[^\s;]+) *((?:[^\n;(]+|\((?!\*"))*+)(?:\(\*"(.*)"\*\))? *;)',
    re.MULTILINE,
)
_SYMBOL_REFERENCE = re.compile(r"`\(([^()]+)\)")
_PREDICATE_OPERAND = re.compile(r"!?U?P\d")
_BRANCH_TARGETS_PREFIX = "BRANCH_TARGETS "
_LOCAL_LABEL = ".L"


class _ListedInstruction(NamedTuple):
    mnemonic: str  # with its predicate
    operands: str
    annotation: str


class Listing:
    """The parsed output of one nvdisasm run. `sections` and `functions` map its names to addresses."""

    def __init__(self, text: str, sections: Mapping[str, int], functions: Mapping[str, int]) -> None:
        self._functions = functions
        self._labels: dict[str, int] = {}
        self._instructions: dict[int, _ListedInstruction] = {}
        self._used_labels: set[int] = set()
        self._guards: set[int] = set()
        self._rows = RowBuilder()
        self.jump_tables: dict[int, list[int]] = {}
        self.external_callees: dict[int, str] = {}  # callees outside the cubin, by call address
        _, *parts = _SECTION.split(text)
        for name, body in zip(parts[::2], parts[1::2], strict=True):
            if name in sections:
                self._read_section(body, sections[name])

    def _read_section(self, body: str, start: int) -> None:
        address = start
        for label, offset, mnemonic, operands, annotation in _LINE.findall(body):
            if label:
                self._labels[label] = address
            else:
                address = start + int(offset, 16)
                self._instructions[address] = _ListedInstruction(mnemonic, operands.rstrip(), annotation)
                address += INSTRUCTION_SIZE

    def add_code(self, code: bytes, start: int) -> None:
        """Add the rows of one section. Bytes that are not listed become data."""
        end = start + len(code)
        last = end - INSTRUCTION_SIZE
        while last in self._instructions and self._instructions[last].mnemonic == "NOP":
            last -= INSTRUCTION_SIZE
        for address in range(start, end, INSTRUCTION_SIZE):
            instruction = self._instructions.get(address)
            if instruction is None or address + INSTRUCTION_SIZE > end:
                self._rows.add_data(
                    code[address - start : address - start + INSTRUCTION_SIZE], address, SASS, False
                )
                continue
            operands, traits, target = self._parse_instruction(instruction, address)
            if address == last and target == address:  # a guard against running past the end, not a loop
                traits = TRAP | PADDING | SHOWS_TARGET
                self._guards.add(address)
            form = self._rows.forms.intern(
                instruction.mnemonic, operands, traits | INSTRUCTION_SIZE << SIZE_SHIFT, SASS
            )
            self._rows.add_form(address, form, target)

    def get_block_starts(self, has_debug_labels: bool) -> tuple[int, ...]:
        """Return the addresses where nvdisasm starts a block: targets, and those in the cubin's attributes.

        With `has_debug_labels` (nvcc -G), most labels only delimit the ranges of variables, so only the
        labels that code and attributes use are returned.
        """
        label_addresses = self._used_labels if has_debug_labels else set(self._labels.values())
        return tuple(sorted((self._instructions.keys() - self._guards) & label_addresses))

    def to_decoded(self) -> DecodedRows:
        return self._rows.to_decoded()

    def _find_address(self, name: str) -> int | None:
        return self._labels.get(name, self._functions.get(name))

    def _format_reference(self, reference: re.Match[str]) -> str:
        address = self._find_address(reference[1])
        if address is None:
            return reference[1]
        self._used_labels.add(address)
        return hex(address)

    def _parse_instruction(self, instruction: _ListedInstruction, address: int) -> tuple[str, int, int]:
        """Return the operands of `instruction` with labels replaced by addresses, its traits and its target."""
        predicate, _, opcode = instruction.mnemonic.rpartition(" ")
        flow = TRAP if opcode == "BPT.TRAP" else _FLOWS.get(opcode.partition(".")[0], PLAIN)
        operands = instruction.operands
        traits = PADDING if opcode == "NOP" else 0
        # A branch's operands before its target are conditions too: a predicate, or whether the warp diverged.
        has_own_condition = BRANCH <= flow <= TRAP and (
            _PREDICATE_OPERAND.match(operands) or (flow == BRANCH and not operands.startswith(("`", "0x")))
        )
        if predicate not in ("", "@PT", "@UPT") or has_own_condition:
            traits |= CONDITIONAL
        if flow == INDIRECT and instruction.annotation.startswith(_BRANCH_TARGETS_PREFIX):
            cases = instruction.annotation.removeprefix(_BRANCH_TARGETS_PREFIX).split(",")
            self.jump_tables[address] = [self._labels.get(case, NO_VALUE) for case in cases]
        if flow == INDIRECT or opcode == "EXIT":
            self._used_labels.add(address)
        if "`" not in operands:
            return operands, flow | traits, NO_VALUE
        reference = _SYMBOL_REFERENCE.search(operands)
        leading_operands = operands[: reference.start()] if reference else ""
        # After a register and no comma, a name is only the base that the register is added to.
        if reference and flow in (BRANCH, CALL) and (not leading_operands or leading_operands.endswith(", ")):
            target = self._find_address(reference[1])
            if target is not None:
                # ptxas exits some loops with a CALL to a local label, which never returns.
                flow = BRANCH if reference[1].startswith(_LOCAL_LABEL) else flow
                return leading_operands, flow | traits | SHOWS_TARGET, target
            self.external_callees[address] = reference[1]
        return _SYMBOL_REFERENCE.sub(self._format_reference, operands), flow | traits, NO_VALUE
