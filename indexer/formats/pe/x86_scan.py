"""Finding import thunks, switch tables and leaf functions in x86 code, by the byte patterns that refer to them."""

import re
import struct
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise
from typing import Final

from librt.strings import read_i32_le
from mypy_extensions import i64

from cidx.indexer.formats.pe.code_scan import CodeFacts, UnwindCoverage

# A lookahead, so that a false match in an operand cannot hide the instruction after it.
_JUMP_THROUGH_SLOT = re.compile(rb"\xff\x25(?=(....))", re.DOTALL)
_TABLE_REFERENCES = {
    # mov r32, [image_base + index*4 + RVA], and soon after it a jump through a register
    8: re.compile(
        rb"\x8b(?=[\x84\x8c\x94\x9c\xa4\xac\xb4\xbc][\x80-\xbf](....).{3,48}?\xff[\xe0-\xe7])", re.DOTALL
    ),
    # jmp [index*4 + ADDRESS]
    4: re.compile(rb"\xff\x24(?=[\x85\x8d\x95\x9d\xa5\xad\xb5\xbd](....))", re.DOTALL),
}
# movzx r32, byte [base + index + RVA] or [index + ADDRESS]: MSVC's table of indexes into the table of targets
_INDEX_REFERENCES = {
    8: re.compile(rb"\x0f\xb6(?=[\x84\x8c\x94\x9c\xa4\xac\xb4\xbc][\x00-\x3f](....))", re.DOTALL),
    4: re.compile(rb"\x0f\xb6(?=[\x80-\xbf](....))", re.DOTALL),
}
# lea r64, [rip + DISTANCE], for clang's table of distances from the table
_FORWARD_LEA = re.compile(
    rb"\x8d(?<=[\x48\x4c]\x8d)(?=[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](..[\0-\x0f]\0))", re.DOTALL
)
_THUNK_SIZE: Final = 6
_CALL: Final = 0xE8
_JUMP: Final = 0xE9
_INT3: Final = 0xCC
_NOP: Final = 0x90
_RET: Final = 0xC3
_FUNCTION_ALIGNMENT: Final = 16
_MAX_FUNCTION_SIZE: Final = 1 << 20


def _find_unmarked_targets(code: bytes, start: i64, marks: bytes, opcode: i64) -> set[int]:
    """Return the RVAs in `code` that have no mark, and that `opcode` with a 32-bit displacement refers to."""
    targets: set[int] = set()
    size: i64 = len(code)
    for offset in range(size - 4):
        if code[offset] == opcode:
            target = offset + 5 + i64(read_i32_le(code, offset + 1))
            if 0 <= target < size and marks[target] == 0:
                targets.add(start + target)
    return targets


