"""NVIDIA's compute-sanitizer, which prefixes each line with nine equals signs."""

import re

from cidx.queries.logs.formats.model import HEX, TEXT, Directive, LogFormat, LogState
from cidx.queries.logs.frames import StackFrame

_MARK = "========="
_HOST_FRAME = rf"Host Frame: ?(?P<function>.*?) ?\[0x(?P<offset>{HEX})\]"


def _refine_device_frame(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    # With a line table, the sanitizer also names inlined functions, which have no symbol.
    has_line = frame.line is not None
    return frame._replace(
        pc="unknown" if has_line or "Device Frame:" in match[0] else "exact",
        module_symbol=frame.symbol,
        is_on_gpu=True,
        is_tentative=has_line,
        number=0,
    )


def _refine_host_frame(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    if re.search(r":\d+$", frame.module):
        return None
    return frame._replace(function="")  # it is demangled in a style of its own, and may be inlined


def _refine_host_module(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    """Complete the host frame on the previous line, as older releases write it."""
    host_frame = re.search(f"{_HOST_FRAME}$", state.previous_line)
    if host_frame is None:
        return None
    offset = int(host_frame["offset"], 16)
    return frame._replace(text=f"{frame.module}+{offset:#x}", offset=offset)


ENTRIES: list[LogFormat | Directive] = [
    #     at scale(float *, int)+0x70,     Device Frame: scale(float *, int)+0x70 in scale.cu:4
    LogFormat(
        "compute-sanitizer",
        rf"{_MARK}(?: +at |.{{1,200}}? (?:access|Thread \([\d,]+\)) at | +Device Frame: ?)"
        rf"(?P<text>(?P<symbol>{TEXT})\+0x(?P<offset>{HEX}))(?: in {TEXT}:(?P<line>\d{{1,9}})\b)?",
        "symbol",
        "exact",
        refine=_refine_device_frame,
        keyword=_MARK,
    ),
    #     at 0x70 in scale(float *, int)
    LogFormat(
        "compute-sanitizer",
        rf"{_MARK} +at (?P<text>0x(?P<offset>{HEX}) in (?:[^(<]+:(?P<line>\d{{1,9}}):)?(?P<symbol>.+))",
        "symbol",
        "exact",
        refine=_refine_device_frame,
        keyword=_MARK,
    ),
    #     Host Frame: main [0x8d2f] in prog
    LogFormat(
        "compute-sanitizer host",
        rf"{_MARK} +(?P<text>{_HOST_FRAME} in (?P<module>.+))",
        "object_or_mapping",
        "caller",
        refine=_refine_host_frame,
        keyword=_MARK,
    ),
    LogFormat(
        "compute-sanitizer host",
        rf"{_MARK} +in (?P<module>.+)",
        "object_or_mapping",
        "caller",
        refine=_refine_host_module,
        keyword=_MARK,
    ),
]
