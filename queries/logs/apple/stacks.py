"""The stacks of a crash report, and the kind of address that each of their frames has."""

from collections.abc import Iterator
from typing import NamedTuple

from cidx.queries.logs.frames import Pc, StackFrame

_A64_INSTRUCTION_SIZE = 4
# The frames of one stack, innermost first, each with the number of the line that it is reported on.
Trace = list[tuple[int, StackFrame]]


class ReportedFrame(NamedTuple):
    """A physical frame. Its `frame.pc` is not decided yet."""

    line_number: int
    frame: StackFrame
    symbol: str
    symbol_offset: int | None


class Stack(NamedTuple):
    frames: list[ReportedFrame]
    is_thread: bool  # False for the backtrace of an exception, which has only return addresses


def parse_uuid(text: str) -> str | None:
    """Return the UUID `text` as a build id. A report gives zeros for memory that is in no image."""
    build_id = text.replace("-", "").lower()
    return build_id if build_id.strip("0") else None


def _iter_pc_kinds(stack: Stack, is_arm64: bool) -> Iterator[Pc]:
    expected: Pc = "exact" if stack.is_thread else "return"
    for reported in stack.frames:
        # A Swift async frame is one byte into the function that will resume it.
        is_misaligned = is_arm64 and reported.frame.offset % _A64_INSTRUCTION_SIZE
        yield "in_instruction" if is_misaligned or reported.symbol_offset == 1 else expected
        expected = "unknown" if reported.symbol == "_sigtramp" else "return"


def make_trace(stack: Stack, is_arm64: bool) -> Trace:
    pairs = zip(stack.frames, _iter_pc_kinds(stack, is_arm64), strict=True)
    return [
        (reported.line_number, reported.frame._replace(pc=pc, number=number))
        for number, (reported, pc) in enumerate(pairs)
    ]
