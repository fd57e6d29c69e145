"""What a scan of a PE file's code finds before it is decoded. All addresses are RVAs."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field


@dataclass
class CodeFacts:
    thunks: dict[int, tuple[int, int]] = field(default_factory=dict)  # the size and slot of each import thunk
    tables: dict[int, int] = field(default_factory=dict)  # the end of each table that lies among the code
    entries: set[int] = field(default_factory=set)  # of the functions that have no unwind information
    import_calls: dict[int, int] = field(default_factory=dict)  # the slot of each call through a register


class UnwindCoverage:
    """The ranges that have unwind information."""

    def __init__(self, functions: dict[int, list[tuple[int, int]]]) -> None:
        ranges = sorted(part for parts in functions.values() for part in parts)
        self.starts = [start for start, _ in ranges]
        self._ends = [end for _, end in ranges]

    def get_previous_end(self, rva: int) -> int:
        """Return the end of the last range that starts at or before `rva`, or 0."""
        index = bisect_right(self.starts, rva)
        return self._ends[index - 1] if index else 0

    def get_next_start(self, rva: int, default: int) -> int:
        index = bisect_right(self.starts, rva)
        return min(self.starts[index], default) if index < len(self.starts) else default

    def mark_section(self, start: int, size: int) -> bytes:
        """Return for each of the `size` bytes at `start` whether it has unwind information."""
        marks, marked_end = bytearray(size), 0
        for index in range(bisect_left(self.starts, start), bisect_left(self.starts, start + size)):
            first, end = max(self.starts[index] - start, marked_end), min(self._ends[index] - start, size)
            if first < end:
                marks[first:end], marked_end = b"\1" * (end - first), end
        return bytes(marks)

    def contains(self, rva: int) -> bool:
        return rva < self.get_previous_end(rva)
