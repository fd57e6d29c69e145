"""Split linked runs into basic blocks."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, count_below
from cidx.core.enums import (
    BRANCH,
    CALL,
    CALL_FALL_THROUGH,
    DATA,
    DIRECT,
    FALL_THROUGH,
    INDIRECT,
    INDIRECT_EDGE,
    NEVER_RETURNS,
    NO_EDGE,
    NO_EXIT,
    NOT_TAKEN,
    RETURN,
    RETURNS,
    TAIL_CALLS,
    TAKEN,
    TRAP,
    TRAPS,
    UNRESOLVED,
)
from cidx.indexer.analysis.cfg.program import HAS_ALL_CASES, HAS_CASES, NO_RETURN_CALL, TAIL, Program
from cidx.indexer.analysis.cfg.transfers import ENDS_RANGE
from cidx.isa.model import CONDITIONAL, FLOW_MASK, PADDING

# The fields of a block's ending, after the kind of its edge to the next block.
KIND_MASK: Final = 0xF
TARGET_SHIFT: Final = 4
EXIT_SHIFT: Final = 8


@final
class Blocks:
    """Sorted, disjoint blocks, and their additional edges in order of source, target and kind."""

    def __init__(self, capacity: i64) -> None:
        self.starts = vec[i64](capacity=capacity)
        self.sizes = vec[i64](capacity=capacity)
        self.owners = vec[i64](capacity=capacity)
        self.endings = vec[i64](capacity=capacity)
        self.targets = vec[i64](capacity=capacity)
        self.edge_sources = vec[i64]()
        self.edge_targets = vec[i64]()
        self.edge_kinds = vec[i64]()

    def add(self, start: i64, size: i64, owner: i64, ending: i64, target: i64) -> None:
        self.starts = append(self.starts, start)
        self.sizes = append(self.sizes, size)
        self.owners = append(self.owners, owner)
        self.endings = append(self.endings, ending)
        self.targets = append(self.targets, target)

    def add_edge(self, source: i64, target: i64, kind: i64) -> None:
        self.edge_sources = append(self.edge_sources, source)
        self.edge_targets = append(self.edge_targets, target)
        self.edge_kinds = append(self.edge_kinds, kind)


def split_blocks(program: Program) -> Blocks:
    run_count: i64 = len(program.starts)
    blocks = Blocks(run_count + (run_count >> 1))
    start: i64 = NO_VALUE  # of the open block, if the previous run falls through into this one
    for run in range(run_count):
        traits = program.traits[run]
        flow = traits & FLOW_MASK
        owner = program.owners[run]
        address = program.starts[run]
        leaders = program.leaders[run]
        if start == NO_VALUE:
            if flow == DATA or (traits & PADDING and leaders == 0):
                continue
            if not traits & PADDING:
                start = address
        while leaders:
            if leaders & 1:
                if start < address:
                    blocks.add(start, address - start, owner, FALL_THROUGH, NO_VALUE)
                start = address
            leaders >>= 1
            address += 1

        falls_through = (
            program.can_fall_through(run)
            and program.is_adjacent_to_next(run)
            and program.traits[run + 1] & FLOW_MASK != DATA
        )
        if falls_through and not BRANCH <= flow <= TRAP and not traits & ENDS_RANGE:
            continue
        end = program.get_end_address(run)
        ending = _get_exit_kind(traits) << EXIT_SHIFT | (
            _get_fall_through_kind(traits) if falls_through else i64(NO_EDGE)
        )
        if flow == BRANCH:
            ending |= (TAKEN if traits & CONDITIONAL else DIRECT) << TARGET_SHIFT
        blocks.add(
            start, end - start, owner, ending, program.targets[run] if flow == BRANCH else i64(NO_VALUE)
        )
        if traits & HAS_CASES:
            jump = program.get_transfer_address(run)
            jumps = program.case_jumps
            for case in range(count_below(jumps, jump), count_at_most(jumps, jump)):
                if program.case_targets[case] != NO_VALUE:
                    blocks.add_edge(start, program.case_targets[case], INDIRECT_EDGE)
        start = end if falls_through else i64(NO_VALUE)
    return blocks


def _get_fall_through_kind(traits: i64) -> i64:
    flow = traits & FLOW_MASK
    if flow == CALL and not traits & (TAIL | NO_RETURN_CALL):
        return CALL_FALL_THROUGH
    return NOT_TAKEN if BRANCH <= flow <= TRAP else FALL_THROUGH


def _get_exit_kind(traits: i64) -> i64:
    flow = traits & FLOW_MASK
    if flow == CALL:
        return TAIL_CALLS if traits & TAIL else NEVER_RETURNS if traits & NO_RETURN_CALL else NO_EXIT
    if flow == INDIRECT:
        return NO_EXIT if traits & HAS_ALL_CASES else UNRESOLVED
    return RETURNS if flow == RETURN else TRAPS if flow == TRAP else NO_EXIT
