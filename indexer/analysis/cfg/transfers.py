"""Reduce decoded rows to the straight-line runs between their control transfers."""

from collections.abc import Callable
from typing import Final, NamedTuple

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, count_below
from cidx.core.enums import BRANCH, DATA, INDIRECT, TRAP
from cidx.indexer.analysis.cfg.jump_tables.resolve import resolve_jumps
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import (
    CONDITIONAL,
    DELAYED,
    FLOW_MASK,
    PADDING,
    SIZE_MASK,
    SIZE_SHIFT,
    THROUGH_SLOT,
    DecodedRows,
)

# A run's traits are the flow, CONDITIONAL and THROUGH_SLOT of its last row, PADDING if all rows are padding,
# and the following fields.
ENDS_RANGE: Final = 0x1_0000
RUN_SIZE_SHIFT: Final = 32
TRANSFER_SHIFT: Final = 40  # the offset of the instruction that transfers

# Longer code is split into several runs, so that one integer has a bit for each byte, delay slot included.
_MAX_OFFSET: Final = 56
# After this many identical padding traps, further ones share runs: a kernel has millions of int3.
_MAX_UNMERGED_TRAPS: Final = 64
_LOCK_PREFIX: Final = b"\xf0"


class Transfers(NamedTuple):
    """The code of functions as sorted runs, in which only the last instruction can transfer control."""

    starts: vec[i64]
    traits: vec[i64]
    boundaries: vec[i64]  # bit n is set if an instruction starts n bytes into the run
    targets: vec[i64]
    owners: vec[i64]
    case_jumps: vec[i64]  # with case_targets, ascending pairs: an indirect jump and one of its targets
    case_targets: vec[i64]  # NO_VALUE stands for further targets that are not known


def get_run_size(traits: i64) -> i64:
    return (traits >> RUN_SIZE_SHIFT) & 0xFF


def get_transfer_offset(traits: i64) -> i64:
    return traits >> TRANSFER_SHIFT


def find_transfers(
    decoded: DecodedRows,
    isa: str,
    functions: FunctionRanges,
    read: Callable[[int, int], bytes],
    known_tables: dict[int, list[int]],
) -> Transfers:
    """Split the chunk `decoded` into runs. `known_tables` gives the targets of indirect jumps by jump address."""
    runs = _split_runs(decoded, functions)
    if isa in ("x86-64", "i386"):
        _normalize_lock_prefix_branches(runs, read)
    indirect: dict[int, int] = {}
    for run in range(len(runs.starts)):
        traits = runs.traits[run]
        if traits & (FLOW_MASK | THROUGH_SLOT) == INDIRECT:
            indirect[runs.starts[run] + get_transfer_offset(traits)] = run
    unresolved_jumps = [jump for jump in indirect if jump not in known_tables]
    resolved = resolve_jumps(decoded, isa, functions, read, unresolved_jumps)
    jumps = vec[i64]()
    targets = vec[i64]()
    for jump in indirect:
        if jump in resolved.tail_calls:
            runs.traits[indirect[jump]] |= THROUGH_SLOT
        for target in sorted(set(known_tables.get(jump) or resolved.cases.get(jump) or ())):
            jumps = append(jumps, jump)
            targets = append(targets, target)
    return Transfers(runs.starts, runs.traits, runs.boundaries, runs.targets, runs.owners, jumps, targets)


def _split_runs(decoded: DecodedRows, functions: FunctionRanges) -> Transfers:
    addresses = decoded.addresses
    forms = decoded.forms
    form_traits = decoded.form_traits
    count: i64 = len(addresses)
    starts = vec[i64]()
    run_traits = vec[i64]()
    boundaries = vec[i64]()
    targets = vec[i64]()
    owners = vec[i64]()
    row: i64 = 0
    range_end: i64 = addresses[0] if count else 0
    range_start: i64 = 0
    owner: i64 = 0
    repeat_count: i64 = 0
    while row < count:
        start = addresses[row]
        if start >= range_end:
            range_index = count_at_most(functions.ends, start)
            if range_index == len(functions.ends):
                break
            if start < functions.starts[range_index]:
                row = count_below(addresses, functions.starts[range_index])
                continue
            range_start = start
            range_end = functions.ends[range_index]
            owner = functions.owners[range_index]

        traits = form_traits[forms[row]]
        is_data = traits & FLOW_MASK == DATA
        padding = traits & PADDING
        repeat_count = (
            repeat_count + 1
            if padding and row > 0 and forms[row] == forms[row - 1] and start != range_start
            else i64(0)
        )
        mask: i64 = 0
        size: i64 = 0
        while True:
            offset = size
            mask |= 1 << offset
            size += (traits >> SIZE_SHIFT) & SIZE_MASK
            row += 1
            is_contiguous = row < count and addresses[row] == start + size and start + size < range_end
            if not is_contiguous or size > _MAX_OFFSET:
                break
            if BRANCH <= traits & FLOW_MASK <= TRAP and (
                repeat_count < _MAX_UNMERGED_TRAPS or forms[row] != forms[row - 1]
            ):
                break
            next_traits = form_traits[forms[row]]
            if (next_traits & FLOW_MASK == DATA) != is_data or padding & ~next_traits:
                break
            traits = next_traits
        targets = append(targets, decoded.targets[row - 1])
        if traits & DELAYED and is_contiguous:
            mask |= 1 << size
            size += (form_traits[forms[row]] >> SIZE_SHIFT) & SIZE_MASK
            row += 1

        traits = traits & (FLOW_MASK | CONDITIONAL | THROUGH_SLOT) | padding
        if start + size >= range_end:
            traits |= ENDS_RANGE
            size = range_end - start
        starts = append(starts, start)
        run_traits = append(run_traits, traits | size << RUN_SIZE_SHIFT | offset << TRANSFER_SHIFT)
        boundaries = append(boundaries, i64(0) if is_data else mask)
        owners = append(owners, owner)
    return Transfers(starts, run_traits, boundaries, targets, owners, vec[i64](), vec[i64]())


def _normalize_lock_prefix_branches(runs: Transfers, read: Callable[[int, int], bytes]) -> None:
    """Retarget each branch that skips only a lock prefix to that prefix.

    glibc skips the prefix in a single-threaded process; the same instruction executes either way.
    """
    targets = runs.targets
    for run in range(1, len(targets)):
        start = runs.starts[run]
        if targets[run - 1] == NO_VALUE or targets[run - 1] != start + 1:
            continue
        if runs.traits[run - 1] & FLOW_MASK == BRANCH and read(start, 1) == _LOCK_PREFIX:
            targets[run - 1] = start
