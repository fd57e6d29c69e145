"""OBJECT+0xOFFSET, in any text."""

import re

from cidx.queries.logs.formats.model import HEX, Directive, LogFormat, LogState
from cidx.queries.logs.formats.paths import extend_module_path
from cidx.queries.logs.frames import StackFrame


def _refine_module_offset(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    frame = extend_module_path(frame, state.preceding_text)._replace(is_tentative=True)
    if number := re.match(r"\s*#(\d{1,9})\b", state.preceding_text):
        return frame._replace(number=int(number[1]), pc="caller" if int(number[1]) else "unknown")
    return frame


ENTRIES: list[LogFormat | Directive] = [
    LogFormat(
        "module offset",
        r"(?<![^\s:\"'`=<>()\[\],;|])(?P<module>[^\s:\"'`=<>()\[\],;|]{1,4096}?|(?<=[)\]])(?=\+))"
        rf" ?\+ ?0x(?P<offset>{HEX})\b",
        "object_or_mapping",
        "unknown",
        refine=_refine_module_offset,
    ),
]
