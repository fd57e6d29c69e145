"""Checking the frames of traces against one build, to find their locations and conflicts."""

from typing import NamedTuple

from cidx.core.addresses import to_signed
from cidx.core.failures import Reason
from cidx.queries.base.records import Location
from cidx.queries.base.session import Session
from cidx.queries.logs.build_facts import BuildFacts
from cidx.queries.logs.frame_resolver import Conflict, FrameResolver, Severity
from cidx.queries.logs.frames import Pc, StackFrame, TraceFrame
from cidx.queries.lookup.operands import ObjectAddress, Resolution
from cidx.queries.runtime.locations import NO_CALL_DOUBT, locate_adjusted
from cidx.queries.runtime.pc_adjustment import BYTE_BEFORE, CALL, NO_CALL
from cidx.queries.runtime.process_map import ProcessMap
from cidx.queries.runtime.signal_trampolines import is_signal_trampoline


class Verdict(NamedTuple):
    """The result of checking a frame against one build. If `location` is None, `conflict` is set."""

    location: Location | None
    conflict: Conflict | None = None
    is_trampoline: bool = False

    @property
    def severity(self) -> Severity:
        return self.conflict.severity if self.conflict else Severity.NONE

    @property
    def lacks_call(self) -> bool:
        is_conflict = self.conflict is not None and not self.is_trampoline
        return is_conflict and self.location is not None and self.location.pc_rule == NO_CALL


def describe_location(hit: Location) -> str:
    """Format the innermost function and line of `hit` for a message."""
    if not hit.frames:
        return hex(hit.address)
    function, file, line, _ = hit.frames[0]
    return f"{function or '??'}, {file}:{line}" if file and line else function or hex(hit.address)


def _get_instruction_end(hit: Location | None) -> ObjectAddress | None:
    if hit is None or hit.instruction is None:
        return None
    return ObjectAddress(hit.object_id, to_signed(hit.instruction.address + hit.instruction.size))


def _get_previous_byte(address: ObjectAddress) -> ObjectAddress:
    return address._replace(address=address.address - 1)


def _has_line(hit: Location, line: int) -> bool:
    return any(source.line == line for source in hit.frames)


