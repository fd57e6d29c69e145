"""Attributing the change in a function's size to inlined functions and to source lines."""

import os
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import NamedTuple

from cidx.queries.base.records import Frame
from cidx.queries.base.session import Session
from cidx.queries.diff.functions import Function
from cidx.queries.diff.records import AlignedInstruction, InlinedChange, LineChange

_SIZES_BY_POSITION = """
SELECT l.scope_id, l.file_id, l.line, sum(min(l.address + l.size, r.end_address) - max(l.address, r.start_address))
FROM function_ranges r CROSS JOIN _lines l ON l.object_id = r.object_id AND l.address < r.end_address
  AND l.address + l.size > r.start_address AND l.address >= coalesce(
    (SELECT max(address) FROM _lines WHERE object_id = r.object_id AND address <= r.start_address), r.start_address)
WHERE r.function_id = ? GROUP BY 1, 2, 3
"""
_MAX_EXACTLY_ALIGNED_LINES = 2000  # an exact alignment takes quadratic time


class _SourceLine(NamedTuple):
    line: int  # 0 for code without a line
    size: int


class SourceSizes:
    """The bytes of one function, by inlined function and by source line."""

    def __init__(self, session: Session, function: Function) -> None:
        rows = session.fetch_rows(_SIZES_BY_POSITION, [function.id])
        session.frames.load([row[0] for row in rows], [row[1] for row in rows])
        self.has_lines = bool(rows)
        self.by_callee = Counter[str | None]({None: function.size})
        # A line is keyed by its innermost function and its file's name, since the directory may differ.
        self.by_line: dict[tuple[str | None, str], Counter[int]] = {}
        self.paths: dict[tuple[str | None, str], str | None] = {}
        for scope_id, file_id, line, size in rows:
            self._add(session.frames.get_frames(scope_id, file_id, line, None), size)

    def _add(self, frames: tuple[Frame, ...], size: int) -> None:
        callees = {frame.function for frame in frames[:-1] if frame.function}
        for callee in callees:
            self.by_callee[callee] += size
        self.by_callee[None] -= size if callees else 0
        function, file, line, _ = frames[0]
        key = (function if len(frames) > 1 else None, os.path.basename(file or ""))
        self.paths[key] = file
        self.by_line.setdefault(key, Counter())[line or 0] += size

    def list_lines(self, key: tuple[str | None, str]) -> list[_SourceLine]:
        sizes = self.by_line.get(key, Counter())
        return [_SourceLine(line, sizes[line]) for line in sorted(sizes)]


def compare_inlined(old: SourceSizes, new: SourceSizes) -> tuple[InlinedChange, ...]:
    changes = [
        InlinedChange(callee, old.by_callee[callee], new.by_callee[callee])
        for callee in old.by_callee.keys() | new.by_callee.keys()
        if old.by_callee[callee] != new.by_callee[callee]
    ]
    return tuple(
        sorted(changes, key=lambda change: (-abs(change.new_size - change.old_size), change.function or ""))
    )


def _list_signatures(lines: list[_SourceLine]) -> list[tuple[int, int]]:
    """Return each line's size and its distance to the next line, which do not depend on its number."""
    return [(entry.size, following.line - entry.line) for entry, following in pairwise([*lines, *lines[-1:]])]


def _pair_lines(old: list[_SourceLine], new: list[_SourceLine]) -> Iterator[tuple[_SourceLine, _SourceLine]]:
    """Yield the lines that may differ. An edit renumbers later lines, so unchanged ones give the shifts."""
    if [entry.line for entry in old] == [entry.line for entry in new]:
        yield from zip(old, new, strict=True)
        return
    is_long = len(new) > _MAX_EXACTLY_ALIGNED_LINES
    matcher = SequenceMatcher(None, _list_signatures(old), _list_signatures(new), autojunk=is_long)
    old_start = new_start = shift = 0
    for old_end, new_end, count in matcher.get_matching_blocks():
        next_shift = new[new_end].line - old[old_end].line if count else shift
        if count == 1 and next_shift != shift:  # one equal line may be a coincidence
            continue
        old_rest, new_rest = old[old_start:old_end], {entry.line: entry for entry in new[new_start:new_end]}
        for distance in (shift, next_shift):
            paired = [entry for entry in old_rest if entry.line + distance in new_rest]
            old_rest = [entry for entry in old_rest if entry.line + distance not in new_rest]
            yield from [(entry, new_rest.pop(entry.line + distance)) for entry in paired]
        yield from zip_longest(old_rest, new_rest.values(), fillvalue=_SourceLine(0, 0))
        old_start, new_start, shift = old_end + count, new_end + count, next_shift


def compare_lines(old: SourceSizes, new: SourceSizes) -> tuple[LineChange, ...]:
    changes = [
        LineChange(path, before.line or None, after.line or None, before.size, after.size)
        for key, path in (old.paths | new.paths).items()
        for before, after in _pair_lines(old.list_lines(key), new.list_lines(key))
        if before.size != after.size
    ]
    return tuple(sorted(changes, key=lambda change: -abs(change.new_size - change.old_size)))


def list_rewritten_lines(instructions: tuple[AlignedInstruction, ...]) -> tuple[LineChange, ...]:
    """Return the lines of the added `instructions`, for a function in which no line changed its size."""
    added_positions = [
        (row.file, row.line) for row in instructions if row.status == "added" and row.line is not None
    ]
    positions: dict[tuple[str | None, int | None], int] = dict.fromkeys(added_positions, 0)
    for row in instructions:
        if row.status != "removed" and (row.file, row.line) in positions:
            positions[row.file, row.line] += row.size
    return tuple(LineChange(file, None, line, size, size) for (file, line), size in positions.items())
