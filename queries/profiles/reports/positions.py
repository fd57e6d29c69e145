"""The positions of a profile's groups within their functions, which survive a rebuild where addresses do not."""

import os
import re
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from cidx.core.addresses import to_signed
from cidx.queries.base.session import Session
from cidx.queries.lookup.disassembly import iter_instructions
from cidx.queries.lookup.functions import Function, find_containing_function, get_function_ranges
from cidx.queries.lookup.range_queries import find_frames
from cidx.queries.profiles.records import Group, InstructionSamples, LineSamples, LoopSamples

# The compiler numbers its clones anew in each build. A .cold part stays a group of its own.
_CLONE_SUFFIX = re.compile(
    r" \[clone (?!\.cold)[^]]*\]|\.(?:part|isra|constprop|lto_priv|llvm)\.\d+|(?<=\.cold)\.\d+|::h[0-9a-f]{16}$"
)
_LAYOUT_DEPENDENT_NUMBER = re.compile(r"(?<=\[rip) [+-] \w+|#?0x[0-9a-f]{3,}")
# The first line of a function stands in for a declaration that its debug information lacks.
_DECLARATIONS = """
SELECT n.name, coalesce(n.base_name, n.name), f.path, d.line FROM (
  SELECT name_id, file_id, line FROM _declarations WHERE object_id = :id AND line IS NOT NULL
  UNION SELECT s.name_id, l.file_id, l.line FROM _scopes s
  CROSS JOIN _lines l ON l.object_id = :id AND l.address = s.address AND l.scope_id = s.id
  WHERE s.object_id = :id AND s.parent_id IS NULL AND l.line IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM _declarations WHERE object_id = :id AND name_id = s.name_id AND line IS NOT NULL)) d
CROSS JOIN files f ON f.id = d.file_id CROSS JOIN _names n ON n.id = d.name_id
"""
_LOOPS = "SELECT header_address, file, line FROM loops WHERE function_id = ? ORDER BY header_address"


class LinePosition(NamedTuple):
    """A line `offset` lines after the declaration of `function`; without one, `offset` is the line number."""

    file_name: str
    function: str | None
    offset: int | None


def remove_clone_suffix(name: str) -> str:
    return _CLONE_SUFFIX.sub("", name)


def _enumerate_duplicates(keys: list[object]) -> list[object]:
    """Pair each of `keys` with its number among the equal keys."""
    counts: Counter[object] = Counter()
    numbered: list[object] = []
    for key in keys:
        counts[key] += 1
        numbered.append((key, counts[key]))
    return numbered


class PositionFinder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._get_declarations = cache(self._fetch_declarations)
        self._get_instruction_positions = cache(self._compute_instruction_positions)
        self._get_loop_positions = cache(self._compute_loop_positions)

    def _fetch_declarations(self, object_id: int) -> dict[tuple[str | None, str], list[tuple[int, str]]]:
        """Return the line and base name of each declaration, by function name and file."""
        declarations = defaultdict(list)
        for name, base_name, file, line in self._session.fetch_rows(_DECLARATIONS, {"id": object_id}):
            declarations[name, file].append((line, base_name))
        return declarations

    def _find_line_position(
        self, object_id: int, names: list[str | None], file: str | None, line: int | None
    ) -> LinePosition | None:
        """Return the position of `line` after the nearest declaration of one of the functions `names`."""
        if file is None or line is None:
            return None
        declarations = self._get_declarations(object_id)
        preceding = [
            entry for name in names for entry in declarations.get((name, file), ()) if entry[0] <= line
        ]
        declaration_line, base_name = max(preceding, default=(0, None))
        return LinePosition(os.path.basename(file), base_name, line - declaration_line)

    def _compute_instruction_positions(self, function: Function) -> dict[int, tuple[object, object]]:
        """Return two positions for each address: by line and whole text, and by line and mnemonic."""
        code = [
            instruction
            for span in get_function_ranges(self._session, function)
            for instruction in iter_instructions(self._session, function.object_id, *span)
        ]
        exact_keys: list[object] = []
        loose_keys: list[object] = []
        for instruction in code:
            name = instruction.inlined_function or instruction.function
            line = self._find_line_position(function.object_id, [name], instruction.file, instruction.line)
            mnemonic = instruction.text.partition(" ")[0]
            text = (
                mnemonic if instruction.target_address else _LAYOUT_DEPENDENT_NUMBER.sub("", instruction.text)
            )
            exact_keys.append((line, text))
            loose_keys.append((line, mnemonic if line else text))
        positions = zip(_enumerate_duplicates(exact_keys), _enumerate_duplicates(loose_keys), strict=True)
        return dict(zip([to_signed(instruction.address) for instruction in code], positions, strict=True))

    def _compute_loop_positions(self, function: Function) -> dict[int, tuple[object, object]]:
        """Return two positions for each loop header: by line, and by number if the loop count is unchanged."""
        loops = self._session.fetch_rows(_LOOPS, [function.id])
        headers = [loop[0] for loop in loops]
        lines: list[object] = [
            self._find_line_position(function.object_id, [frame.function for frame in frames], file, line)
            for (_, file, line), frames in zip(
                loops, find_frames(self._session, function.object_id, headers), strict=True
            )
        ]
        positions = zip(
            _enumerate_duplicates(lines), _enumerate_duplicates([len(loops)] * len(loops)), strict=True
        )
        return dict(zip(headers, positions, strict=True))

    def find_positions(self, group: Group) -> tuple[object, object] | None:
        """Return an exact and a loose key for `group`, each with its function's name. None if it has no name."""
        object_id, name = getattr(group, "object_id", None), getattr(group, "function", None)
        if object_id is None or name is None:
            return None
        name = remove_clone_suffix(name)
        if isinstance(group, LineSamples):
            line = self._find_line_position(object_id, [group.function], group.file, group.line)
            return (name, line and line[1:]), line or name  # a template's line has any instantiation's name
        if isinstance(group, InstructionSamples):
            address, get_positions = group.address, self._get_instruction_positions
        elif isinstance(group, LoopSamples) and group.header is not None:
            address, get_positions = group.header, self._get_loop_positions
        else:
            return (getattr(group, "function"), getattr(group, "inlined", None)), name  # noqa: B009
        signed_address = to_signed(address or 0)
        function = find_containing_function(self._session, object_id, signed_address)
        positions = function and get_positions(function).get(signed_address)
        return ((name, positions[0]), (name, positions[1])) if positions else None
