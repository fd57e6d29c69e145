"""Finding the stack frames of a log by the table of formats, and dividing them into traces."""

import re
from collections import defaultdict
from functools import cache
from typing import Literal

from cidx.queries.logs.formats.model import Directive, LogFormat, LogState
from cidx.queries.logs.formats.registry import ENTRIES
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.runtime.load_bias import LoadBiasEstimator
from cidx.queries.runtime.pointer_authentication import strip_authentication_code
from cidx.queries.runtime.signal_trampolines import TRAMPOLINE_NAME

_MAX_LINE_LENGTH = 20_000
_MAX_LINES_BETWEEN_FRAMES = 2  # as for a source position; more end a trace whose frames have no numbers
_FORMATS = [entry for entry in ENTRIES if isinstance(entry, LogFormat)]
_DIRECTIVES = [entry for entry in ENTRIES if isinstance(entry, Directive)]
_KEYWORDS = re.compile(
    "|".join(sorted({"0x" if "0x" in entry.keyword else re.escape(entry.keyword) for entry in ENTRIES}))
)
_compile_pattern = cache(re.compile)  # on first use, since a log needs few of them


def _is_in_vdso(frame: StackFrame) -> bool:
    return re.search(r"(?:^|/)(?:linux-(?:vdso|gate)[^/]*|\[vdso\])$", frame.module) is not None


def _is_possible_trampoline(frame: StackFrame, callee: StackFrame | None) -> bool:
    """Return whether `frame` is in unnamed code of a C library or the vDSO, and `callee` could be a signal handler."""
    if frame.pc not in ("return", "in_call", "caller") or not frame.may_be_trampoline:
        return False
    if frame.function or (callee and frame.module and callee.module == frame.module):
        return False
    is_in_libc = re.search(r"(?:^|/)(?:libc|libpthread|libuClibc|ld-musl)[-.][^/]*$", frame.module)
    return bool(is_in_libc) or not frame.module or _is_in_vdso(frame)


def _get_load_bias(frame: StackFrame) -> int | None:
    is_known = frame.base == "object" and frame.runtime_address is not None
    return (frame.runtime_address or 0) - frame.offset if is_known else None


def _find_matches(line: str) -> list[tuple[re.Match[str], LogFormat]]:
    """Return the disjoint matches of the formats in `line`, from left to right."""
    matches: list[tuple[re.Match[str], LogFormat]] = []
    unmatched = line  # with newlines, which a line cannot contain, in place of each match
    for log_format in _FORMATS:
        if log_format.keyword in unmatched:
            for match in _compile_pattern(log_format.pattern).finditer(line):
                start, end = match.span()
                if unmatched.find("\n", start, end) < 0:
                    unmatched = unmatched[:start] + "\n" * (end - start) + unmatched[end:]
                    matches.append((match, log_format))
    return sorted(matches, key=lambda pair: pair[0].start())


def _make_frame(match: re.Match[str], log_format: LogFormat) -> StackFrame:
    groups = {name: text for name, text in match.groupdict().items() if text}
    number = int(groups["number"]) if "number" in groups else None
    address = int(groups["address"], 16) if "address" in groups else None
    stripped_address = address and strip_authentication_code(address)
    return StackFrame(
        groups.get("text", match[0]),
        log_format.first_pc if number == 0 and log_format.first_pc else log_format.pc,
        log_format.base,
        groups.get("module", ""),
        groups.get("build_id"),
        groups.get("symbol", ""),
        int(groups.get("offset", "0"), 16),
        stripped_address,
        number,
        groups.get("function", ""),
        line=int(groups["line"]) if "line" in groups else None,
        is_signed=stripped_address != address,
    )


