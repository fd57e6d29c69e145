"""Finding the jump tables that compilers put within x86-64 functions, where LC_DATA_IN_CODE omits them.

gcc never lists its tables there, and some linkers drop clang's. Decoded as instructions, a table gives false
branches, and hides the cases that follow it.
"""

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

_REGISTER_JUMP = re.compile(rb"\xff[\xe0-\xe7]")
# lea REGISTER, [rip + DISPLACEMENT], with a positive displacement below 16 MB
_FORWARD_LEA = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](...\0)", re.DOTALL)
_ENTRY = struct.Struct("<i")
# Three consecutive words of instructions are almost never all distances to addresses in their own function.
_MIN_ENTRY_COUNT = 3


def _iter_function_tables(function: bytes) -> Iterator[tuple[int, int]]:
    """Yield the offset and size of each table. An entry is the distance from the table's start to a case."""
    targets = {match.end() + _ENTRY.unpack(match[1])[0] for match in _FORWARD_LEA.finditer(function)}
    starts = sorted(target for target in targets if target < len(function))
    for start, limit in zip(starts, [*starts[1:], len(function)], strict=False):
        end = start
        while end + _ENTRY.size <= limit:
            case = start + _ENTRY.unpack_from(function, end)[0]
            if not 0 <= case <= len(function) or start <= case <= end:
                break
            end += _ENTRY.size
        if end - start >= _MIN_ENTRY_COUNT * _ENTRY.size:
            yield start, end - start


def find_jump_tables(
    code: bytes, address: int, bounds: list[int], listed_starts: list[int]
) -> Iterator[tuple[int, int]]:
    """Yield the address and size of each table in `code`, which is at `address`.

    `bounds` are the functions' starts and then the end of `code`. A function that contains one of the sorted
    `listed_starts` of data in code is not searched.
    """
    jumps = (address + match.start() for match in _REGISTER_JUMP.finditer(code))
    for end_index in sorted({bisect_right(bounds, jump) for jump in jumps} - {0}):
        start, end = bounds[end_index - 1], bounds[end_index]
        if bisect_left(listed_starts, start) == bisect_left(listed_starts, end):
            for offset, size in _iter_function_tables(code[start - address : end - address]):
                yield start + offset, size
