"""Aligning the instructions of two versions of a function."""

from collections.abc import Iterator

from rapidfuzz.distance import Indel

from cidx.queries.base.session import Session
from cidx.queries.diff.functions import Function
from cidx.queries.diff.listing import ListedInstruction, get_comparison_key, list_instructions
from cidx.queries.diff.records import AlignedInstruction

# An alignment takes a bit for each pair of elements, so longer functions are aligned in windows of this size.
_WINDOW_SIZE = 20_000


def _iter_matches(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the indexes in `old` and `new` of each element of a common subsequence, which is longest in a window."""
    old_start = new_start = 0
    while old_start < len(old) and new_start < len(new):
        old_end, new_end = old_start + _WINDOW_SIZE, new_start + _WINDOW_SIZE
        blocks = Indel.opcodes(old[old_start:old_end], new[new_start:new_end]).as_matching_blocks()
        matches = [
            (old_start + block.a + offset, new_start + block.b + offset)
            for block in blocks
            for offset in range(block.size)
        ]
        if old_end >= len(old) and new_end >= len(new):
            yield from matches
            return
        # The end of a window is aligned again with what follows it.
        matches = matches[: (len(matches) + 1) // 2] if len(matches) > _WINDOW_SIZE // 10 else matches
        yield from matches
        is_sparse = len(matches) <= _WINDOW_SIZE // 20
        old_start, new_start = (old_end, new_end) if is_sparse else (matches[-1][0] + 1, matches[-1][1] + 1)


def _number_positions(instructions: list[ListedInstruction], matched_indexes: set[int]) -> dict[int, int]:
    """Return for each address how many matched instructions precede it: corresponding positions have equal counts."""
    positions, count = {}, 0
    for index, instruction in enumerate(instructions):
        positions[instruction.address] = count
        count += index in matched_indexes
    return positions


def _match_instructions(old: list[ListedInstruction], new: list[ListedInstruction]) -> list[tuple[int, int]]:
    """Return the indexes of the instructions with equal text and, if they branch, corresponding targets."""
    numbers: dict[str, int] = {}
    old_keys, new_keys = (
        [numbers.setdefault(get_comparison_key(instruction), len(numbers)) for instruction in instructions]
        for instructions in (old, new)
    )
    matches = list(_iter_matches(old_keys, new_keys))
    old_positions = _number_positions(old, {old_index for old_index, _ in matches})
    new_positions = _number_positions(new, {new_index for _, new_index in matches})
    return [
        (old_index, new_index)
        for old_index, new_index in matches
        if old_positions.get(old[old_index].local_target or -1)
        == new_positions.get(new[new_index].local_target or -1)
    ]


def _format_text(instruction: ListedInstruction) -> str:
    target = instruction.local_target
    if target is None:
        return instruction.text
    text = instruction.text
    return text.replace("<local>", hex(target)) if "<local>" in text else f"{text} {target:#x}"


def align_instructions(
    old_session: Session, old_function: Function, new_session: Session, new_function: Function
) -> tuple[AlignedInstruction, ...]:
    """Return every instruction of both functions but alignment padding, in the order of a unified diff."""
    old, new = list_instructions(old_session, old_function), list_instructions(new_session, new_function)
    rows: list[AlignedInstruction] = []
    old_start = new_start = 0
    for old_index, new_index in [*_match_instructions(old, new), (len(old), len(new))]:
        rows += [
            AlignedInstruction("removed", row.address, None, row.size, _format_text(row), row.file, row.line)
            for row in old[old_start:old_index]
        ]
        rows += [
            AlignedInstruction("added", None, row.address, row.size, _format_text(row), row.file, row.line)
            for row in new[new_start:new_index]
        ]
        rows += [
            AlignedInstruction(
                "equal", old[old_index].address, row.address, row.size, _format_text(row), row.file, row.line
            )
            for row in new[new_index : new_index + 1]
        ]
        old_start, new_start = old_index + 1, new_index + 1
    return tuple(rows)
