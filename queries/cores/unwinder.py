"""Walking one thread's stack: by signal contexts and call-frame information, or else by heuristics."""

from functools import cache, partial
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK
from cidx.core.cursor import CURSOR_ERRORS, describe_cursor_error
from cidx.corefile.reader import CoreFile
from cidx.queries.cores.process_code import ProcessCode
from cidx.queries.cores.records import UnwindMethod
from cidx.unwind.entries import Cie
from cidx.unwind.expressions import evaluate_expression
from cidx.unwind.rules import FrameRules, RegisterRule, find_frame_rules

MAX_FRAME_COUNT = 1 << 20  # twice what a stack of 8 MiB holds
_WORD_SIZE = 8
_FRAME_RECORD_SIZE = 16  # the caller's frame pointer, then the return address
_MAX_NAMELESS_LEAF_SIZE = 256
_STUB_SECTIONS = (".plt", ".iplt")

Registers = dict[int, int]  # by DWARF number; an unknown register is absent


class UnwoundFrame(NamedTuple):
    pc: int
    unwound_by: UnwindMethod
    is_signal_trampoline: bool

    @property
    def is_return_address(self) -> bool:
        return self.unwound_by not in ("registers", "signal_frame") and not self.is_signal_trampoline


class _UnwindError(Exception):
    """The caller of a frame cannot be found. The message says why."""


class _FrameCode(NamedTuple):
    """How to unwind a frame at one address."""

    is_sigreturn: bool = False
    cie: Cie | None = None
    rules: FrameRules | None = None
    problem: str | None = None  # why the FDE gave no rules


class _Caller(NamedTuple):
    registers: Registers
    unwound_by: UnwindMethod


def _get_register(registers: Registers, number: int) -> int:
    if number not in registers:
        raise _UnwindError(f"the value of DWARF register {number} is unknown")
    return registers[number]