class FrameParser:
    """Parses a log's lines in order, since the kind of an address may depend on earlier lines."""

    def __init__(self) -> None:
        self.state = LogState()
        self._last: TraceFrame | None = None
        self._last_format_name = ""
        self._gap = 0  # the lines and unanswered frames since the last frame
        self._frame_number = -1  # the last one in the trace of the last frame
        # By module, for the same trace.
        self._bias_estimators = defaultdict[str, LoadBiasEstimator](LoadBiasEstimator)

    def get_open_trace_id(self) -> int | None:
        """Return the id of the trace that the next line may continue."""
        return self.state.trace_id if self._gap <= _MAX_LINES_BETWEEN_FRAMES else None

    def parse_line(self, line_number: int, line: str) -> list[TraceFrame]:
        """Return the frames on `line`, which is not blank and has no logger prefix."""
        entries: list[TraceFrame] = []
        state, position = self.state, 0
        line = line if len(line) <= _MAX_LINE_LENGTH else ""
        if not _KEYWORDS.search(line):
            state.previous_line, self._gap = line, self._gap + 1
            return []
        for directive in _DIRECTIVES:
            if directive.keyword in line:
                for match in _compile_pattern(directive.pattern).finditer(line):
                    directive.apply(match, state)
        for match, log_format in _find_matches(line):
            state.preceding_text = line[position : match.start()]
            frame: StackFrame | None = _make_frame(match, log_format)
            if frame and log_format.refine:
                frame = log_format.refine(frame, match, state)
            if frame:
                entries.append(self._add_to_trace(line_number, frame, log_format.name))
            self._gap = 0 if frame else 1
            state.previous_line, position = line[position : match.end()], match.end()
        if position:
            state.previous_line += line[position:]
        else:
            state.previous_line, self._gap = line, self._gap + 1
        return entries

    def add_trace(self, frames: list[tuple[int, StackFrame]]) -> list[TraceFrame]:
        """Return a whole trace that another reader found, given its numbered `frames` and their line numbers."""
        self.state.start_trace()
        self.state.previous_line, self._gap = "", 0
        return [self._add_to_trace(line_number, frame, "") for line_number, frame in frames]

    def _continues_trace(self, last: TraceFrame, frame: StackFrame) -> bool:
        if frame.number is not None:
            return 0 <= self._frame_number < frame.number
        if not frame.is_from_backtrace:
            return frame.base != "process" or self._gap <= _MAX_LINES_BETWEEN_FRAMES
        # glibc does not number frames. Traces that were concatenated differ in load bias, or end at _start.
        bias = _get_load_bias(frame)
        return (
            self._gap == 0
            and self._frame_number < 0
            and (bias is None or self._bias_estimators[frame.module].is_consistent(bias))
            and not (last.callee and last.callee[1].function == "__libc_start_main")
        )

    def _add_to_trace(self, line_number: int, frame: StackFrame, format_name: str) -> TraceFrame:
        state, last = self.state, self._last
        frame_id = last.frame_id + 1 if last else 0
        is_same_format = format_name == self._last_format_name
        if not (
            last and last.trace_id == state.trace_id and is_same_format and self._continues_trace(last, frame)
        ):
            if last and last.trace_id == state.trace_id:
                state.start_trace()
            last, self._frame_number = None, -1
            self._bias_estimators.clear()
        if frame.number is not None:
            self._frame_number = frame.number
        if (bias := _get_load_bias(frame)) is not None:
            self._bias_estimators[frame.module].add_candidates({bias})
        last = None if self._gap else last
        after_signal: Literal["yes", "maybe", "no"] = "no"
        if frame.base != "kernel" and TRAMPOLINE_NAME.search(state.previous_line):
            after_signal = "yes" if last or self._frame_number > 0 else "no"
        elif last and _is_possible_trampoline(last.frame, last.callee and last.callee[1]):
            # The vDSO calls no other module, so a frame that seems to do so is its trampoline.
            is_certain = _is_in_vdso(last.frame) and last.callee is not None and last.after_signal == "no"
            after_signal = "yes" if is_certain else "maybe"
        callee = last and (last.frame_id, last.frame)
        self._last = TraceFrame(frame_id, line_number, state.trace_id, frame, callee, after_signal)
        self._last_format_name = format_name
        return self._last
