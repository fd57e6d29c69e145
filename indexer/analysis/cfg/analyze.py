"""Building the control-flow graphs of one object, from its code or from explicit blocks and edges."""

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, argsort_column, count_at_most, gather_rows, make_filled_column
from cidx.core.enums import CALL, NO_EDGE
from cidx.indexer.analysis.cfg.blocks import Blocks, split_blocks
from cidx.indexer.analysis.cfg.model import NONE, Graphs
from cidx.indexer.analysis.cfg.no_return import mark_no_return
from cidx.indexer.analysis.cfg.program import TAIL, Program
from cidx.indexer.analysis.cfg.tables import build_block_tables
from cidx.indexer.analysis.cfg.transfers import Transfers
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import FLOW_MASK


def analyze_code(
    chunks: list[Transfers],
    functions: FunctionRanges,
    names: list[str],
    external: dict[int, str],
    labels: list[int] | None = None,
    stub_targets: dict[int, str] | None = None,
) -> Graphs:
    """Build the block, edge, loop and call tables of the code in `chunks`.

    `names` has each function's raw symbol. `external` names external callees by call address. `labels` are
    additional addresses at which a block must start. `stub_targets` has, by function, the raw symbol that
    each stub jumps to.
    """
    program = Program(chunks, functions, names, stub_targets or {})
    program.link(external)
    program.start_blocks_at(labels or [])
    no_return = mark_no_return(program)
    calls = _build_call_table(program)
    blocks = split_blocks(program)
    program = Program([], functions, [], {})  # frees the runs, whose memory the loop search can use
    tables = build_block_tables(blocks, functions.entries)
    tables["_calls"] = calls
    return Graphs(tables, no_return[: len(names)])


def analyze_explicit_graph(
    starts: BoxedColumn,
    sizes: BoxedColumn,
    owners: BoxedColumn,
    entries: BoxedColumn,
    sources: BoxedColumn,
    targets: BoxedColumn,
    kinds: BoxedColumn,
) -> Graphs:
    """Build the graph tables from explicit blocks and edges.

    Blocks must be sorted and disjoint. Edges refer to blocks by address, in any order, and may repeat. An
    edge between two functions is kept, but is part of no loop.
    """
    blocks = Blocks(len(starts))
    for block in range(len(starts)):
        blocks.add(starts[block], sizes[block], owners[block], NO_EDGE, NO_VALUE)
    order = argsort_column(kinds)
    order = gather_rows(order, argsort_column(gather_rows(targets, order)))
    order = gather_rows(order, argsort_column(gather_rows(sources, order)))
    previous_edge: i64 = NONE
    for edge in order:
        source, target, kind = sources[edge], targets[edge], kinds[edge]
        _require_block(starts, source)
        _require_block(starts, target)
        if (
            previous_edge == NONE
            or source != sources[previous_edge]
            or target != targets[previous_edge]
            or kind != kinds[previous_edge]
        ):
            blocks.add_edge(source, target, kind)
        previous_edge = edge
    tables = build_block_tables(blocks, entries)
    tables["_calls"] = _build_call_table(Program([], FunctionRanges(starts, starts, owners, entries), [], {}))
    return Graphs(tables, make_filled_column(len(entries), 0))


def _require_block(starts: vec[i64], address: i64) -> None:
    block = count_at_most(starts, address) - 1
    if block == NONE or starts[block] != address:
        raise ValueError(f"an edge names {hex(address)}, where no block starts")


def _build_call_table(program: Program) -> dict[str, vec[i64] | list[str]]:
    runs = vec[i64]()
    addresses = vec[i64]()
    callees = vec[i64]()
    tail_flags = vec[i64]()
    external_names: list[str] = []
    function_count: i64 = len(program.entries)
    is_stub = program.is_stub
    for run in range(len(program.starts)):
        if program.traits[run] & FLOW_MASK == CALL:
            callee = program.callees[run]
            runs = append(runs, run)
            addresses = append(addresses, program.get_transfer_address(run))
            callees = append(callees, callee if 0 <= callee < function_count else i64(NO_VALUE))
            tail_flags = append(tail_flags, 1 if program.traits[run] & TAIL else 0)
            if callee >= function_count:
                external_names.append(program.names[callee])
            elif callee != NONE and is_stub[callee]:
                external_names.append(program.stub_targets[callee])
            else:
                external_names.append("")
    callers = gather_rows(program.owners, runs)
    return {
        "address": addresses,
        "caller_id": callers,
        "callee_id": callees,
        "target": gather_rows(program.targets, runs),
        "tail": tail_flags,
        "external": external_names,
        "in_stub": gather_rows(is_stub, callers),
    }
