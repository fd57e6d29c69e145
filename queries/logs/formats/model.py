"""The entries of the table of log formats, and the state that they share while a log is read."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from cidx.queries.logs.frames import Base, Pc, StackFrame
from cidx.queries.logs.module_list import ModuleList

HEX = "[0-9a-fA-F]{1,16}"
# A path or a function name, which may contain anything. The bound keeps a failing match linear in time.
TEXT = ".{1,4096}?"


class LogState:
    """What the earlier lines of a log have established."""

    def __init__(self) -> None:
        self.previous_line = ""  # the last one that is not blank
        self.preceding_text = ""  # on this line, between the previous frame and the current match
        self.trace_id = 0
        self.modules = ModuleList()
        self.values: dict[str, Any] = {}  # for a format's own use, under keys that start with its name

    def start_trace(self) -> None:
        self.trace_id += 1

    def start_process(self) -> None:
        """Discard the modules and the memory map, once the frames so far have been resolved with them."""
        self.start_trace()
        self.modules = ModuleList()


class LogFormat(NamedTuple):
    """One spelling of a stack frame.

    `pattern` is searched for in each line that contains `keyword`, after logger prefixes and quoting are removed.
    Its groups named `module`, `build_id`, `symbol` and `function`, `offset` and `address` (hexadecimal), and
    `number` and `line` (decimal) fill the `StackFrame`; `text` delimits its text, if that is not the whole match.
    `refine` then corrects the frame, or returns None to leave the text unanswered.
    """

    name: str  # consecutive frames belong to one trace only if their formats have the same name
    pattern: str
    base: Base
    pc: Pc
    first_pc: Pc | None = None  # of frame 0, if that differs
    refine: Callable[[StackFrame, re.Match[str], LogState], StackFrame | None] | None = None
    keyword: str = "0x"


class Directive(NamedTuple):
    """Text that is no frame but changes the state, such as a heading or an entry of a list of modules.

    `apply` is called for each match of `pattern` in a line that contains `keyword`, before the line's frames are read.
    """

    keyword: str
    pattern: str
    apply: Callable[[re.Match[str], LogState], None]


def start_trace(match: re.Match[str], state: LogState) -> None:
    state.start_trace()


def start_process(match: re.Match[str], state: LogState) -> None:
    state.start_process()


def set_function(frame: StackFrame, name: str | None, *placeholders: str) -> StackFrame:
    """Return `frame` with the function `name`, unless that is one of its producer's `placeholders` for unknown."""
    return frame._replace(function="" if name in placeholders else name or "")
