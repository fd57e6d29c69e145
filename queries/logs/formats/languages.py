"""The run-time libraries of gfortran, Rust and Go."""

import re

from cidx.queries.logs.formats.model import (
    HEX,
    TEXT,
    Directive,
    LogFormat,
    LogState,
    set_function,
    start_trace,
)
from cidx.queries.logs.frames import StackFrame

_RUST_HASHES = re.compile(r"\[[0-9a-f]{1,16}\]|::h[0-9a-f]{16}$")
_GO_CALL = re.compile(
    r"(?:^|\s)(?:created by (?P<creator>\S+)(?: in goroutine \d+)?|(?P<name>\S+)\([^()]*\))$"
)
_GO_PROGRAM_SYMBOL = "runtime.main"


def _is_inlined_repeat(frame: StackFrame, state: LogState) -> bool:
    """Return whether `frame` repeats the previous one for a function that is inlined there."""
    last, state.values["languages.last"] = state.values.get("languages.last"), frame
    return (
        last is not None
        and (last.runtime_address, last.number + 1) == (frame.runtime_address, frame.number)
        and last.text != frame.text
    )


def _refine_gfortran(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if frame.runtime_address in (0xFFFF_FFFF, 0xFFFF_FFFF_FFFF_FFFF) or _is_inlined_repeat(frame, state):
        return None  # the stack ends with a null return address, stepped back
    return set_function(frame, frame.function, "???")._replace(text=match["pc"], may_be_inlined=True)


def _refine_rust(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if not frame.runtime_address or _is_inlined_repeat(frame, state):
        return None
    # Closures, generics and trait methods are spelled differently in symbols, DWARF and each release.
    name = _RUST_HASHES.sub("", frame.function)
    is_plain = re.fullmatch(r"[\w:]+", name) is not None
    return frame._replace(text=match["pc"], function=name if is_plain else "", may_be_inlined=True)


def _refine_go_signal(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return frame._replace(number=0)


def _refine_go(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    call = _GO_CALL.search(state.previous_line)
    if call is None:
        return None
    name = call["creator"] or call["name"]
    symbol = "runtime.gopanic" if name == "panic" else name
    return frame._replace(text=f"{name}+{frame.offset:#x}", symbol=symbol, module_symbol=_GO_PROGRAM_SYMBOL)


ENTRIES: list[LogFormat | Directive] = [
    # #3  0x55779581c1a8 in ???
    LogFormat(
        "gfortran",
        rf"#(?P<number>\d{{1,9}})  (?P<pc>0x(?P<address>{HEX})) in (?P<function>\?\?\?|[\w.$]+)(?= +#\d|$)",
        "process",
        "stepped_back",
        refine=_refine_gfortran,
    ),
    #   11:     0x55a25223c9f1 - <unknown>
    LogFormat(
        "rust",
        rf"(?<!\S)(?P<number>\d{{1,9}}): +(?P<pc>0x(?P<address>{HEX})) - (?P<function>{TEXT})(?= +\d+: +0x|$)",
        "process",
        "return",
        refine=_refine_rust,
    ),
    Directive("goroutine ", r"goroutine \d+ .*\]:$", start_trace),
    # [signal SIGSEGV: segmentation violation code=0x1 addr=0x8 pc=0x46061a], PC=0x46061a m=0 sigcode=1
    LogFormat(
        "go",
        rf"(?:\[signal SIG[^\]]{{1,200}} pc=|\bPC=(?=\w+ m=))(?P<text>0x(?P<address>{HEX}))",
        "process",
        "exact",
        refine=_refine_go_signal,
        keyword="=0x",
    ),
    # main.(*T).get(0x0?), and on the next line /src/main.go:6 +0x1a
    LogFormat(
        "go",
        rf"\.(?:go|s):(?P<line>\d{{1,9}}) \+0x(?P<offset>{HEX})\b",
        "symbol",
        "unknown",
        refine=_refine_go,
        keyword=" +0x",
    ),
]