class X86Scanner:
    """Scans one code section, which is at the RVA `start`."""

    def __init__(
        self, code: bytes, start: int, image_base: int, pointer_size: int, coverage: UnwindCoverage
    ) -> None:
        self._code, self._start, self._end = code, start, start + len(code)
        self._pointer_size, self._coverage = pointer_size, coverage
        # i386 has addresses where x86-64 has RVAs.
        self._operand_base = image_base if pointer_size == 4 else 0

    def scan(self, facts: CodeFacts, slots: Container[int], pointers: Iterable[int]) -> None:
        """Add to `facts`. `slots` is the import address table, and `pointers` the targets of relocated pointers."""
        tables = self._find_tables()
        facts.tables |= tables
        marks = self._coverage.mark_section(self._start, len(self._code))
        called = _find_unmarked_targets(self._code, self._start, marks, _CALL)
        candidates = called | _find_unmarked_targets(self._code, self._start, marks, _JUMP)
        candidates.update(
            rva for rva in pointers if self._start <= rva < self._end and not marks[rva - self._start]
        )
        table_ends = set(tables.values())
        for rva in candidates.difference(tables):
            if rva in table_ends or self._can_start_function(rva, rva in called):
                facts.entries.add(rva)
        self._find_thunks(facts, slots, called)

    def _can_start_function(self, rva: int, is_called: bool) -> bool:
        """Return whether what precedes `rva` ends a function. A pointer or a jump may also refer to a label."""
        if rva in (self._start, self._coverage.get_previous_end(rva)):
            return True
        previous = self._code[max(rva - self._start - 3, 0) : rva - self._start]
        is_aligned = rva % _FUNCTION_ALIGNMENT == 0
        if is_called:
            return is_aligned or previous[-1] in (_INT3, _NOP, _RET) or previous[::2] == b"\xc2\0"
        # One int3 may follow a call that does not return.
        return previous.endswith((b"\xcc\xcc", b"\xc3\xcc")) or (
            is_aligned and self._pointer_size == 8 and previous[-1] == _INT3
        )

    def _find_thunks(self, facts: CodeFacts, slots: Container[int], called: set[int]) -> None:
        """Find each jump through a slot that is a whole function, and not the tail call that ends one."""
        jumps = {}
        for match in _JUMP_THROUGH_SLOT.finditer(self._code):
            rva, operand = self._start + match.start(), int.from_bytes(match[1], "little", signed=True)
            slot = (
                rva + _THUNK_SIZE + operand
                if self._pointer_size == 8
                else operand % 2**32 - self._operand_base
            )
            if slot in slots and not self._coverage.contains(rva):
                jumps[rva] = slot
        for rva, slot in jumps.items():
            is_after_padding = rva == self._start or self._code[rva - self._start - 1] in (_INT3, _NOP)
            if rva in called or is_after_padding or rva - _THUNK_SIZE in facts.thunks or rva in facts.entries:
                facts.thunks[rva] = _THUNK_SIZE, slot

    def _iter_operands(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, int]]:
        """Yield the RVA of each match of `pattern`, and the RVA in its operand."""
        for match in pattern.finditer(self._code):
            yield self._start + match.start(), int.from_bytes(match[1], "little") - self._operand_base

    def _find_tables(self) -> dict[int, int]:
        """Return the end of each switch table by its start. Compilers put them after their function's code."""
        references = self._iter_operands(_TABLE_REFERENCES[self._pointer_size])
        is_relative = {table: False for _, table in references if table % 4 == 0}
        if self._pointer_size == 8:
            is_relative |= {rva + 6 + distance: True for rva, distance in self._iter_operands(_FORWARD_LEA)}
        starts = sorted(
            table
            for table in is_relative
            if self._start <= table and self._count_entries(table, is_relative[table], table + 8, ()) == 2
        )
        index_tables = {table for _, table in self._iter_operands(_INDEX_REFERENCES[self._pointer_size])}
        tables = {}
        for table, next_table in pairwise([*starts, self._end]):
            limit = self._coverage.get_next_start(table, next_table)
            entry_count = self._count_entries(table, is_relative[table], limit, index_tables)
            end = table + 4 * entry_count
            if end in index_tables:
                while end < limit and self._code[end - self._start] < entry_count:
                    end += 1
            if end > table:
                tables[table] = end
        return tables

    def _count_entries(self, table: int, is_relative: bool, limit: int, index_tables: Container[int]) -> int:
        """Count the entries of `table` that refer to code, up to `limit` or one of `index_tables`.

        An absolute entry may refer to any part of the section, since MSVC moves cold cases to its end.
        """
        lowest = max(self._start, table - _MAX_FUNCTION_SIZE) if is_relative else self._start
        highest = table if is_relative else self._end - 1
        origin = table if is_relative else -self._operand_base
        entry_count = 0
        for rva in range(table, min(limit, self._end) - 3, 4):
            (entry,) = struct.unpack_from("<i" if is_relative else "<I", self._code, rva - self._start)
            if rva in index_tables or not lowest <= origin + entry <= highest:
                break
            entry_count += 1
        return entry_count