class _FrameChecker:
    def __init__(self, session: Session, object_id: int, resolved: dict[StackFrame, Resolution]) -> None:
        """Look up all the addresses of `resolved` in batches."""
        self._facts = BuildFacts(session, object_id)
        addresses = [
            (frame.pc, address) for frame, resolution in resolved.items() for address in resolution.addresses
        ]
        starts = [address for _, address in addresses]
        starts += [_get_previous_byte(address) for pc, address in addresses if pc == "unknown"]
        self._exact_locations = locate_adjusted(session, starts, "exact")
        ends = [
            _get_instruction_end(self._exact_locations.get(address))
            for pc, address in addresses
            if pc in ("in_call", "stepped_back", "caller")
        ]
        returns = list(filter(None, ends))
        self._exact_locations |= locate_adjusted(session, returns, "exact")
        returns += [address for pc, address in addresses if pc in ("return", "stale", "caller", "unknown")]
        self._call_locations = locate_adjusted(session, returns, "return")
        if any(frame.is_from_backtrace for frame in resolved):
            self._facts.prefetch_calls(list(self._call_locations.values()))

    def check(self, entry: TraceFrame, resolution: Resolution, callee: Verdict | None) -> Verdict:
        """Choose among the addresses of `resolution`. `callee` is the frame above, if it is in this build."""
        verdicts = [self._check_address(entry, address, callee) for address in resolution.addresses]
        verdict, *others = sorted(verdicts, key=lambda verdict: verdict.severity)
        doubt = resolution.doubt
        if others and others[0].location and others[0].severity == verdict.severity:
            doubt = f"the frame also fits {describe_location(others[0].location)}"
        if resolution.doubt and not verdict.conflict:
            verdict = verdict._replace(conflict=Conflict(resolution.doubt, Severity.FRAME))
        location = verdict.location
        return verdict._replace(location=location._replace(doubtful=doubt)) if location and doubt else verdict

    def _decide_pc(self, pc: Pc, address: ObjectAddress) -> Pc:
        """Replace a kind that allows several meanings by the one that the code at `address` supports."""
        if pc not in ("stepped_back", "caller"):
            return pc
        hit = self._exact_locations.get(address)
        if pc == "stepped_back":
            return "in_call" if hit and self._is_misaligned(hit) else "in_instruction"
        if self._facts.arch == "xtensa":  # not decoded, and ESP-IDF always steps back there
            return "in_instruction"
        before, end = self._call_locations.get(address), _get_instruction_end(hit)
        if not (hit and before and end):
            return "return"
        is_at_call = self._call_locations.get(end, hit).pc_rule == CALL
        if before.pc_rule == NO_CALL:
            return "in_call" if is_at_call or self._is_misaligned(hit) else "return"
        # A step back of a whole instruction leads to the call's start, which may also follow a call.
        return "unknown" if is_at_call and self._facts.arch == "aarch64" else "return"

    def _check_unknown(self, frame: StackFrame, hit: Location, address: ObjectAddress) -> Verdict:
        """Choose between `hit`, which takes `address` as exact, and the call before it."""
        call = self._call_locations[address]
        if frame.line is not None and hit.frames and hit.frames[0].line:
            # A runtime may push a return address that follows no call, and still print the line before it.
            before = self._exact_locations.get(_get_previous_byte(address), hit)
            for candidate in (hit, before) if call.pc_rule == NO_CALL else (call, hit):
                if _has_line(candidate, frame.line):
                    return Verdict(candidate)
            message = f"the log has line {frame.line} where {hit.object} has {describe_location(call)}"
            return Verdict(hit, Conflict(message, Severity.CONTRADICTION))
        if call.pc_rule == NO_CALL:
            return Verdict(hit)
        chosen, other, meaning = (
            (hit, call, "a return address") if call.pc_rule == BYTE_BEFORE else (call, hit, "exact")
        )
        if [source[:3] for source in chosen.frames] == [source[:3] for source in other.frames] or (
            chosen is hit and hit.symbol_offset == 0
        ):
            return Verdict(chosen)
        return Verdict(
            chosen._replace(doubtful=f"if the address is {meaning}, this is {describe_location(other)}")
        )

    def _check_address(self, entry: TraceFrame, address: ObjectAddress, callee: Verdict | None) -> Verdict:
        if (pc := self._decide_pc(entry.frame.pc, address)) != entry.frame.pc:
            entry = entry._replace(frame=entry.frame._replace(pc=pc))
        frame = entry.frame
        hit = (self._call_locations if frame.pc in ("return", "stale") else self._exact_locations).get(
            address
        )
        if hit is None or not hit.in_code:
            # Other unwinders may mistake data for a frame.
            severity = Severity.TRACE if frame.pc == "in_call" else Severity.FRAME
            is_certain = frame.is_from_backtrace or frame.function_index is not None
            severity = Severity.CONTRADICTION if is_certain else severity
            return Verdict(
                None,
                Conflict(f"{frame.text} is outside the code of its object", severity, Reason.OUT_OF_RANGE),
            )
        return_address = _get_instruction_end(hit) if frame.pc == "in_call" else address
        if frame.pc == "exact":
            verdict = self._check_exact(frame, hit)
        elif frame.pc == "unknown":
            verdict = self._check_unknown(frame, hit, address)
        elif return_address in self._call_locations and frame.pc != "in_instruction":
            verdict = self._check_return(entry, hit, return_address, callee)
        else:
            verdict = Verdict(hit)
        if verdict.is_trampoline or verdict.location is None:
            return verdict
        conflict = self._facts.check_name(frame, verdict.location)
        # After a call that ends its function, a tool may name the next function.
        if (
            conflict
            and address in self._exact_locations
            and not self._facts.check_name(frame, self._exact_locations[address])
        ):
            conflict = None
        return (
            verdict._replace(conflict=conflict)
            if conflict and conflict.severity >= verdict.severity
            else verdict
        )

    def _is_misaligned(self, hit: Location) -> bool:
        address = hit.address & ~1 if self._facts.is_arm32 else hit.address
        return hit.instruction is not None and hit.instruction.address != address

    def _check_exact(self, frame: StackFrame, hit: Location) -> Verdict:
        if not self._is_misaligned(hit):
            return Verdict(hit)
        # The kernel patches its own code, and a wild jump can end anywhere.
        severity = Severity.FRAME if frame.base == "kernel" else Severity.TRACE
        return Verdict(hit, Conflict(f"{frame.text} is inside an instruction of {hit.object}", severity))

    def _check_return(
        self, entry: TraceFrame, hit: Location, address: ObjectAddress, callee: Verdict | None
    ) -> Verdict:
        """Check a frame whose return address is `address`, and whose answer as a call is `hit`."""
        frame, call, resumed = entry.frame, self._call_locations[address], self._exact_locations.get(address)
        if resumed and resumed.in_code and frame.base != "kernel":
            if is_signal_trampoline(call if call.pc_rule == NO_CALL else resumed):
                return Verdict(call if call.pc_rule == NO_CALL else resumed, is_trampoline=True)
            # A signal interrupts its frame at an instruction that has yet to run.
            after_signal = ("yes" if callee.is_trampoline else "no") if callee else entry.after_signal
            if after_signal == "yes":
                return self._check_exact(frame, resumed)
            if after_signal == "maybe" and not self._is_misaligned(resumed):
                if call.pc_rule == NO_CALL or not self._facts.can_call(call, None):
                    return Verdict(resumed)
                if resumed.frames != hit.frames:
                    other = describe_location(resumed)
                    doubt = f"if the frame above is a signal trampoline, this is {other}; index the C library to decide"
                    return Verdict(hit._replace(doubtful=doubt))
        if call.pc_rule == NO_CALL:
            return self._check_missing_call(frame, hit, call)
        if (
            frame.is_from_backtrace
            and callee
            and callee.location
            and not self._facts.can_call(call, callee.location)
        ):
            reason = f"the call before {frame.text} does not lead to the frame above it in {hit.object}"
            return Verdict(hit, Conflict(reason, Severity.TRACE))
        return Verdict(hit)

    def _check_missing_call(self, frame: StackFrame, hit: Location, resumed: Location) -> Verdict:
        if frame.pc == "in_call":
            if self._facts.is_arm32:  # the sanitizer subtracts more than the size of a short call
                return Verdict(hit)
            hit = hit._replace(raw_address=hit.address, pc_rule=NO_CALL)
        hit = hit._replace(doubtful=NO_CALL_DOUBT)
        if frame.pc == "stale":
            return Verdict(hit)
        reason, severity = (
            f"the return address of {frame.text} follows no call in {hit.object}",
            Severity.TRACE,
        )
        if frame.base == "kernel" or resumed.symbol_offset == 0:  # such as the entry that makecontext pushes
            severity = Severity.FRAME
        elif self._is_misaligned(resumed):
            severity = Severity.CONTRADICTION
        return Verdict(hit, Conflict(reason, severity))