class Unwinder:
    def __init__(self, core: CoreFile, code: ProcessCode) -> None:
        self._core, self._code, self._machine = core, code, core.machine
        self._get_frame_code = cache(self._read_frame_code)
        self._may_be_return_address = cache(self._check_return_address)

    def unwind(self, registers: Registers) -> tuple[list[UnwoundFrame], str | None]:
        """Return the frames of the thread that has `registers`, and why they are incomplete, if they are."""
        machine = self._machine
        frames: list[UnwoundFrame] = []
        visited: set[tuple[int, int]] = set()
        caller: _Caller | None = _Caller(registers, "registers")
        while caller:
            registers, unwound_by = caller
            pc = registers[machine.pc]
            key = pc, registers.get(machine.stack_pointer, registers.get(machine.frame_pointer, 0))
            if key in visited:
                return frames, "the next frame repeats an earlier one, so the stack is corrupt"
            if len(frames) == MAX_FRAME_COUNT:
                return frames, f"the limit is {MAX_FRAME_COUNT:,} frames"
            visited.add(key)
            is_interrupted = unwound_by in ("registers", "signal_frame")
            code = self._get_frame_code(pc, is_interrupted)
            is_trampoline = code.is_sigreturn or (code.cie is not None and code.cie.is_signal_frame)
            frames.append(UnwoundFrame(pc, unwound_by, is_trampoline))
            try:
                caller = self._find_caller(caller, code, is_interrupted)
            except _UnwindError as error:
                return frames, str(error)
        return frames, None

    def _is_sigreturn(self, pc: int) -> bool:
        codes = self._machine.sigreturn_codes
        return self._code.read_code(pc, max(map(len, codes))).startswith(codes)

    def _read_frame_code(self, pc: int, is_interrupted: bool) -> _FrameCode:
        # Trampolines are recognized by their code: musl's has no FDE, and that of AArch64's vDSO is incomplete.
        if self._is_sigreturn(pc):
            return _FrameCode(is_sigreturn=True)
        # A call that does not return may be the last instruction of its function.
        found = self._code.find_fde(pc if is_interrupted else pc - 1)
        if found is None and not self._code.may_follow_call(pc):
            found = self._code.find_fde(
                pc
            )  # makecontext and Go's signal handler push the start of a function
        if found is None:
            return _FrameCode()
        try:
            return _FrameCode(cie=found[0].cie, rules=find_frame_rules(*found))
        except CURSOR_ERRORS as error:
            problem = f"the call-frame information for {pc:#x} is unusable: {describe_cursor_error(error)}"
            return _FrameCode(problem=problem)

    def _find_caller(self, frame: _Caller, code: _FrameCode, is_interrupted: bool) -> _Caller | None:
        """Return the caller of `frame`, or None if that is the outermost one."""
        registers, machine = frame.registers, self._machine
        if code.is_sigreturn:
            return self._read_signal_context(_get_register(registers, machine.stack_pointer))
        if code.cie and code.rules:
            try:
                return self._apply_rules(registers, code.cie, code.rules, is_interrupted)
            except CURSOR_ERRORS as error:
                raise _UnwindError(f"a call-frame expression is unusable: {error}") from error
        if is_interrupted and (caller := self._find_leaf_caller(registers)):
            return caller
        if frame.unwound_by == "frame_pointer" and registers[machine.frame_pointer] == 0:
            return None
        try:
            return self._follow_frame_pointer(registers)
        except _UnwindError as error:
            raise _UnwindError(
                f"{code.problem or self._code.describe_missing_fde(registers[machine.pc])}; {error}"
            ) from error

    def _read_bytes(self, address: int, size: int) -> bytes:
        data = self._core.read_memory(address, size)
        if len(data) < size:
            raise _UnwindError(self._core.describe_absence(address + len(data)))
        return data

    def _read_integer(self, address: int, size: int = _WORD_SIZE) -> int:
        return int.from_bytes(self._read_bytes(address & ADDRESS_MASK, size), "little")

    def _strip_signature(self, return_address: int) -> int:
        return return_address & ~self._core.notes.authentication_mask

    def _read_signal_context(self, stack_pointer: int) -> _Caller:
        layout = self._machine.signal_layout
        return _Caller(layout.unpack(self._read_bytes(stack_pointer, layout.size)), "signal_frame")

    def _evaluate(self, expression: bytes, stack: list[int], registers: Registers) -> int:
        return evaluate_expression(expression, stack, partial(_get_register, registers), self._read_integer)

    def _compute_cfa(self, registers: Registers, rules: FrameRules) -> int:
        machine, rule = self._machine, rules.cfa
        if rule.expression is not None:
            return self._evaluate(rule.expression, [], registers)
        record_rule = rules.registers.get(machine.frame_pointer)
        if machine.stack_pointer not in registers and record_rule and record_rule.kind == "offset":
            # After an AArch64 frame record the stack pointer is unknown, but this frame's own record locates it.
            return _get_register(registers, machine.frame_pointer) - record_rule.operand & ADDRESS_MASK
        return _get_register(registers, rule.register) + rule.offset & ADDRESS_MASK

    def _recover_register(self, rule: RegisterRule, cfa: int, registers: Registers) -> int:
        if rule.kind == "offset":
            return self._read_integer(cfa + rule.operand)
        if rule.kind == "val_offset":
            return cfa + rule.operand & ADDRESS_MASK
        if rule.kind == "register":
            return _get_register(registers, rule.operand)
        if rule.kind == "undefined":
            raise _UnwindError
        value = self._evaluate(rule.expression, [cfa], registers)
        return self._read_integer(value) if rule.kind == "expression" else value

    def _apply_rules(
        self, registers: Registers, cie: Cie, rules: FrameRules, is_interrupted: bool
    ) -> _Caller | None:
        machine, return_rule = self._machine, rules.registers.get(cie.return_register)
        if return_rule and return_rule.kind == "undefined":
            return None
        cfa = self._compute_cfa(registers, rules)
        restored = registers | {machine.stack_pointer: cfa}
        for number, rule in rules.registers.items():
            try:
                restored[number] = self._recover_register(rule, cfa, registers)
            except _UnwindError:
                if number == cie.return_register:
                    raise
                restored.pop(number, None)
        pc = _get_register(restored, cie.return_register)
        if cie.is_signal_frame:
            return _Caller(restored | {machine.pc: pc}, "signal_frame")
        pc = restored[machine.pc] = self._strip_signature(pc)
        if return_rule is None and not is_interrupted and pc == registers[machine.pc]:
            raise _UnwindError("the frame does not save its return address")
        # Some runtimes end a stack with a return address of 0. In the innermost frame, that is corruption.
        return _Caller(restored, "cfi") if pc or is_interrupted else None

    def _find_leaf_caller(self, registers: Registers) -> _Caller | None:
        """Return the caller of an interrupted frame, if there is evidence that its return address has not moved."""
        machine = self._machine
        caller = registers.copy()
        try:
            if machine.link_register is None:
                return_address = self._read_integer(_get_register(registers, machine.stack_pointer))
                caller[machine.stack_pointer] += _WORD_SIZE
            else:
                return_address = self._strip_signature(_get_register(registers, machine.link_register))
        except _UnwindError:
            return None
        if not self._may_be_return_address(return_address) or not self._has_no_frame(
            registers, return_address
        ):
            return None
        return _Caller(caller | {machine.pc: return_address}, "leaf")

    def _has_no_frame(self, registers: Registers, return_address: int) -> bool:
        """Return whether the frame is at an invalid call target, a stub, or a function that has saved nothing."""
        pc = registers[self._machine.pc]
        if not self._code.may_be_code(pc):
            return True
        location = self._code.locate(pc, "exact")
        if location is None:
            return False
        if location.symbol_offset == 0 or (location.section or "").startswith(_STUB_SECTIONS):
            return True
        record = self._core.read_memory(
            registers.get(self._machine.frame_pointer, 0) + _WORD_SIZE, _WORD_SIZE
        )
        if self._strip_signature(int.from_bytes(record, "little")) == return_address:
            return False
        target = self._code.find_call_target(return_address)
        return target is not None and 0 <= pc - target <= (location.symbol_offset or _MAX_NAMELESS_LEAF_SIZE)

    def _check_return_address(self, address: int) -> bool:
        return self._code.may_follow_call(address) or self._is_sigreturn(address)

    def _follow_frame_pointer(self, registers: Registers) -> _Caller:
        machine = self._machine
        record_address = registers.get(machine.frame_pointer, 0)
        error = _UnwindError(f"the frame pointer, {record_address:#x}, leads to no caller")
        if (
            record_address % _WORD_SIZE
            or record_address < registers.get(machine.stack_pointer, 0)
            or not self._core.find_segment(record_address)
        ):
            raise error
        pc = self._strip_signature(self._read_integer(record_address + _WORD_SIZE))
        if not self._may_be_return_address(pc):
            raise error
        caller = {machine.pc: pc, machine.frame_pointer: self._read_integer(record_address)}
        if machine.link_register is None:  # otherwise the record may be anywhere in its frame
            caller[machine.stack_pointer] = record_address + _FRAME_RECORD_SIZE
        elif self._is_sigreturn(pc):
            raise _UnwindError("the size of the signal handler's frame is unknown")
        return _Caller(caller, "frame_pointer")
