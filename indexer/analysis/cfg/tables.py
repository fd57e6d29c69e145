"""Find the loops among blocks, and build the columns of the block and loop tables."""

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, gather_rows, make_filled_column
from cidx.core.enums import BACK_EDGE
from cidx.indexer.analysis.cfg.blocks import KIND_MASK, TARGET_SHIFT, Blocks
from cidx.indexer.analysis.cfg.loops import TO_HEADER, Loops, find_loops
from cidx.indexer.analysis.cfg.model import NONE, find_row_near


def build_block_tables(blocks: Blocks, entries: vec[i64]) -> dict[str, dict[str, vec[i64] | list[str]]]:
    first_edges, successors = _build_successor_lists(blocks)
    loops = find_loops(first_edges, successors, _find_entry_blocks(blocks, entries))
    _mark_back_edges(blocks, first_edges, successors, loops.is_back)
    irreducible = make_filled_column(len(loops.headers), 0)
    for entry in range(len(loops.entry_loops)):
        loop = loops.entry_loops[entry]
        if loops.entry_nodes[entry] != loops.headers[loop]:
            irreducible[loop] = 1
    return {
        "_blocks": {
            "address": blocks.starts,
            "size": blocks.sizes,
            "function_id": blocks.owners,
            "loop_id": _to_nullable_column(loops.innermost),
            "ending": blocks.endings,
            "target": blocks.targets,
        },
        "_more_edges": {
            "source": blocks.edge_sources,
            "target": blocks.edge_targets,
            "kind": blocks.edge_kinds,
        },
        "_loops": {
            "function_id": gather_rows(blocks.owners, loops.headers),
            "parent_id": _to_nullable_column(loops.parents),
            "header": gather_rows(blocks.starts, loops.headers),
            "latch": _find_latches(blocks, first_edges, successors, loops),
            "depth": loops.depths,
            "blocks": loops.sizes,
            "irreducible": irreducible,
        },
        "loop_entries": {
            "loop_id": loops.entry_loops,
            "address": gather_rows(blocks.starts, loops.entry_nodes),
        },
    }


def _to_nullable_column(numbers: vec[i64]) -> vec[i64]:
    column = vec[i64](capacity=len(numbers))
    for number in numbers:
        column = append(column, number if number != NONE else i64(NO_VALUE))
    return column


def _find_entry_blocks(blocks: Blocks, entries: vec[i64]) -> vec[i64]:
    roots = vec[i64]()
    for entry in entries:
        block = count_at_most(blocks.starts, entry) - 1
        if block != NONE and blocks.starts[block] == entry:
            roots = append(roots, block)
    return roots


def _build_successor_lists(blocks: Blocks) -> tuple[vec[i64], vec[i64]]:
    """Return (first_edges, successors): each block's successors within its function, in address order."""
    starts = blocks.starts
    count: i64 = len(starts)
    first_edges = vec[i64](capacity=count + 1)
    successors = vec[i64](capacity=2 * count + len(blocks.edge_sources))
    extra_edge: i64 = 0
    for block in range(count):
        first_edges = append(first_edges, len(successors))
        next_block: i64 = block + 1 if blocks.endings[block] & KIND_MASK else i64(NONE)
        target = blocks.targets[block]
        while True:
            if target == NO_VALUE:
                if extra_edge == len(blocks.edge_sources) or blocks.edge_sources[extra_edge] != starts[block]:
                    break
                target = blocks.edge_targets[extra_edge]
                extra_edge += 1
            successor = find_row_near(starts, target, block)
            target = NO_VALUE
            if next_block != NONE and next_block <= successor:
                successors = append(successors, next_block)
                next_block = NONE
            if blocks.owners[successor] == blocks.owners[block]:
                successors = append(successors, successor)
        if next_block != NONE:
            successors = append(successors, next_block)
    return append(first_edges, len(successors)), successors


def _mark_back_edges(blocks: Blocks, first_edges: vec[i64], successors: vec[i64], is_back: vec[i64]) -> None:
    extra_edge: i64 = 0
    for block in range(len(blocks.starts)):
        source = blocks.starts[block]
        for edge in range(first_edges[block], first_edges[block + 1]):
            if not is_back[edge]:
                continue
            target = blocks.starts[successors[edge]]
            if successors[edge] == block + 1 and blocks.endings[block] & KIND_MASK:
                blocks.endings[block] |= BACK_EDGE
            if blocks.targets[block] == target:
                blocks.endings[block] |= BACK_EDGE << TARGET_SHIFT
            while extra_edge < len(blocks.edge_sources) and blocks.edge_sources[extra_edge] <= source:
                if blocks.edge_sources[extra_edge] == source:
                    if blocks.edge_targets[extra_edge] > target:
                        break
                    if blocks.edge_targets[extra_edge] == target:
                        blocks.edge_kinds[extra_edge] |= BACK_EDGE
                extra_edge += 1


def _find_latches(blocks: Blocks, first_edges: vec[i64], successors: vec[i64], loops: Loops) -> vec[i64]:
    """Return, for each loop, the last byte of the block most likely to contain its `for` or `while` test.

    That is a block with both a back edge and a loop exit; else a header with a loop exit; else any block with
    a back edge. The last block wins a tie.
    """
    innermost = loops.innermost
    headers = loops.headers
    depths = loops.depths
    latches = make_filled_column(len(headers), NO_VALUE)
    scores = make_filled_column(len(headers), 0)
    for block in range(len(innermost)):
        block_loop = innermost[block]
        if block_loop == NONE:
            continue
        exits_loop = False
        for edge in range(first_edges[block], first_edges[block + 1]):
            successor_loop = innermost[successors[edge]]
            exits_loop = (
                exits_loop
                or successor_loop == NONE
                or (successor_loop != block_loop and depths[successor_loop] <= depths[block_loop])
            )
        last_byte = blocks.starts[block] + (blocks.sizes[block] - 1 if blocks.sizes[block] else i64(0))
        if exits_loop and block == headers[block_loop] and scores[block_loop] <= 2:
            scores[block_loop] = 2
            latches[block_loop] = last_byte
        for edge in range(first_edges[block], first_edges[block + 1]):
            if loops.is_back[edge] == TO_HEADER:
                loop = innermost[successors[edge]]
                score: i64 = 3 if exits_loop and loop == block_loop else 1
                if score >= scores[loop]:
                    scores[loop] = score
                    latches[loop] = last_byte
    return latches
