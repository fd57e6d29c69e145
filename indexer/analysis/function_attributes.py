"""The columns `file`, `line` and `frame_size` of an object's functions."""

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, count_at_most, make_filled_column
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.indexer.model.objects import FrameExtent, FunctionDeclaration


def assign_declarations(
    functions: FunctionRanges, names: list[str], declarations: list[FunctionDeclaration]
) -> dict[str, BoxedColumn]:
    """Return the columns `file` and `line`. Of folded functions, prefer the one whose name is in `names`."""
    entries = functions.entries
    files = [""] * len(entries)
    lines = make_filled_column(len(entries), NO_VALUE)
    for entry, name, file, line in declarations:
        number = count_at_most(entries, entry) - 1
        if number < 0 or entries[number] != entry:
            continue
        if not files[number] or name == names[number]:
            files[number] = file
            lines[number] = line
    return {"file": files, "line": lines}


def assign_frame_sizes(functions: FunctionRanges, frames: list[FrameExtent]) -> BoxedColumn:
    """Return the column `frame_size`: the largest size in each function's `frames`, if one starts at its entry."""
    starts, ends, owners, entries = functions
    sizes = make_filled_column(len(entries), 0)
    has_entry_frame = make_filled_column(len(entries), 0)
    for frame in frames:
        if not -NO_VALUE <= frame[0] < frame[1] <= NO_VALUE:
            continue
        start: i64 = frame[0]
        end: i64 = frame[1]
        row = count_at_most(starts, start) - 1
        # The linker moves the frames of discarded code to address 0.
        if row < 0 or end > ends[row] or (start == 0 and end != ends[row]):
            continue
        number = owners[row]
        sizes[number] = max(sizes[number], i64(frame[2]))  # NO_VALUE is the largest integer
        if start == entries[number]:
            has_entry_frame[number] = 1
    for number in range(i64(len(entries))):
        if has_entry_frame[number] == 0:
            sizes[number] = NO_VALUE
    return sizes
