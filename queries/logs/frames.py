"""The records of a stack frame as a log gives it."""

from typing import Literal, NamedTuple

# The kind of a frame's address:
#   exact           the start of the instruction
#   return          a return address
#   stale           a return address that the kernel merely found on the stack
#   in_call         a return address that the producer has stepped back into the call, also below a signal trampoline
#   in_instruction  any byte of the instruction
#   stepped_back    as in_call, but exact if the frame is the first or a signal interrupted it
#   caller          return or stepped_back, depending on the producer's version or architecture
#   unknown         exact or return
Pc = Literal["exact", "return", "stale", "in_call", "in_instruction", "stepped_back", "caller", "unknown"]

# What a frame's `offset` counts from:
#   object             address 0 of the object
#   mapping            the start of its lowest mapping
#   object_or_mapping  whichever of those two gives an address in its code
#   file               the start of its file
#   symbol             `symbol`
#   code_mapping       the start of `extent`, an executable mapping
#   text               the start of `extent`, the .text section
# Two have no offset:
#   kernel             `symbol` is FUNCTION+OFFSET/SIZE
#   process            only `runtime_address` is known
Base = Literal[
    "object", "mapping", "object_or_mapping", "file", "symbol", "code_mapping", "text", "kernel", "process"
]


class Extent(NamedTuple):
    """A range of run-time addresses, and the file offset of its start if that is known."""

    start: int
    end: int
    file_offset: int | None = None


class StackFrame(NamedTuple):
    """A frame as its log gives it."""

    text: str
    pc: Pc
    base: Base
    module: str = ""
    build_id: str | None = None
    symbol: str = ""
    offset: int = 0
    runtime_address: int | None = None
    number: int | None = None  # the position in its trace, from 0
    function: str = ""  # the function that the log says the address is in
    may_be_inlined: bool = False  # `function` came from debug information, not from a symbol table
    line: int | None = None  # the source line that the log gives
    extent: Extent | None = None
    # backtrace() reads unwind tables, so it has no missing or spurious frames.
    is_from_backtrace: bool = False
    may_be_trampoline: bool = False  # the trace may cross a signal handler without saying so
    module_symbol: str = ""  # if the log names no module: a symbol that the module defines
    is_on_gpu: bool = False
    preceding_words: str = ""  # text before `module` that may be the start of its file name
    is_tentative: bool = False  # the text is a frame only if its module is indexed
    is_signed: bool = False  # pointer-authentication bits were removed from `runtime_address`
    function_index: int | None = None  # of a WebAssembly frame: the function that contains `offset`
    doubt: str | None = None  # why the inferred `module` and `offset` may be wrong


class TraceFrame(NamedTuple):
    """A frame, and its position in the log."""

    frame_id: int  # ascending, in the log's order
    line_number: int
    trace_id: int
    frame: StackFrame
    # The frame directly above in the same trace, with its `frame_id`.
    callee: tuple[int, StackFrame] | None
    # Whether the previous line is a signal trampoline, judging by the text alone.
    after_signal: Literal["yes", "maybe", "no"]
