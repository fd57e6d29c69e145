"""Crash reporters: systemd-coredump, Android's debuggerd, Breakpad, ESP-IDF's panic handler and HotSpot."""

import re

from cidx.queries.logs.formats.model import (
    HEX,
    TEXT,
    Directive,
    LogFormat,
    LogState,
    set_function,
    start_process,
    start_trace,
)
from cidx.queries.logs.frames import StackFrame
from cidx.queries.runtime.signal_trampolines import TRAMPOLINE_NAME


def _read_build_id(match: re.Match[str], state: LogState) -> None:
    state.modules.add_build_id(match["module"], match["build_id"])


def _refine_systemd(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    frame = set_function(frame, frame.function, "n/a")._replace(may_be_trampoline=True, may_be_inlined=True)
    return frame._replace(base="process", module="") if frame.module == "n/a" else frame


def _refine_android(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if frame.module.startswith("<"):  # <unknown> or <anonymous:7b2c>
        return None
    # Only the first frame, a signal trampoline and the frame below it are not at a call.
    context = state.previous_line + frame.function
    is_call = frame.number and "[vdso]" not in context and not TRAMPOLINE_NAME.search(context)
    # A library that is loaded from its package is named base.apk!libgame.so.
    return frame._replace(module=frame.module.rpartition("!")[2], pc="in_call" if is_call else frame.pc)


def _refine_breakpad(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return frame._replace(base="symbol") if frame.symbol else frame


def _refine_esp_backtrace(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    is_first = state.preceding_text.rstrip().endswith("Backtrace:")
    return frame._replace(pc="in_instruction", number=0) if is_first else frame


def _refine_esp_register(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return frame._replace(pc="caller") if match["register"] == "RA" else frame._replace(number=0)


def _refine_hotspot(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    if "Native frames:" in state.previous_line or "Problematic frame:" in state.previous_line:
        frame = frame._replace(pc="exact")
    return frame._replace(base="process") if match["address"] else frame


ENTRIES: list[LogFormat | Directive] = [
    Directive(" dumped core", r"Process \d+ .* dumped core", start_process),
    Directive(
        " build-id ", rf"Module (?P<module>{TEXT}) with build-id (?P<build_id>[0-9a-f]+)", _read_build_id
    ),
    # #1  0x00007f0000026950 abort (libc.so.6 + 0x26950)
    LogFormat(
        "systemd-coredump",
        rf"#(?P<number>\d{{1,9}}) +0x(?P<address>{HEX}) (?P<function>\S+) "
        rf"(?P<text>\((?P<module>{TEXT}) \+ 0x(?P<offset>{HEX})\))",
        "mapping",
        "return",
        "exact",
        _refine_systemd,
        " + 0x",
    ),
    # #01 pc 000000000001a2b4  /data/app/base.apk!libgame.so (offset 0x8000) (handle+20) (BuildId: 0f3c)
    LogFormat(
        "android",
        rf"#(?P<number>\d{{2,9}}) (?P<text>pc (?P<offset>{HEX}) +(?P<module>\S{TEXT}))"
        r"(?= \((?![^()]*\)/|\d+\))| +#\d\d+ pc |$)(?: \(deleted\))?(?: \(offset 0x\w+\))?"
        rf"(?: \((?P<function>(?:(?! #\d\d+ pc ).){{1,4096}}?)\+\d+\))?(?:(?! #\d\d+ pc )(?! \(BuildId: ).)*+"
        r"(?: \(BuildId: (?P<build_id>[0-9a-f]+)\))?",
        "object",
        "stepped_back",
        refine=_refine_android,
        keyword=" pc ",
    ),
    # Breakpad prints return addresses, and rust-minidump steps back into the call.
    #  1  libc.so.6 + 0x2724a,  2  app!main + 0x12
    LogFormat(
        "breakpad",
        r"^\s*+(?P<number>\d{1,9})  (?P<text>(?P<module>[^\s!][^!]{0,254}?)(?:!(?P<symbol>.+))?"
        rf" \+ 0x(?P<offset>{HEX}))$",
        "mapping",
        "caller",
        "exact",
        _refine_breakpad,
        " + 0x",
    ),
    # 0|1|libc.so.6||||0x2724a
    LogFormat(
        "breakpad",
        rf"^\d+\|(?P<number>\d{{1,9}})\|(?P<text>(?P<module>[^|]+)\|(?P<symbol>[^|]*)\|\|\|0x(?P<offset>{HEX}))$",
        "mapping",
        "caller",
        "exact",
        _refine_breakpad,
        "|||0x",
    ),
    # On Xtensa the addresses are stepped back into their calls, and on RISC-V they are not.
    # Backtrace: 0x400d1234:0x3ffb5e30 0x400d5678:0x3ffb5e50
    LogFormat(
        "esp-idf",
        r"(?P<text>0x(?P<address>4[0-9a-fA-F]{7})):0x[0-9a-fA-F]{8}(?=0x|\b)",
        "process",
        "caller",
        refine=_refine_esp_backtrace,
        keyword=":0x",
    ),
    # PC      : 0x400d1234, MEPC    : 0x42007988  RA      : 0x4200797e, abort() was called at PC 0x400d1234
    LogFormat(
        "esp-idf",
        r"\b(?:(?P<register>PC|MEPC|RA) {2,}:|was called at PC) (?P<text>0x(?P<address>4[0-9a-f]{7}))\b",
        "process",
        "in_instruction",
        refine=_refine_esp_register,
        keyword=" 0x4",
    ),
    Directive("by the Java", "A fatal error has been detected by the Java", start_process),
    Directive("frames:", "frames:", start_trace),
    # V  [libjvm.so+0x8282d2]  JavaCalls::call+0x302, C  0x00007f0000001234
    LogFormat(
        "hotspot",
        rf"(?<!\S)[CV]  (?P<text>\[(?P<module>.{{1,255}}?)\+0x(?P<offset>{HEX})\]|0x(?P<address>{HEX}))"
        rf"(?: +(?![CV]  )(?P<function>{TEXT})\+0x{HEX}(?!\S))?",
        "mapping",
        "return",
        refine=_refine_hotspot,
    ),
]
