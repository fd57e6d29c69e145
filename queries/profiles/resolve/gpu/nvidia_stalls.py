"""Finding the loads that an NVIDIA instruction waits for.

An instruction of variable latency names a scoreboard that it holds until its registers are written or read. A later
one names the scoreboards that it waits for. These fields tell which of its registers' loads can still be pending,
and explain the stalls of instructions, such as branches, that read no loaded register.
"""

import re
from functools import cache
from typing import NamedTuple

from cidx.queries.base.records import Disassembly
from cidx.queries.profiles.resolve.gpu.flow import FunctionFlow
from cidx.queries.profiles.resolve.gpu.instruction_text import SassInstruction, parse_sass

REGISTER, SCOREBOARD = "register", "scoreboard"

# The bit offsets of the control fields in a 128-bit instruction, from Volta on.
_WRITE_SCOREBOARD_BIT, _READ_SCOREBOARD_BIT, _WAIT_MASK_BIT = 110, 113, 116
_SCOREBOARD_COUNT = 6
_LOADS = {
    "long_sb": frozenset("LDG LDL LD LDGSTS ATOM ATOMG SULD SUATOM TEX TLD TLD4 TXD TXQ TMML".split()),  # noqa: SIM905
    "short_sb": frozenset({"LDS", "LDSM", "ATOMS", "LDC", "LDCU"}),
}
_STORES = {
    "long_sb": frozenset({"STG", "STL", "ST", "RED", "REDG", "SUST", "SURED"}),
    "short_sb": frozenset({"STS", "STSM"}),
}
_LONG_OPCODES = _LOADS["long_sb"] | _STORES["long_sb"]
_REGISTER = re.compile(r"\b(U?R)(\d+)(\.64)?")
_DESTINATION = re.compile(r"(?:U?P[T\d], )?(U?R)(\d+)(?![\d ])")
_COUNTED_WAIT = re.compile(r"SB(\d), (0x[0-9a-f]+)")
_WIDTHS = {"64": 2, "WIDE": 2, "128": 4, "256": 8}


class _Operation(NamedTuple):
    sass: SassInstruction
    written: frozenset[str]
    read: frozenset[str]
    held_scoreboards: int  # a mask
    wait_mask: int


def _list_registers(bank: str, first: str, count: int) -> list[str]:
    return [f"{bank}{int(first) + offset}" for offset in range(count)]


def _decode(instruction: Disassembly) -> _Operation:
    sass = parse_sass(instruction.text)
    width = max([_WIDTHS.get(modifier, 1) for modifier in sass.modifiers], default=1)
    if sass.opcode == "LDSM":
        width = 4 if "4" in sass.modifiers else 2 if "2" in sass.modifiers else 1
    destination = _DESTINATION.match(sass.operands)
    read = [
        register
        for bank, first, pair in _REGISTER.findall(sass.operands, destination.end() if destination else 0)
        for register in _list_registers(bank, first, 2 if pair else 1)
    ]
    bits = int.from_bytes(bytes.fromhex(instruction.bytes), "little")
    all_scoreboards = (1 << _SCOREBOARD_COUNT) - 1  # the number 7 means none
    held = 1 << (bits >> _WRITE_SCOREBOARD_BIT & 7) | 1 << (bits >> _READ_SCOREBOARD_BIT & 7)
    return _Operation(
        sass,
        frozenset(_list_registers(destination[1], destination[2], width) if destination else ()),
        frozenset(read),
        held & all_scoreboards,
        bits >> _WAIT_MASK_BIT & all_scoreboards,
    )


class NvidiaStallAnalyzer:
    def __init__(self, flow: FunctionFlow, target: str) -> None:
        self._flow = flow
        self._get_operation = cache(lambda index: _decode(flow.instructions[index]))

    @staticmethod
    def is_memory_stall(stall_reason: str | None, text: str) -> bool:
        return stall_reason in _LOADS

    def _find_pending(self, start: int) -> list[int]:
        """Return the instructions that may still hold a scoreboard that `start` waits for."""

        def step(index: int, scoreboards: int) -> tuple[bool, int | None]:
            operation = self._get_operation(index)
            return bool(operation.held_scoreboards & scoreboards), (
                scoreboards & ~operation.wait_mask or None
            )

        scoreboards = self._get_operation(start).wait_mask
        return list(self._flow.search_backward(start, scoreboards, step)) if scoreboards else []

    def _find_definitions(self, start: int) -> list[int]:
        """Return the instructions whose results `start` may read."""

        def step(index: int, registers: frozenset[str]) -> tuple[bool, frozenset[str] | None]:
            operation = self._get_operation(index)
            remaining = registers if operation.sass.predicate else registers - operation.written
            return not registers.isdisjoint(operation.written), remaining or None

        registers = self._get_operation(start).read
        return list(self._flow.search_backward(start, registers, step)) if registers else []

    def _find_counted(self, start: int, scoreboard: int, allowed_count: int) -> list[int]:
        """Return what `DEPBAR.LE` waits for: the holder of `scoreboard` before the last `allowed_count`.

        If that is LDGDEPBAR, which ends a group of asynchronous copies, return the group's last copy.
        """
        in_group = -1

        def step(index: int, skip_count: int) -> tuple[bool, int | None]:
            operation = self._get_operation(index)
            if skip_count == in_group:
                is_copy = operation.sass.opcode == "LDGSTS"
                return is_copy, None if is_copy else in_group
            if not operation.held_scoreboards >> scoreboard & 1:
                return False, skip_count
            if skip_count or operation.sass.opcode == "LDGDEPBAR":
                return False, skip_count - 1
            return True, None

        return list(self._flow.search_backward(start, allowed_count, step))

    def find_causes(self, index: int, stall_reason: str | None) -> tuple[str, list[int]]:
        """Return the rule, and the operations that instruction `index` waits for, the likeliest first."""
        waiter, is_long = self._get_operation(index), stall_reason == "long_sb"
        loads, stores = _LOADS[stall_reason or ""], _STORES[stall_reason or ""]
        if waiter.sass.opcode == "DEPBAR" and (match := _COUNTED_WAIT.match(waiter.sass.operands)):
            producers = self._find_counted(index, int(match[1]), int(match[2], 16))
        else:
            producers = self._find_pending(index) or self._find_definitions(index)
        operations = {
            producer: operation
            for producer in producers
            if ((operation := self._get_operation(producer)).sass.opcode in _LONG_OPCODES) == is_long
        }
        causes = sorted(
            operations,
            key=lambda cause: (
                waiter.read.isdisjoint(operations[cause].written),
                operations[cause].sass.opcode not in loads,
            ),
        )
        # A short scoreboard is also held by arithmetic such as MUFU, which is no memory stall.
        if not causes or operations[causes[0]].sass.opcode not in loads | stores:
            return SCOREBOARD, []
        return SCOREBOARD if waiter.read.isdisjoint(operations[causes[0]].written) else REGISTER, causes
