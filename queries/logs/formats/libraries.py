"""C++ libraries that print stack traces: glog, Abseil, Folly and Boost.Stacktrace."""

import re

from cidx.queries.logs.formats.model import HEX, TEXT, Directive, LogFormat, LogState, set_function
from cidx.queries.logs.frames import StackFrame

_UNKNOWN_NAMES = ("(unknown)", "(not found)")


def _read_heading(match: re.Match[str], state: LogState) -> None:
    # glog prints the pc between the two headings of a signal.
    if not state.previous_line.lstrip().startswith("PC: @"):
        state.start_trace()
        state.values["glog.pc"] = None
    state.values["glog.has_no_signal"] = "Check failure" in match[0]


def _refine_glog(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if not frame.runtime_address:  # glog prints 0 if it cannot read the signal's context
        return None
    if state.preceding_text.endswith("PC: "):
        state.values["glog.pc"] = frame.runtime_address
    if frame.runtime_address == state.values.get("glog.pc"):
        frame = frame._replace(pc="exact")
    if module := re.fullmatch(rf"\((.+)\+0x{HEX}\)", frame.function):  # glog 0.7, for code without a symbol
        frame = frame._replace(module=module[1], function="")
    # The signal's trampoline is not in the trace, or is followed by the pc, if the pc is known.
    may_be_trampoline = not (state.values.get("glog.has_no_signal") or state.values.get("glog.pc"))
    return set_function(frame, frame.function, *_UNKNOWN_NAMES)._replace(may_be_trampoline=may_be_trampoline)


def _refine_folly(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return set_function(frame, frame.function, *_UNKNOWN_NAMES)._replace(
        may_be_inlined=True, may_be_trampoline=True
    )


def _refine_boost(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return frame._replace(may_be_trampoline=True)


ENTRIES: list[LogFormat | Directive] = [
    Directive("*** ", r"\*\*\* (?:Aborted at|Check failure|SIG[A-Z]+ |Signal \d+ )", _read_heading),
    # Abseil has a column for the size of the frame.
    #     @     0x5598d393220d outer(),     @     0x5598d393220d         32  outer()
    LogFormat(
        "glog",
        rf"(?<!\S)@ +(?P<text>0x(?P<address>{HEX}))(?: +(?:\d+|\(unknown\))(?=  \S))?"
        rf"(?: +(?!@)(?P<function>{TEXT}))?(?= +@ +0x|$)",
        "process",
        "return",
        refine=_refine_glog,
        keyword="@ ",
    ),
    # Folly steps back into the call with one of its unwinders, and not with the other.
    #     @ 00005598d393220d outer(int)
    LogFormat(
        "folly",
        rf"(?<!\S)@ (?P<text>(?P<address>[0-9a-f]{{16}}))(?: (?P<function>{TEXT}))?(?= +@ 0|$)",
        "process",
        "caller",
        refine=_refine_folly,
        keyword="@ 0",
    ),
    #  1# 0x00005558D31CB3DF in ./prog
    LogFormat(
        "boost",
        rf"(?<!\S)(?P<number>\d{{1,9}})# (?P<text>0x(?P<address>{HEX}))(?: in (?P<module>{TEXT}))?(?= +\d+# |$)",
        "process",
        "return",
        refine=_refine_boost,
        keyword="# 0x",
    ),
]