def check_frames(
    session: Session, object_id: int, space: ProcessMap, frames: list[TraceFrame]
) -> list[Verdict]:
    """Return the verdict of the build `object_id` on each of `frames`, which are in the log's order."""
    with session.restrict_to_object(object_id):
        resolver = FrameResolver(session, object_id, space)
        resolved = {frame: resolver.resolve_frame(frame) for frame in {entry.frame for entry in frames}}
        resolutions = {
            frame: resolution for frame, resolution in resolved.items() if isinstance(resolution, Resolution)
        }
        checker = _FrameChecker(session, object_id, resolutions)
        verdicts: dict[int, Verdict] = {}  # by frame id
        cached: dict[tuple[object, ...], Verdict] = {}  # logs repeat their traces
        for entry in frames:
            callee = verdicts.get(entry.callee[0]) if entry.callee else None
            callee_key = callee and (callee.is_trampoline, callee.location and callee.location.address)
            key = (entry.frame, entry.after_signal, callee_key)
            if key not in cached:
                resolution = resolved[entry.frame]
                cached[key] = (
                    Verdict(None, resolution)
                    if isinstance(resolution, Conflict)
                    else checker.check(entry, resolution, callee)
                )
            verdicts[entry.frame_id] = cached[key]
    return list(verdicts.values())
