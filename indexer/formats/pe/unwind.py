"""The extents and frame sizes of functions in the exception directory (.pdata), which omits leaf functions."""

import struct
from collections.abc import Iterator
from functools import cache, partial

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.pe import file
from cidx.indexer.formats.pe.file import PeFile

_X64_ENTRY = struct.Struct("<III")  # the start, the end and the unwind information
_A64_ENTRY = struct.Struct("<II")
_CHAINED_FLAG = 4 << 3
_MAX_CHAIN_LENGTH = 32
# UWOP_*, and the number of two-byte slots that those which leave the stack pointer unchanged take.
_PUSH_NONVOL, _ALLOC_LARGE, _ALLOC_SMALL = 0, 1, 2
_NEUTRAL_SLOT_COUNTS = {4: 2, 5: 3, 6: 1, 8: 2, 9: 3}
_RETURN_ADDRESS_SIZE = 8
_A64_PACKED_FRAGMENT = 2
_A64_SINGLE_EPILOGUE = 1 << 21
_A64_END, _A64_END_CHAINED = 0xE4, 0xE5
_A64_CODE_SIZES = {0xE0: 4, 0xE2: 2, 0xE7: 3}

# The RVAs at which a range starts and ends, and that of its function's entry.
_Range = tuple[int, int, int]


def _iter_entries(pe: PeFile, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
    data = pe.read_directory(file.EXCEPTIONS)
    return layout.iter_unpack(data[: len(data) - len(data) % layout.size])


def _find_chained_x64_entry(pe: PeFile, unwind_rva: int) -> int:
    """Return the entry of the function to which the unwind information at `unwind_rva` is chained, or 0."""
    start = 0
    for _ in range(_MAX_CHAIN_LENGTH):
        if unwind_rva & 1:
            parent_rva = unwind_rva - 1
        else:
            header = pe.read(unwind_rva, 4)
            if len(header) < 4 or not header[0] & _CHAINED_FLAG:
                break
            parent_rva = unwind_rva + 4 + 2 * (header[2] + 1 & ~1)  # past an even number of unwind codes
        start, _, unwind_rva = _X64_ENTRY.unpack(pe.read(parent_rva, _X64_ENTRY.size))
    return start


def _iter_x64_ranges(pe: PeFile) -> Iterator[_Range]:
    find_entry = cache(partial(_find_chained_x64_entry, pe))  # functions share their unwind information
    for start, end, unwind_rva in _iter_entries(pe, _X64_ENTRY):
        yield start, end, find_entry(unwind_rva) or start


def _measure_x64_frame(pe: PeFile, unwind_rva: int) -> int:
    """Return the frame size that the unwind codes give, or NO_VALUE if a frame pointer lets the size vary.

    A chained entry adds to the frame of another. It gives 0 if it adds nothing, and otherwise NO_VALUE.
    """
    if unwind_rva & 1:
        return 0
    flags, _, slot_count, _ = pe.read(unwind_rva, 4).ljust(4, b"\xff")
    codes, offset, size = pe.read(unwind_rva + 4, 2 * slot_count), 0, 0
    while offset + 1 < len(codes):
        info, operation = divmod(codes[offset + 1], 16)
        operand_end = offset + 2
        if operation in (_PUSH_NONVOL, _ALLOC_SMALL):
            size += 8 + (8 * info if operation == _ALLOC_SMALL else 0)
        elif operation == _ALLOC_LARGE:
            operand_end += 4 if info else 2
            size += int.from_bytes(codes[offset + 2 : operand_end], "little") * (1 if info else 8)
        elif operation in _NEUTRAL_SLOT_COUNTS:
            operand_end = offset + 2 * _NEUTRAL_SLOT_COUNTS[operation]
        else:
            return NO_VALUE
        offset = operand_end
    if offset != 2 * slot_count or (flags & _CHAINED_FLAG and size):
        return NO_VALUE
    return 0 if flags & _CHAINED_FLAG else size + _RETURN_ADDRESS_SIZE


def iter_x64_frames(pe: PeFile) -> Iterator[tuple[int, int, int]]:
    """Yield the start and end RVAs and the frame size of each entry that is not a mere continuation."""
    measure_frame = cache(partial(_measure_x64_frame, pe))
    for start, end, unwind_rva in _iter_entries(pe, _X64_ENTRY):
        if size := measure_frame(unwind_rva):
            yield start, end, size


def _has_chained_a64_codes(pe: PeFile, unwind_rva: int) -> bool:
    """Return whether the prologue's codes at `unwind_rva` continue with those of an enclosing region."""
    header, extension = struct.unpack("<II", pe.read(unwind_rva, 8).ljust(8, b"\0"))
    is_extended = header >> 22 == 0
    epilogue_count = extension & 0xFFFF if is_extended else header >> 22 & 0x1F
    word_count = extension >> 16 & 0xFF if is_extended else header >> 27
    scope_count = 0 if header & _A64_SINGLE_EPILOGUE else epilogue_count
    codes, offset = pe.read(unwind_rva + 4 * (1 + is_extended + scope_count), 4 * word_count), 0
    while offset < len(codes) and codes[offset] not in (_A64_END, _A64_END_CHAINED):
        offset += 2 if 0xC0 <= codes[offset] < 0xE0 else _A64_CODE_SIZES.get(codes[offset], 1)
    return offset < len(codes) and codes[offset] == _A64_END_CHAINED


def _is_a64_fragment(pe: PeFile, unwind: int) -> bool:
    return unwind & 3 == _A64_PACKED_FRAGMENT if unwind & 3 else _has_chained_a64_codes(pe, unwind)


def _iter_a64_ranges(pe: PeFile) -> Iterator[_Range]:
    for start, unwind in _iter_entries(pe, _A64_ENTRY):
        if not _is_a64_fragment(pe, unwind):
            word_count = (
                unwind >> 2 & 0x7FF if unwind & 3 else int.from_bytes(pe.read(unwind, 4), "little") & 0x3FFFF
            )
            yield start, start + 4 * word_count, start


def list_a64_fragments(pe: PeFile) -> list[int]:
    """Return the starts of the entries that describe only a part of a function, without saying of which.

    MSVC emits them where it saves registers on only some paths.
    """
    return sorted(start for start, unwind in _iter_entries(pe, _A64_ENTRY) if _is_a64_fragment(pe, unwind))


def read_function_ranges(pe: PeFile, isa: str) -> dict[int, list[tuple[int, int]]]:
    """Return the RVA ranges of each function by its entry, at which the first range starts."""
    ranges = _iter_x64_ranges(pe) if isa == "x86-64" else _iter_a64_ranges(pe) if isa == "a64" else iter(())
    functions: dict[int, list[tuple[int, int]]] = {}
    for start, end, entry in sorted(ranges, key=lambda item: (item[0] != item[2], item[0])):
        if start >= end:
            continue
        parts = functions.setdefault(entry if entry in functions else start, [])
        if parts and parts[-1][1] == start:
            parts[-1] = parts[-1][0], end
        else:
            parts.append((start, end))
    return functions
