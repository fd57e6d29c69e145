"""glibc's backtrace_symbols(), the sanitizers, and LLVM's crash handler."""

import re

from cidx.queries.logs.formats.model import HEX, TEXT, Directive, LogFormat, LogState
from cidx.queries.logs.formats.paths import extend_module_path
from cidx.queries.logs.frames import StackFrame

_NUMBERED_FRAME = re.compile(rf".*#(?P<number>\d{{1,9}}) +(?:0x(?P<address>{HEX})\b)?")
_SOURCE_POSITION = re.compile(r" (?:\S+:\d+|<null>)$")


def _mark_backtrace(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    number = _NUMBERED_FRAME.match(state.preceding_text)
    return frame._replace(
        is_from_backtrace=True,
        may_be_trampoline=True,
        number=int(number["number"]) if number else frame.number,
    )


def _refine_glibc(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if "(" not in match[0]:
        is_last = match.end() == len(match.string) or match.string.count("[0x") > 1
        if len(match["address"]) < 5 or not is_last:
            return None  # more likely an array and its index
    frame = extend_module_path(_mark_backtrace(frame, match, state), state.preceding_text)
    if match["offset"] is None:  # the object was not moved
        return frame._replace(offset=frame.runtime_address or 0)
    return frame._replace(base="symbol", function=frame.symbol) if frame.symbol else frame


def _read_heading(match: re.Match[str], state: LogState) -> None:
    state.values["llvm.is_in_dump"] = match[0] == "Stack dump"


def _refine_module_offset(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    """Distinguish a frame of a sanitizer from one of LLVM's crash handler."""
    frame = frame._replace(may_be_trampoline=True)
    number = _NUMBERED_FRAME.match(state.preceding_text)
    if number is None:
        return frame
    frame = frame._replace(number=int(number["number"]))
    description = state.preceding_text[number.end() :]
    function, digit_count = description.strip(), len(number["address"] or "")
    # LLVM pads an address to the pointer's width. A sanitizer writes "in" before a name, or leaves a gap.
    is_padded = digit_count == 16 or (digit_count == 8 and state.values.get("llvm.is_in_dump"))
    if is_padded and not frame.build_id and not description.startswith((" in ", "  ")):
        return frame._replace(pc="return", function=function, is_from_backtrace=True)
    function, position_count = _SOURCE_POSITION.subn("", function.removeprefix("in "))
    return frame._replace(
        pc="in_call" if frame.number else "in_instruction",
        function="" if function == "<null>" else function,
        may_be_inlined=position_count > 0,
    )


ENTRIES: list[LogFormat | Directive] = [
    # ./prog(main+0x9)[0x401175], lib.so(+0x1234) [0x7f0000001234], ./prog[0x401175]
    LogFormat(
        "glibc",
        r"(?<![^\s:\"'=>()\[\]])(?P<module>[^\s:\"'=>()\[\]]++|(?<=[)\]])(?=\())"
        rf"(?:\((?:(?P<symbol>[\w.$@]*)(?P<offset>[-+](?:0x)?{HEX}))?\) ?)?\[0x(?P<address>{HEX})\]",
        "object",
        "return",
        refine=_refine_glibc,
        keyword="[0x",
    ),
    # As Ceph and MySQL demangle it: (ns::run(int)+0x9) [0x401175], ./prog(ns::run(int)+0x9) [0x401175]
    LogFormat(
        "glibc",
        rf"(?<!\S)(?P<module>[^\s()]*+)\((?:\(\)|(?P<function>{TEXT}))\+0x{HEX}\) ?\[0x(?P<address>{HEX})\]",
        "process",
        "return",
        refine=_mark_backtrace,
        keyword="[0x",
    ),
    # [0x401175]
    LogFormat(
        "glibc",
        rf"(?:^\s*+|: )(?P<text>\[0x(?P<address>{HEX})\])$",
        "process",
        "return",
        refine=_mark_backtrace,
        keyword="[0x",
    ),
    Directive("Stack dump", "Stack dump", _read_heading),
    Directive("Sanitizer", "Sanitizer", _read_heading),
    # #1 0x55d0 in main (/bin/prog+0x1234) (BuildId: 0f3c), #1 0x00000000000055d0 main (/bin/prog+0x1234)
    LogFormat(
        "sanitizer",
        rf"(?<!\S)\((?P<module>(?:[^()]|\([^()]*+\)){{1,4096}}?)\+0x(?P<offset>{HEX})\)"
        r"(?: \(BuildId: (?P<build_id>[0-9a-fA-F]+)\))?",
        "object",
        "in_instruction",
        refine=_refine_module_offset,
        keyword="+0x",
    ),
    # 5  libclang.so.19 0x00007f690161a3fc clang::Parser::Parse() + 92
    LogFormat(
        "llvm",
        rf"^\s*+(?P<number>\d{{1,9}}) +(?P<module>[^\s#@]{TEXT}) +(?P<text>0x(?P<address>[0-9a-f]{{16}}|[0-9a-f]{{8}}))"
        r"(?: (?!0x)(?P<function>.+) \+ \d+)?$",
        "process",
        "return",
        refine=_mark_backtrace,
    ),
]
